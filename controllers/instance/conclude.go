package instance

import (
	"cmp"
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/metrics"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// readyConditions decide Ready, and are in the order in which a reconcile sets them.
var readyConditions = []string{
	v2alpha1.ConditionTemplateResolved,
	v2alpha1.ConditionTargetNamespaceAllowed,
	v2alpha1.ConditionParametersValid,
	v2alpha1.ConditionRendered,
	v2alpha1.ConditionApplied,
}

// conclude ends a full reconcile: it writes the status if that has changed, reports what happened, and
// schedules the next reconcile. It returns an internal error, if the outcome is one or the write fails.
func (r *Reconciler) conclude(ctx context.Context, s *scope, outcome error) error {
	state, before := s.state, s.instance.Status
	failure, _ := errors.AsType[*v2spec.Failure](outcome)
	var err error
	switch wait, waiting := errors.AsType[*await.Error](outcome); {
	case hasStatus(outcome):
		s.finishConditions(failure)
		v2spec.NoteRegenerate(s.status, s.instance, outcome == nil)
		err = r.publishStatus(ctx, s)
	case errors.Is(outcome, errGone):
		state.view, state.gone = nil, true
		r.closeState(state)
	case waiting:
		// Whatever is waited for enqueues the instance, so the timer is only a backstop. A resync has the next one.
		state.view = nil
		if s.cause != triggerResync {
			s.retryIn(cmp.Or(wait.RetryAfter, await.LastRetry))
		}
	default:
		err = outcome
	}
	if failure != nil && !failure.Waiting() {
		metrics.Failed(controllerName, failure.Reason)
	}
	s.logReconcile(ctx, &before, outcome)
	r.recordEvents(ctx, s, &before, failure, err == nil)

	r.states.setBlocked(state.key, s.blockedNamespaces(failure))
	concluded := err == nil && hasStatus(outcome)
	if concluded && (before.ObservedGeneration != s.instance.Generation || state.templateGeneration != s.templateGeneration()) {
		// An edit that meets a passing fault does not wait out the failures of the spec before it.
		r.backoff.Forget(ctrl.Request{NamespacedName: state.key})
	}
	r.scheduleNext(s, failure, concluded)
	return err
}

func (r *Reconciler) scheduleNext(s *scope, failure *v2spec.Failure, concluded bool) {
	state, request := s.state, ctrl.Request{NamespacedName: s.state.key}
	state.version, state.retryAt = s.instance.ResourceVersion, time.Time{}
	state.resyncAt = time.Now().Add(await.Jitter(r.ResyncInterval))
	state.objectCount.Store(int32(s.stored.ObjectCount))
	if concluded {
		state.templateGeneration = s.templateGeneration()
		state.failed = failure != nil && !failure.Waiting()
	}
	state.retryIn(s.retryAfter)
	if failure != nil {
		state.retryIn(failure.RetryAfter)
	}
	switch {
	case !concluded:
	case failure != nil && failure.Retry:
		state.retryIn(r.backoff.When(request))
	default:
		r.backoff.Forget(request)
	}
}

// finishConditions reports the failure, if there is one, and derives Ready and the phase.
func (s *scope) finishConditions(failure *v2spec.Failure) {
	s.status.ObservedGeneration = s.conditions.Generation
	if failure != nil {
		conditionStatus := metav1.ConditionFalse
		if failure.Waiting() {
			conditionStatus = metav1.ConditionUnknown
		}
		s.conditions.Set(failure.Condition, conditionStatus, failure.Reason, failure.Error())
	}
	s.markUnreached(failure)
	s.describeWaitingChanges()

	ready := s.ready()
	s.conditions.Set(v2alpha1.ConditionReady, ready.Status, ready.Reason, ready.Message)
	s.status.Phase = map[metav1.ConditionStatus]v2alpha1.TemplateInstancePhase{
		metav1.ConditionTrue: v2alpha1.InstancePhaseReady, metav1.ConditionFalse: v2alpha1.InstancePhaseFailed,
	}[ready.Status]
	for i := range s.status.Conditions {
		s.status.Conditions[i].ObservedGeneration = s.conditions.Generation
	}
}

// ready returns the first condition that says why the instance is not ready, if any does.
func (s *scope) ready() metav1.Condition {
	ready := metav1.Condition{Status: metav1.ConditionTrue, Reason: v2alpha1.ReasonReconciled, Message: "every object is applied"}
	for _, name := range append([]string{v2alpha1.ConditionDeleting}, readyConditions...) {
		c := s.conditions.Get(name)
		if c != nil && c.Status != metav1.ConditionTrue && (ready.Status == metav1.ConditionTrue || ready.Reason == v2alpha1.ReasonNotReached) {
			ready = *c
		}
	}
	if synced := s.conditions.Get(v2alpha1.ConditionSynced); ready.Reason == v2alpha1.ReasonNotReached && synced != nil {
		ready.Reason, ready.Message = synced.Reason, synced.Message
	}
	return ready
}

// markUnreached replaces what the conditions after a failure said last time, which may no longer be true.
func (s *scope) markUnreached(failure *v2spec.Failure) {
	// The message is in stored statuses, so new wording would have an upgrade rewrite them.
	unreached := func(name string) {
		s.conditions.Set(name, metav1.ConditionUnknown, v2alpha1.ReasonNotReached, "the last pass stopped before this step")
	}
	stopped := false
	for _, name := range readyConditions {
		if stopped || s.conditions.Get(name) == nil {
			unreached(name)
		}
		stopped = stopped || (failure != nil && failure.Condition == name)
	}
	if stopped && !s.result.Applied && s.conditions.Get(v2alpha1.ConditionSynced) != nil {
		unreached(v2alpha1.ConditionSynced)
	}
}
