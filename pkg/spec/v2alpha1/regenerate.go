package v2alpha1

import (
	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/render/generated"
)

// NoteRegenerate updates status.regenerateDigest. An annotation that an instance was created with asks for nothing, and
// neither does one that a reconcile has applied.
func NoteRegenerate(status *v2alpha1.TemplateInstanceStatus, instance *v2alpha1.TemplateInstance, applied bool) {
	if applied || isUnseen(instance) {
		status.RegenerateDigest = regenerateDigest(instance)
	}
}

func asksToRegenerate(instance *v2alpha1.TemplateInstance) bool {
	digest := regenerateDigest(instance)
	return digest != "" && digest != instance.Status.RegenerateDigest && !isUnseen(instance)
}

func isUnseen(instance *v2alpha1.TemplateInstance) bool { return len(instance.Status.Conditions) == 0 }

func regenerateDigest(instance *v2alpha1.TemplateInstance) string {
	if value := instance.Annotations[v2alpha1.RegenerateAnnotation]; value != "" {
		return generated.Digest(value)
	}
	return ""
}
