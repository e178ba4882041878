package v2alpha1

import (
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// CheckTypedMark returns a *Failure if a typed object's instance lacks a mark that the operator has signed, or if the
// Template is for its kind only and no typed object has written the instance. That object need not exist any more, since
// its instance outlasts a deleted CRD.
func CheckTypedMark(key secretstore.Key, template *v2alpha1.Template, instance *v2alpha1.TemplateInstance) error {
	switch mark := typedkind.MarkOf(instance); {
	case (mark != nil || instance.Labels[typedkind.LabelKind] != "") && !mark.Signed(key):
		// Templates would see a name and labels that no API server has validated or, with no mark, the instance's own. Under
		// another name, its objects would be pruned.
		return notInstantiable("the instance's annotation %s is missing, or is not signed for this cluster and namespace; "+
			"create its typed object, which takes the instance back, or delete the instance", typedkind.AnnotationMark)
	case template.Spec.InstantiableBy == v2alpha1.InstantiableByKind && !mark.Covers(instance):
		return NotInstantiable(template)
	}
	return nil
}

// NotInstantiable returns the failure of an instance that its Template's instantiableBy refuses.
func NotInstantiable(template *v2alpha1.Template) *Failure {
	key := client.ObjectKeyFromObject(template)
	switch kind, published := typedkind.Of(template); {
	case template.Spec.InstantiableBy == v2alpha1.InstantiableBySets:
		return notInstantiable("Template %s has instantiableBy: Sets, so only a TemplateInstanceSet may make instances of it; "+
			"ask its publisher to select this namespace, or use another Template", key)
	case published:
		return notInstantiable("Template %s has instantiableBy: Kind, so its instances cannot be written by hand or by a set; "+
			"create a %s (apiVersion %s) instead, or edit the one that you have", key, kind.GVK.Kind, kind.GVK.GroupVersion())
	}
	return notInstantiable("Template %s has instantiableBy: Kind, and publishes no kind; ask its publisher to set spec.api", key)
}

func notInstantiable(format string, args ...any) *Failure {
	return &Failure{Condition: v2alpha1.ConditionTargetNamespaceAllowed, Reason: v2alpha1.ReasonNotInstantiable, Err: fmt.Errorf(format, args...)}
}
