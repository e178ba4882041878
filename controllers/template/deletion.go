package template

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// holdDeletion reports whether instances still depend on the Template, and names them in its status.
// One that the Template refuses and that owns nothing does not count, or any tenant could pin any Template.
func (r *Reconciler) holdDeletion(ctx context.Context, template *v2alpha1.Template) (bool, error) {
	instances, err := spec.Instances(ctx, r.Client, template)
	if err != nil {
		return false, err
	}
	var names []string
	for i := range instances {
		instance, namespace := &instances[i], &corev1.Namespace{}
		namespace.Name = instance.Namespace
		if err := r.Client.Get(ctx, client.ObjectKeyFromObject(namespace), namespace, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
			return false, err
		}
		if spec.Admits(template, namespace) || ownsObjectsOf(instance, template) {
			names = append(names, client.ObjectKeyFromObject(instance).String())
		}
	}
	if len(names) == 0 {
		return false, nil
	}
	slices.Sort(names)
	conditionsOf(template).Set(v2alpha1.ConditionDeleting, metav1.ConditionFalse, v2alpha1.ReasonDeletionBlocked,
		fmt.Sprintf("deletion waits for %s; delete these first: %s", messages.Count(len(names), "instance"), messages.List(names, ", ")))
	return true, nil
}

func ownsObjectsOf(instance *v2alpha1.TemplateInstance, template *v2alpha1.Template) bool {
	rendered := instance.Status.ResolvedTemplateRef
	if rendered != nil && (rendered.Namespace != template.Namespace || rendered.Name != template.Name) {
		return false
	}
	return len(instance.Status.RenderedResources) > 0
}

func (r *Reconciler) terminatingTemplateOf(ctx context.Context, obj client.Object) []ctrl.Request {
	instance, ok := obj.(*v2alpha1.TemplateInstance)
	if !ok {
		return nil
	}
	template := &v2alpha1.Template{}
	if r.Client.Get(ctx, instance.TemplateKey(), template, client.UnsafeDisableDeepCopy) != nil || template.DeletionTimestamp == nil {
		return nil
	}
	return []ctrl.Request{{NamespacedName: instance.TemplateKey()}}
}

func (r *Reconciler) terminatingTemplates(ctx context.Context, namespace client.Object) []ctrl.Request {
	list := &v2alpha1.TemplateInstanceList{}
	if r.Client.List(ctx, list, client.InNamespace(namespace.GetName()), client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	var requests []ctrl.Request
	for i := range list.Items {
		requests = append(requests, r.terminatingTemplateOf(ctx, &list.Items[i])...)
	}
	return requests
}
