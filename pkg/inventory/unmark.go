package inventory

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Unmark takes off an object all that ties its fate to the operator: finalizers, owner references, and
// the marks of any owner. As with a released object, those stay by which its instance could take it back.
func Unmark(metadata *metav1.ObjectMeta) {
	metadata.Finalizers = slices.DeleteFunc(metadata.Finalizers, func(name string) bool { return strings.HasPrefix(name, Prefix) })
	metadata.OwnerReferences = slices.DeleteFunc(metadata.OwnerReferences, func(reference metav1.OwnerReference) bool {
		return strings.HasPrefix(reference.APIVersion, Prefix) || strings.HasPrefix(reference.APIVersion, ReferencePrefix)
	})
	maps.DeleteFunc(metadata.Labels, func(key, _ string) bool { return key == labelKeeperUID || slices.Contains(markLabels, key) })
	delete(metadata.Annotations, AnnotationStamp)
}
