package inventory

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Unmark removes everything that ties an object's lifetime to the operator: finalizers, owner references, and the
// marks of any owner. As with an orphaned object, the marks by which its instance could take it back remain.
func Unmark(metadata *metav1.ObjectMeta) {
	metadata.Finalizers = slices.DeleteFunc(metadata.Finalizers, func(name string) bool { return strings.HasPrefix(name, Prefix) })
	metadata.OwnerReferences = slices.DeleteFunc(metadata.OwnerReferences, func(reference metav1.OwnerReference) bool {
		return strings.HasPrefix(reference.APIVersion, Prefix) || strings.HasPrefix(reference.APIVersion, ReferencePrefix)
	})
	removeOwnerMarks(metadata)
	RemoveSetMarks(metadata)
}

func removeOwnerMarks(metadata *metav1.ObjectMeta) {
	maps.DeleteFunc(metadata.Labels, func(key, _ string) bool { return key == labelReferenceUID || slices.Contains(markLabels, key) })
	delete(metadata.Annotations, AnnotationStamp)
}
