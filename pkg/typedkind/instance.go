package typedkind

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
)

// InstanceOptions is what a typed object may ask of its instance, under InstanceKey.
type InstanceOptions struct {
	Suspend bool `json:"suspend,omitempty"`
	// Version pins a version of the Template.
	Version   string       `json:"version,omitempty"`
	DependsOn []Dependency `json:"dependsOn,omitempty"`
}

// Dependency names a typed object in the same namespace or, without a kind, a TemplateInstance.
type Dependency struct {
	Kind string `json:"kind,omitempty"`
	Name string `json:"name"`
}

// requestAnnotations ask something of an instance, and so are passed on to it.
var requestAnnotations = []string{v2alpha1.ApprovePruneAnnotation, v2alpha1.RegenerateAnnotation, v2alpha1.RetryHooksAnnotation}

// InstanceName returns the name of a typed object's instance. A kind has no hyphen, so no two objects of one group
// share a name.
func InstanceName(kind, name string) string {
	full := strings.ToLower(kind) + "-" + name
	if len(full) <= validation.DNS1123SubdomainMaxLength {
		return full
	}
	sum := sha256.Sum256([]byte(full))
	suffix := "-" + hex.EncodeToString(sum[:8])
	return strings.TrimSuffix(full[:validation.DNS1123SubdomainMaxLength-len(suffix)], ".") + suffix
}

// Instance returns the instance that a typed object asks for. It keeps the metadata of live, which is the instance
// as it is now, or nil. Without a key the mark is not signed.
func (k Kind) Instance(typed *unstructured.Unstructured, live *v2alpha1.TemplateInstance, key secretstore.Key) (*v2alpha1.TemplateInstance, error) {
	spec, err := k.instanceSpec(typed)
	if err != nil {
		return nil, err
	}
	instance := &v2alpha1.TemplateInstance{Spec: spec}
	instance.SetGroupVersionKind(v2alpha1.GroupVersion.WithKind("TemplateInstance"))
	if live != nil {
		live.ObjectMeta.DeepCopyInto(&instance.ObjectMeta)
	}
	instance.Namespace, instance.Name = typed.GetNamespace(), InstanceName(k.GVK.Kind, typed.GetName())
	// An owner could have the garbage collector delete the instance.
	instance.OwnerReferences = nil

	mark := &Mark{
		Plural: k.Plural, Name: typed.GetName(), UID: typed.GetUID(), Generation: typed.GetGeneration(), Created: typed.GetCreationTimestamp(),
		Labels: typed.GetLabels(), Annotations: typed.GetAnnotations(), Spec: digestOf(spec), namespace: instance.Namespace,
	}
	mark.SetGroupVersionKind(k.GVK)
	delete(mark.Annotations, corev1.LastAppliedConfigAnnotation)
	if key != nil {
		mark.Signature = mark.signature(key)
	}
	metav1.SetMetaDataLabel(&instance.ObjectMeta, LabelKind, k.GVK.Kind)
	metav1.SetMetaDataAnnotation(&instance.ObjectMeta, AnnotationMark, string(object.Encode(mark)))
	for _, name := range requestAnnotations {
		delete(instance.Annotations, name)
		if value := mark.Annotations[name]; value != "" {
			instance.Annotations[name] = value
		}
	}
	return instance, nil
}

// instanceSpec gives every value literally. The operator is the instance's author, so a source would be read with
// nobody's rights checked.
func (k Kind) instanceSpec(typed *unstructured.Unstructured) (v2alpha1.TemplateInstanceSpec, error) {
	values, _ := typed.Object["spec"].(map[string]any)
	var options InstanceOptions
	if err := json.Unmarshal(object.Encode(values[InstanceKey]), &options); err != nil {
		return v2alpha1.TemplateInstanceSpec{}, fmt.Errorf("spec.%s: %w", InstanceKey, err)
	}
	spec := v2alpha1.TemplateInstanceSpec{
		TemplateRef: v2alpha1.TemplateReference{Namespace: k.Template.Namespace, Name: k.Template.Name, Version: options.Version},
		Suspend:     options.Suspend,
	}
	for _, dependency := range options.DependsOn {
		reference := v2alpha1.InstanceReference{Name: dependency.Name}
		if dependency.Kind != "" && dependency.Kind != "TemplateInstance" {
			reference.Name = InstanceName(dependency.Kind, dependency.Name)
		}
		if !slices.Contains(spec.DependsOn, reference) {
			spec.DependsOn = append(spec.DependsOn, reference)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if name != InstanceKey && values[name] != nil {
			spec.Parameters = append(spec.Parameters, v2alpha1.TemplateParameter{Name: name, Value: &apiextensionsv1.JSON{Raw: object.Encode(values[name])}})
		}
	}
	return spec, nil
}

// CheckOwner returns an error unless an instance belongs to the typed object that its name follows from. On an instance of
// the kind's own Template it is enough to have a mark without a valid signature, as after a restore into another namespace.
func (k Kind) CheckOwner(instance *v2alpha1.TemplateInstance, key secretstore.Key) error {
	name := client.ObjectKeyFromObject(instance)
	switch mark := MarkOf(instance); {
	case mark != nil && mark.GroupVersionKind().GroupKind() != k.GVK.GroupKind():
		return fmt.Errorf("TemplateInstance %s belongs to %s of %s; give this %s another name", name, mark, mark.APIVersion, k.GVK.Kind)
	case mark.Signed(key) || (mark != nil && instance.TemplateKey() == k.Template):
		return nil
	}
	return fmt.Errorf("TemplateInstance %s already exists, and was not made for this %s; delete it, or give the %[2]s another name", name, k.GVK.Kind)
}

// IsUpToDate reports whether an instance was written from this version of its typed object, and is as it was written.
// It does not read the object's spec: for a moment after a CRD has gained a field, a watch may still prune it.
func IsUpToDate(instance *v2alpha1.TemplateInstance, typed *object.Live, key secretstore.Key) bool {
	mark := MarkOf(instance)
	return mark.Signed(key) && mark.Covers(instance) && mark.UID == typed.UID && mark.Generation == typed.Generation &&
		maps.Equal(mark.Labels, typed.Labels.Map()) && maps.Equal(mark.Annotations, typed.Annotations.Map()) &&
		instance.Labels[LabelKind] == mark.Kind && len(instance.OwnerReferences) == 0 &&
		!slices.ContainsFunc(requestAnnotations, func(name string) bool { return instance.Annotations[name] != typed.Annotations.Get(name) })
}
