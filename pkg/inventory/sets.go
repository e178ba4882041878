package inventory

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// The marks on an instance that a TemplateInstanceSet keeps.
const (
	LabelSetName      = Prefix + "set-name"
	LabelSetNamespace = Prefix + "set-namespace"
	// AnnotationSetRef holds the set's namespace/name.
	AnnotationSetRef = Prefix + "set-ref"
	// AnnotationSetState holds, signed, what the set has written.
	AnnotationSetState = Prefix + "set-state"
)

// AnnotationTypedObject is on an instance that a typed object keeps. Package typedkind says what it holds.
const AnnotationTypedObject = Prefix + "typed-object"

// SetLabels returns the labels of a set's instances. Like any label, they only nominate.
func SetLabels(set types.NamespacedName) client.MatchingLabels {
	return client.MatchingLabels{LabelSetName: labelValue(set.Name), LabelSetNamespace: set.Namespace}
}

// MarkForSet gives an instance the marks of a set, in place of those of any owner that could change or delete it.
func MarkForSet(metadata *metav1.ObjectMeta, set types.NamespacedName, state string) {
	metadata.Finalizers = slices.DeleteFunc(metadata.Finalizers, func(name string) bool { return name == Finalizer })
	metadata.OwnerReferences = nil
	removeOwnerMarks(metadata)
	delete(metadata.Annotations, AnnotationRef)
	metadata.Labels = labels.Merge(metadata.Labels, labels.Set(SetLabels(set)))
	metav1.SetMetaDataAnnotation(metadata, AnnotationSetRef, set.String())
	metav1.SetMetaDataAnnotation(metadata, AnnotationSetState, state)
}

// RemoveSetMarks makes a set's instance an ordinary one.
func RemoveSetMarks(metadata *metav1.ObjectMeta) {
	delete(metadata.Labels, LabelSetName)
	delete(metadata.Labels, LabelSetNamespace)
	delete(metadata.Annotations, AnnotationSetRef)
	delete(metadata.Annotations, AnnotationSetState)
}

// keeperOf names the set or the typed object that keeps an instance, or returns "". Such an instance is no rendered object.
func keeperOf(live *object.Live) string {
	if live.ID.Kind != "TemplateInstance" {
		return ""
	}
	if set := live.Annotations.Get(AnnotationSetRef); set != "" {
		return "TemplateInstanceSet " + set
	}
	if live.Annotations.Has(AnnotationTypedObject) {
		return "an object of a published kind"
	}
	return ""
}
