package inventory

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// ReferencePrefix starts the marks of an owner with References. They share no key with the others, so
// neither kind of owner ever sees the other's objects.
const ReferencePrefix = "templates.stakater.com/"

const (
	labelReferenceUID        = ReferencePrefix + "instance-uid"
	labelTargetNamespace     = ReferencePrefix + "target-namespace"
	annotationReferenceOwner = ReferencePrefix + "instance"
	annotationReferenceStamp = ReferencePrefix + "object"
)

// References make an owner hold its objects by controller reference, with no finalizer, and leave teardown to the
// garbage collector. Several owners may have the same references, one for each namespace. If two of them render
// the same object they share it, and its labels name the one that manages it. An owner without a namespace sees
// the objects of all owners with its UID.
type References struct {
	// Namespaced controls the namespaced objects, and Cluster the others.
	Namespaced, Cluster metav1.OwnerReference
}

func (r *References) of(id object.ID) metav1.OwnerReference {
	if id.Namespace == "" {
		return r.Cluster
	}
	return r.Namespaced
}

// SetReferences renews the references of an owner that has some, since what they name may be replaced.
func (inv *Inventory) SetReferences(references References) { inv.owner.References = &references }

// ReferenceOwnerOf returns the namespace and name of the owner with References that live's marks name. The marks
// may be copied or forged.
func ReferenceOwnerOf(live *object.Live) types.NamespacedName {
	_, owner := ReferenceMarks(live.Labels.Map(), live.Annotations.Map())
	return owner
}

// ReferenceMarks is ReferenceOwnerOf for any object's metadata, and also returns the owner's kind.
func ReferenceMarks(labels, annotations map[string]string) (kind string, owner types.NamespacedName) {
	kind, name, _ := strings.Cut(annotations[annotationReferenceOwner], "/")
	return kind, types.NamespacedName{Namespace: labels[labelTargetNamespace], Name: name}
}

func referenceKey(uid types.UID, namespace string) string { return string(uid) + ":" + namespace }

func referenceKeys(live *object.Live) []string {
	uid, labelled := live.Labels.Lookup(labelReferenceUID)
	if !labelled {
		return nil
	}
	return []string{referenceKey(types.UID(uid), live.Labels.Get(labelTargetNamespace)), referenceKey(types.UID(uid), "")}
}

func (o Owner) referenceOwnerName() string { return o.References.Namespaced.Kind + "/" + o.Name }

// markReferences also drops what a template wrote of either set of marks.
func (o Owner) markReferences(u *unstructured.Unstructured) {
	id := object.IDOf(u)
	labels := map[string]string{}
	maps.Copy(labels, u.GetLabels())
	maps.DeleteFunc(labels, func(key, _ string) bool { return slices.Contains(markLabels, key) })
	labels[labelReferenceUID], labels[labelTargetNamespace] = string(o.UID), o.Namespace
	u.SetLabels(labels)

	annotations := map[string]string{}
	maps.Copy(annotations, u.GetAnnotations())
	delete(annotations, AnnotationRef)
	delete(annotations, AnnotationStamp)
	annotations[annotationReferenceOwner], annotations[annotationReferenceStamp] = o.referenceOwnerName(), stamp(id)
	u.SetAnnotations(annotations)

	reference := o.References.of(id)
	u.SetOwnerReferences(append(withoutReference(u, reference.UID), reference))
}

func withoutReference(u *unstructured.Unstructured, uid types.UID) []metav1.OwnerReference {
	return slices.DeleteFunc(u.GetOwnerReferences(), func(r metav1.OwnerReference) bool { return r.UID == uid })
}

// controls reports whether live is the owner's. Stakater's operator sets only the controller reference, so that is
// enough, unless a stamp shows that the object is a copy of another.
func (o Owner) controls(live *object.Live) bool {
	if live.Controller == "" || live.Controller != o.References.of(live.ID).UID {
		return false
	}
	if own, stamped := live.Annotations.Lookup(annotationReferenceStamp); stamped && own != stamp(live.ID) {
		return false
	}
	keys := referenceKeys(live)
	return keys == nil || slices.Contains(keys, o.Key())
}

// claimByReference allows an object that has the owner's controller reference, or that was the owner's and has
// lost it.
func (inv *Inventory) claimByReference(live *object.Live) error {
	o := inv.owner
	wanted := o.References.of(live.ID)
	if live.Controller == wanted.UID {
		return nil
	}
	if controller := metav1.GetControllerOf(live.Decode()); controller != nil {
		if controller.APIVersion == wanted.APIVersion && controller.Kind == wanted.Kind && controller.Name == wanted.Name {
			return &ConflictError{fmt.Sprintf("it belongs to an earlier %s of the same name; wait for the garbage collector, or delete it", wanted.Kind)}
		}
		return belongsTo(controller.Kind + " " + controller.Name)
	}
	if ref, referenced := live.Annotations.Lookup(AnnotationRef); referenced {
		return belongsTo("TemplateInstance " + ref + " of " + strings.TrimSuffix(Prefix, "/"))
	}
	marked := live.Annotations.Get(annotationReferenceOwner) == o.referenceOwnerName() && live.Annotations.Get(annotationReferenceStamp) == stamp(live.ID) &&
		live.Labels.Get(labelTargetNamespace) == o.Namespace
	if marked || inv.isKnownUID(live) {
		return nil
	}
	if live.Annotations.Get(AnnotationHelmRelease) != "" {
		return belongsToHelm(live)
	}
	return &ConflictError{"it already exists and this instance does not own it; delete it, or render another name"}
}

// withoutController takes the reference off, and leaves the marks by which the object can be taken back.
func withoutController(live *object.Live) metadataPatch {
	return metadataPatch{
		Finalizers:      live.Finalizers,
		OwnerReferences: new(withoutReference(live.Decode(), live.Controller)),
		Labels:          map[string]*string{labelReferenceUID: nil},
	}
}
