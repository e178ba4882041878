package instance

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// byDependency indexes the instances that have yet to start by the names that they wait for.
const byDependency = "dependency"

func indexDependencies(obj client.Object) []string {
	instance, ok := obj.(*v2alpha1.TemplateInstance)
	if !ok {
		return nil
	}
	return v2spec.Dependencies(instance)
}

// awaitDependencies holds a new instance back until those in its spec.dependsOn are Ready and Healthy.
func (r *Reconciler) awaitDependencies(ctx context.Context, s *scope) error {
	err := v2spec.AwaitDependencies(s.instance, s.state.engine.Inventory, v2spec.InstancesIn(ctx, r.Client, s.instance.Namespace))
	if err != nil {
		// What an earlier try has put in these may no longer be true.
		s.conditions.Remove(v2alpha1.ConditionParametersValid)
		s.conditions.Remove(v2alpha1.ConditionRendered)
	}
	return err
}

// enqueueDependents is called for every change of an instance.
func (r *Reconciler) enqueueDependents(ctx context.Context, dependency client.Object) []ctrl.Request {
	list := &v2alpha1.TemplateInstanceList{}
	err := r.Client.List(ctx, list, client.InNamespace(dependency.GetNamespace()),
		client.MatchingFields{byDependency: dependency.GetName()}, client.UnsafeDisableDeepCopy)
	if err != nil {
		log.FromContext(ctx).Error(err, "Could not list the instances that depend on one")
	}
	for i := range list.Items {
		r.states.enqueue(client.ObjectKeyFromObject(&list.Items[i]), triggerInput, await.PriorityNormal)
	}
	return nil
}
