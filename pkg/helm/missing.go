package helm

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/manifest"
	"github.com/templateoperator/template-operator/pkg/object"
)

// Missing returns the CRDs that Ensure would create.
func (c CRDs) Missing(documents []manifest.Document) (missing []*unstructured.Unstructured) {
	for _, document := range documents {
		if u := document.Object; u.GroupVersionKind().GroupKind() == object.CRD && !c.served(u) {
			missing = append(missing, u)
		}
	}
	return missing
}
