// Package inventory knows which objects are an instance's: it marks them, finds them again, and
// disposes of them.
package inventory

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// Prefix starts every label, annotation and finalizer that is the operator's.
const Prefix = "templates.v2.stakater.com/"

// The marks on a rendered object.
const (
	LabelInstance  = Prefix + "instance"
	LabelName      = Prefix + "instance-name"
	LabelNamespace = Prefix + "instance-namespace"
	// LabelUID is the label that watches select by.
	LabelUID = Prefix + "instance-uid"
	// LabelStrict makes the strict webhook refuse edits of an object.
	LabelStrict = Prefix + "strict"
	// AnnotationRef holds the instance's namespace/name.
	AnnotationRef = Prefix + "instance-ref"
	// AnnotationStamp holds the object's own group/kind/namespace/name, which a copy would get wrong.
	AnnotationStamp = Prefix + "object"
	Finalizer       = Prefix + "template-instance-resource"
)

var markLabels = []string{LabelInstance, LabelName, LabelNamespace, LabelUID, LabelStrict}

// Owner is the instance that objects are marked for.
type Owner struct {
	Namespace, Name string
	UID             types.UID
	Strict          bool
	// References, if set, take the place of the finalizer and of the marks above.
	References *References
}

// Key identifies the owner among a hub's subscribers.
func (o Owner) Key() string {
	if o.References != nil {
		return referenceKey(o.UID, o.Namespace)
	}
	return o.Namespace + "/" + labelValue(o.Name)
}

// selector returns the label that all objects of such an owner have.
func (o Owner) selector() string {
	if o.References != nil {
		return labelReferenceUID
	}
	return LabelUID
}

func (o Owner) ref() string { return o.Namespace + "/" + o.Name }

func (o Owner) labels() map[string]string {
	name := labelValue(o.Name)
	labels := map[string]string{LabelInstance: name, LabelName: name, LabelNamespace: o.Namespace, LabelUID: string(o.UID)}
	if o.Strict {
		labels[LabelStrict] = "true"
	}
	return labels
}

func (o Owner) annotations(id object.ID) map[string]string {
	return map[string]string{AnnotationRef: o.ref(), AnnotationStamp: stamp(id)}
}

// Mark puts the owner's marks on a rendered object, over any that the template wrote.
func (o Owner) Mark(u *unstructured.Unstructured) {
	if o.References != nil {
		o.markReferences(u)
		return
	}
	labels := o.labels()
	for key, value := range u.GetLabels() {
		if !slices.Contains(markLabels, key) {
			labels[key] = value
		}
	}
	u.SetLabels(labels)

	annotations := map[string]string{}
	maps.Copy(annotations, u.GetAnnotations())
	maps.Copy(annotations, o.annotations(object.IDOf(u)))
	u.SetAnnotations(annotations)

	if finalizers := u.GetFinalizers(); !slices.Contains(finalizers, Finalizer) {
		u.SetFinalizers(append(finalizers, Finalizer))
	}
}

// marked reports whether live carries exactly the marks that Mark gives.
func (o Owner) marked(live *object.Live) bool {
	labels := o.labels()
	return o.stamped(live) && hasFinalizer(live) &&
		!slices.ContainsFunc(markLabels, func(key string) bool { return live.Labels.Get(key) != labels[key] })
}

func (o Owner) stamped(live *object.Live) bool {
	owner, ok := OwnerOf(live)
	return ok && owner == types.NamespacedName{Namespace: o.Namespace, Name: o.Name}
}

// restoredCopy reports whether live belonged to an instance of the same name in another namespace, and was
// restored into the owner's namespace together with it.
func (o Owner) restoredCopy(live *object.Live) bool {
	from, name, _ := strings.Cut(live.Annotations.Get(AnnotationRef), "/")
	original := live.ID
	original.Namespace = from
	return name == o.Name && from != o.Namespace && live.ID.Namespace == o.Namespace &&
		live.Annotations.Get(AnnotationStamp) == stamp(original)
}

// MarkedOwner returns the instance that has rendered an object if its marks are to be believed, or the zero name.
func MarkedOwner(obj metav1.Object) types.NamespacedName {
	namespace, name, marked := strings.Cut(obj.GetAnnotations()[AnnotationRef], "/")
	if !marked {
		return types.NamespacedName{}
	}
	return types.NamespacedName{Namespace: namespace, Name: name}
}

// OwnerOf returns the instance that live's marks prove it belongs to. A copy of the marks proves nothing.
func OwnerOf(live *object.Live) (types.NamespacedName, bool) {
	namespace, name, ok := strings.Cut(live.Annotations.Get(AnnotationRef), "/")
	return types.NamespacedName{Namespace: namespace, Name: name}, ok && live.Annotations.Get(AnnotationStamp) == stamp(live.ID)
}

// candidateOwnerKeys returns the keys of the owners that live's marks point to. The marks may be copied or forged.
func candidateOwnerKeys(live *object.Live) []string {
	// The second key is for an instance of the same name, into whose namespace the object may have been restored.
	keys := []string{live.Labels.Get(LabelNamespace) + "/" + live.Labels.Get(LabelName), live.ID.Namespace + "/" + live.Labels.Get(LabelName)}
	if namespace, name, ok := strings.Cut(live.Annotations.Get(AnnotationRef), "/"); ok {
		keys = append(keys, Owner{Namespace: namespace, Name: name}.Key())
	}
	return append(slices.Compact(keys), referenceKeys(live)...)
}

func hasFinalizer(live *object.Live) bool { return slices.Contains(live.Finalizers, Finalizer) }

func stamp(id object.ID) string {
	return strings.Join([]string{id.Group, id.Kind, id.Namespace, id.Name}, "/")
}

// labelValue shortens a name to fit a label. A hash keeps long names with the same prefix distinct.
func labelValue(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := "-" + hex.EncodeToString(sum[:5])
	return name[:validation.LabelValueMaxLength-len(suffix)] + suffix
}
