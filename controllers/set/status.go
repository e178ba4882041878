package set

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/metrics"
	"github.com/templateoperator/template-operator/pkg/status"
)

// progressInterval is the least time between two status writes that only report on the instances.
const progressInterval = time.Second

// writeStatus writes the status if it differs from the stored one. It may put off a write that no plan depends on.
func (r *Reconciler) writeStatus(ctx context.Context, set *v2alpha1.TemplateInstanceSet, state *setState, next *v2alpha1.TemplateInstanceSetStatus) error {
	stored := set.Status
	if equality.Semantic.DeepEqual(&stored, next) {
		state.settled = set.ResourceVersion
		return nil
	}
	if delay := progressInterval - time.Since(state.writtenAt); delay > 0 && equality.Semantic.DeepEqual(withoutProgress(stored), withoutProgress(*next)) {
		r.setQueue.AddAfter(ctrl.Request{NamespacedName: state.key}, delay)
		return nil
	}
	set.Status, state.writtenAt = *next, time.Now()
	if err := r.Client.Status().Update(ctx, set); err != nil {
		return err
	}
	state.settled = set.ResourceVersion
	r.report(ctx, set, stored.Conditions)
	return nil
}

func withoutProgress(s v2alpha1.TemplateInstanceSetStatus) v2alpha1.TemplateInstanceSetStatus {
	s.Conditions, s.Instances, s.Failures = nil, nil, nil
	return s
}

// report logs a change of status, and records an Event for a new reason of failure.
func (r *Reconciler) report(ctx context.Context, set *v2alpha1.TemplateInstanceSet, before []metav1.Condition) {
	status.LogChanges(ctx, before, set.Status.Conditions)
	was, is := status.Condition(before, v2alpha1.ConditionReady), status.Condition(set.Status.Conditions, v2alpha1.ConditionReady)
	if is.Status == metav1.ConditionFalse && was.Reason != is.Reason {
		metrics.Failed(controllerName, is.Reason)
		r.Events.Warning(ctx, set, is.Reason, is.Message)
	}
}
