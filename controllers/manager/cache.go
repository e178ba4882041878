package manager

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// trim is the transform of the manager's cache. It drops what the manager never reads.
func trim(obj any) (any, error) {
	if accessor, err := meta.Accessor(obj); err == nil {
		accessor.SetManagedFields(nil)
		// A CRD's annotations may hold a whole copy of its schema.
		if _, metadataOnly := obj.(*metav1.PartialObjectMetadata); metadataOnly {
			accessor.SetAnnotations(nil)
		}
	}
	// A watch leaves the kind empty, and operator-lib's handler labels its metric with it.
	if template, ok := obj.(*v2alpha1.Template); ok {
		template.SetGroupVersionKind(v2alpha1.GroupVersion.WithKind("Template"))
	}
	return obj, nil
}
