package template

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// reconcileInstances counts the instances in the Template's status, keeps its history and, if it has a staged rollout,
// plans which instances move next. Without a rollout there are no plans. They take effect only when they are published.
func (r *Reconciler) reconcileInstances(ctx context.Context, template *v2alpha1.Template, pulls *chartPulls) (rollout.Plans, time.Duration, error) {
	fleet := rollout.Fleet{
		Template: template, Current: r.Revisions.Current(template), History: r.Revisions.History(template), Instances: r.Instances.Of(template),
	}
	template.Status.Instances = fleet.Count()
	var plans rollout.Plans
	if rollout.Staged(template) {
		plans = r.decide(ctx, &fleet)
	}
	pinned, err := r.recordHistory(ctx, fleet, plans)
	if err != nil {
		return nil, 0, err
	}
	retryAfter := r.fixHeldCharts(template, pinned.Union(plans.Needed()), pulls)
	var rolloutRetry time.Duration
	if plans == nil {
		err = r.clearRollout(ctx, fleet)
	} else {
		plans, rolloutRetry, err = r.storeRollout(ctx, fleet, plans)
	}
	// The history comes last, so that it takes no room from a rollout.
	historyRetry, historyErr := r.storeHistory(ctx, template)
	return plans, await.Sooner(retryAfter, await.Sooner(rolloutRetry, historyRetry)), errors.Join(err, historyErr)
}

// clearRollout removes what an earlier spec.rollout left behind.
func (r *Reconciler) clearRollout(ctx context.Context, fleet rollout.Fleet) error {
	template := fleet.Template
	conditionsOf(template).Remove(v2alpha1.ConditionRolledOut)
	r.Gate.Drop(client.ObjectKeyFromObject(template))
	template.Status.Rollout = rollout.Ended(template.Status.Rollout)
	return r.Revisions.Retain(ctx, template, fleet.InUse())
}

func (r *Reconciler) decide(ctx context.Context, fleet *rollout.Fleet) rollout.Plans {
	template := fleet.Template
	fleet.Last = r.Gate.Last(template)
	fleet.NamespaceLabels = func(name string) map[string]string { return r.namespace(ctx, name).Labels }
	// Without a history, revisions are stored from the first instance on, so a stored one shows that there has been an instance.
	fleet.NeverUsed = !slices.ContainsFunc(fleet.Instances, func(instance *v2alpha1.TemplateInstance) bool {
		return instance.Status.Revision != nil || spec.Admits(template, r.namespace(ctx, instance.Namespace))
	}) && !r.Revisions.HasStored(template)
	return fleet.Decide()
}

// storeRollout stores the revisions that the plans need, and puts the Template's own plan in its status. It returns the
// plans if they may be published.
func (r *Reconciler) storeRollout(ctx context.Context, fleet rollout.Fleet, plans rollout.Plans) (_ rollout.Plans, retryAfter time.Duration, err error) {
	template, conditions, last := fleet.Template, conditionsOf(fleet.Template), fleet.Template.Status.Rollout
	plan := plans[""]
	// Unused revisions go first, to make room. Right after an edit they stay, since the cache may not show yet that an
	// instance has moved to the previous revision.
	var retainErr error
	if last != nil && last.Revision == plan.Status.Revision && last.Number == plan.Status.Number {
		retainErr = r.Revisions.Retain(ctx, template, plans.Needed().Insert(last.CompleteRevision))
	}
	if !fleet.NeverUsed {
		err = r.Revisions.Keep(ctx, template, plans.Needed(), "for the instances that are held on it")
	}
	if errors.As(err, new(*secretstore.QuotaError)) {
		// This may last, so there must be a plan for new instances to start by.
		plan.Halt(last, describeStorageLimit(template, err))
		retryAfter, err = quotaRetry, nil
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
	return plans, retryAfter, retainErr
}

// namespace returns the cache's own Namespace, or one without labels if that is missing.
func (r *Reconciler) namespace(ctx context.Context, name string) *corev1.Namespace {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_ = r.Client.Get(ctx, client.ObjectKey{Name: name}, namespace, client.UnsafeDisableDeepCopy)
	return namespace
}
