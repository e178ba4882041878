package v1alpha1

import (
	"fmt"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// Confine refuses an object that an instance of this kind, deploying to a namespace, could not own.
func Confine(kind, namespace string, id object.ID) error {
	if kind != v1alpha1.KindInstance || id.Namespace == "" || id.Namespace == namespace {
		return nil
	}
	return fmt.Errorf("a TemplateInstance cannot own an object in another namespace, and the garbage collector would delete it; "+
		"remove its metadata.namespace, or use a %s", v1alpha1.KindClusterInstance)
}
