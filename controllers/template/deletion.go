package template

import (
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// blockDeletion reports whether instances or typed objects still depend on the Template, and names them in its status.
// One that the Template refuses and that owns nothing does not count. Otherwise any tenant could block the deletion of
// any Template.
func (r *Reconciler) blockDeletion(ctx context.Context, template *v2alpha1.Template) (bool, error) {
	typedObjects, err := r.Typed.Objects(ctx, template)
	if await.Pending(err) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	// blocking holds, by the key of each instance, what has to be deleted for it to go.
	blocking := map[types.NamespacedName]string{}
	owners := sets.Set[string]{}
	for _, instance := range r.Instances.Of(template) {
		admitted := spec.Admits(template, r.namespace(ctx, instance.Namespace))
		if (admitted && r.Sets.CheckInstantiable(ctx, template, instance) == nil) || ownsObjectsOf(instance, template) {
			blocking[client.ObjectKeyFromObject(instance)] = client.ObjectKeyFromObject(instance).String()
			if set := instance.Annotations[inventory.AnnotationSetRef]; set != "" {
				owners.Insert(set)
			}
		}
	}
	for _, live := range typedObjects {
		key := types.NamespacedName{Namespace: live.ID.Namespace, Name: typedkind.InstanceName(live.ID.Kind, live.ID.Name)}
		if blocking[key] != "" || spec.Admits(template, r.namespace(ctx, key.Namespace)) {
			blocking[key] = fmt.Sprintf("%s %s/%s", live.ID.Kind, key.Namespace, live.ID.Name)
		}
	}
	if len(blocking) == 0 {
		return false, nil
	}
	names := slices.Sorted(maps.Values(blocking))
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
