package template

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/metrics"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/spec"
)

// quotaRetry is how often a Template tries to store a revision for which its namespace has no room.
const quotaRetry = 30 * time.Second

// reconcileInstances counts the instances in the Template's status and, if it has a staged rollout, plans which
// of them move next. Without a rollout the plan is nil. A plan takes effect only when it is published.
func (r *Reconciler) reconcileInstances(ctx context.Context, template *v2alpha1.Template, pulls *chartPulls) (plan *rollout.Plan, retryAfter time.Duration, err error) {
	instances := r.Instances.Of(template)
	fleet := rollout.Fleet{Template: template, Current: r.Revisions.Current(template), Instances: instances}
	template.Status.Instances = rollout.Count(instances, fleet.Current)
	if !rollout.Staged(template) {
		return nil, 0, r.clearRollout(ctx, fleet)
	}
	return r.planRollout(ctx, fleet, pulls)
}

// clearRollout removes what an earlier spec.rollout left behind.
func (r *Reconciler) clearRollout(ctx context.Context, fleet rollout.Fleet) error {
	template := fleet.Template
	conditionsOf(template).Remove(v2alpha1.ConditionRolledOut)
	r.Gate.Drop(client.ObjectKeyFromObject(template))
	template.Status.Rollout = rollout.Ended(template.Status.Rollout)
	inUse := sets.New(fleet.Current.Name)
	for _, instance := range fleet.Instances {
		revision, _ := rollout.InstanceRevision(instance, fleet.Current)
		inUse.Insert(revision)
	}
	return r.Revisions.Retain(ctx, template, inUse)
}

func (r *Reconciler) planRollout(ctx context.Context, fleet rollout.Fleet, pulls *chartPulls) (*rollout.Plan, time.Duration, error) {
	template, conditions, last := fleet.Template, conditionsOf(fleet.Template), fleet.Template.Status.Rollout
	fleet.Last = r.Gate.Last(template)
	fleet.NamespaceLabels = func(name string) map[string]string { return r.namespace(ctx, name).Labels }
	// Revisions are stored from the first instance on, so a stored one shows that there has been an instance.
	fleet.NeverUsed = !slices.ContainsFunc(fleet.Instances, func(instance *v2alpha1.TemplateInstance) bool {
		return instance.Status.Revision != nil || spec.Admits(template, r.namespace(ctx, instance.Namespace))
	}) && !r.Revisions.HasStored(template)
	plan := rollout.Decide(fleet.Change())
	retryAfter := r.fixHeldCharts(template, plan.Needed, pulls)
	// Unused revisions go first, to make room. Right after an edit they stay, since the cache may not show yet that an
	// instance has moved to the previous revision.
	var err, retainErr error
	if last != nil && last.Revision == plan.Status.Revision && last.Number == plan.Status.Number {
		retainErr = r.Revisions.Retain(ctx, template, plan.Needed.Clone().Insert(last.CompleteRevision))
	}
	if !fleet.NeverUsed {
		err = r.Revisions.Keep(ctx, template, plan.Needed)
	}
	if errors.As(err, new(*secretstore.QuotaError)) {
		// This may last, so there must be a plan for new instances to start by.
		plan.Halt(last, err.Error())
		retryAfter, err = await.Sooner(retryAfter, quotaRetry), nil
	}
	if err != nil || plan.Reason == v2alpha1.ReasonHalted {
		metrics.Failed(controllerName, v2alpha1.ReasonHalted)
	}
	if err != nil {
		conditions.Set(v2alpha1.ConditionRolledOut, metav1.ConditionFalse, v2alpha1.ReasonHalted, err.Error())
		return nil, 0, err
	}
	template.Status.Rollout = &plan.Status
	conditions.Set(v2alpha1.ConditionRolledOut, plan.RolledOut(), plan.Reason, plan.Message)
	return plan, retryAfter, retainErr
}

// namespace returns the cache's own Namespace, or one without labels if that is missing.
func (r *Reconciler) namespace(ctx context.Context, name string) *corev1.Namespace {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_ = r.Client.Get(ctx, client.ObjectKey{Name: name}, namespace, client.UnsafeDisableDeepCopy)
	return namespace
}
