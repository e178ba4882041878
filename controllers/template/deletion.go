package template

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// blockDeletion reports whether instances still depend on the Template, and names them in its status.
// An instance that the Template refuses and that owns nothing does not count. Otherwise any tenant could
// block the deletion of any Template.
func (r *Reconciler) blockDeletion(ctx context.Context, template *v2alpha1.Template) (bool, error) {
	var names []string
	owners := sets.Set[string]{}
	for _, instance := range r.Instances.Of(template) {
		namespace := &corev1.Namespace{}
		namespace.Name = instance.Namespace
		if err := r.Client.Get(ctx, client.ObjectKeyFromObject(namespace), namespace, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
			return false, err
		}
		if (spec.Admits(template, namespace) && r.Sets.CheckInstantiable(ctx, template, instance) == nil) || ownsObjectsOf(instance, template) {
			names = append(names, client.ObjectKeyFromObject(instance).String())
			if set := instance.Annotations[inventory.AnnotationSetRef]; set != "" {
				owners.Insert(set)
			}
		}
	}
	if len(names) == 0 {
		return false, nil
	}
	slices.Sort(names)
	message := fmt.Sprintf("deletion waits for %s; delete these first: %s", messages.Count(len(names), "instance"), messages.List(names, ", "))
	if owners.Len() > 0 {
		message += "; a set's instances go only with their set, so delete TemplateInstanceSet " + messages.List(sets.List(owners), ", ")
	}
	conditionsOf(template).Set(v2alpha1.ConditionDeleting, metav1.ConditionFalse, v2alpha1.ReasonDeletionBlocked, message)
	return true, nil
}

func ownsObjectsOf(instance *v2alpha1.TemplateInstance, template *v2alpha1.Template) bool {
	rendered := instance.Status.ResolvedTemplateRef
	if rendered != nil && (rendered.Namespace != template.Namespace || rendered.Name != template.Name) {
		return false
	}
	return len(instance.Status.RenderedResources) > 0
}
