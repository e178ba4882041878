package template

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/metrics"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/spec"
)

// reconcileInstances counts the instances in the Template's status and, if it has a staged rollout, plans which
// of them move next. Without a rollout the plan is nil. A plan takes effect only when it is published.
func (r *Reconciler) reconcileInstances(ctx context.Context, template *v2alpha1.Template) (*rollout.Plan, error) {
	instances, err := spec.Instances(ctx, r.Client, template)
	if err != nil {
		return nil, err
	}
	fleet := rollout.Fleet{Template: template, Current: r.Revisions.Current(template), Instances: instances}
	template.Status.Instances = rollout.Count(instances, fleet.Current)
	if !rollout.Staged(template) {
		return nil, r.clearRollout(ctx, fleet)
	}
	return r.planRollout(ctx, fleet)
}

// clearRollout removes what an earlier spec.rollout left behind.
func (r *Reconciler) clearRollout(ctx context.Context, fleet rollout.Fleet) error {
	template := fleet.Template
	conditionsOf(template).Remove(v2alpha1.ConditionRolledOut)
	r.Gate.Drop(client.ObjectKeyFromObject(template))
	if last := template.Status.Rollout; last != nil {
		// The number stays, since instances still carry theirs.
		template.Status.Rollout = &v2alpha1.RolloutStatus{Number: last.Number, CompleteNumber: last.Number}
	}
	inUse := sets.New(fleet.Current.Name)
	for i := range fleet.Instances {
		revision, _ := rollout.InstanceRevision(&fleet.Instances[i], fleet.Current)
		inUse.Insert(revision)
	}
	return r.Revisions.Retain(ctx, template, inUse)
}

func (r *Reconciler) planRollout(ctx context.Context, fleet rollout.Fleet) (*rollout.Plan, error) {
	template, conditions := fleet.Template, conditionsOf(fleet.Template)
	fleet.Last = r.Gate.Last(template)
	fleet.NamespaceLabels = func(name string) map[string]string {
		namespace := &corev1.Namespace{}
		_ = r.Client.Get(ctx, client.ObjectKey{Name: name}, namespace, client.UnsafeDisableDeepCopy) // A missing one has no labels.
		return namespace.Labels
	}
	plan := rollout.Decide(fleet)
	err := r.Revisions.Keep(ctx, template, plan.Needed)
	if err != nil || plan.Reason == v2alpha1.ReasonHalted {
		metrics.Failed(controllerName, v2alpha1.ReasonHalted)
	}
	if err != nil {
		conditions.Set(v2alpha1.ConditionRolledOut, metav1.ConditionFalse, v2alpha1.ReasonHalted, err.Error())
		return nil, err
	}
	// Right after an edit, the cache may not show yet that an instance has moved to the previous revision.
	if last := template.Status.Rollout; last != nil && *last == plan.Status {
		err = r.Revisions.Retain(ctx, template, plan.Needed)
	}
	rolledOut := metav1.ConditionFalse
	if plan.Reason == v2alpha1.ReasonComplete {
		rolledOut = metav1.ConditionTrue
	}
	template.Status.Rollout = &plan.Status
	conditions.Set(v2alpha1.ConditionRolledOut, rolledOut, plan.Reason, plan.Message)
	return plan, err
}
