package instance

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status"
	"github.com/templateoperator/template-operator/pkg/status/mask"
)

// stepConditions are in the order of the steps that set them.
var stepConditions = []string{
	v2alpha1.ConditionTemplateResolved,
	v2alpha1.ConditionTargetNamespaceAllowed,
	v2alpha1.ConditionParametersValid,
	v2alpha1.ConditionRendered,
	v2alpha1.ConditionApplied,
}

// report ends a pass: one status write if anything changed, one Event if anything happened, and the
// time of the next pass if no watch will bring it.
func (r *Reconciler) report(ctx context.Context, p *pass, outcome error) ctrl.Result {
	var failed *failure
	if outcome == nil || errors.Is(outcome, errIdle) || errors.As(outcome, &failed) {
		if failed != nil {
			failed.message = mask.Apply(failed.message, p.secrets)
		}
		p.conclude(failed)
		outcome = r.publish(ctx, p)
	}
	p.count()
	r.announce(ctx, p, failed)

	switch {
	case errors.Is(outcome, errGone):
		p.view, p.gone = nil, true
		r.release(p.memory)
	case await.Pending(outcome):
		// Whatever we wait for wakes us; the timer is only a backstop.
		p.view = nil
		p.comeBackIn(await.LastRetry)
	case outcome != nil:
		p.retryAfter(ctx, outcome)
	case failed != nil && failed.retry:
		p.comeBackIn(p.backOff())
	default:
		p.failures = 0
	}
	r.noteBlocked(p, failed)
	p.size.Store(p.status.RenderedCount)
	p.version, p.retryAt = p.instance.ResourceVersion, time.Time{}
	if p.again > 0 {
		p.retryAt = time.Now().Add(p.again)
	}
	return p.result()
}

// retryAfter deals with an error that is the operator's own.
func (p *pass) retryAfter(ctx context.Context, err error) {
	if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "The pass could not be completed; will retry")
	}
	p.view = nil
	p.comeBackIn(p.backOff())
}

// conclude completes the conditions, and derives Ready and the phase from them.
func (p *pass) conclude(failed *failure) {
	p.status.ObservedGeneration = p.conditions.Generation
	if failed != nil {
		status := metav1.ConditionFalse
		if failed.waiting() {
			status = metav1.ConditionUnknown
		}
		p.conditions.Set(failed.condition, status, failed.reason, failed.message)
	}
	p.markUnreached(failed)

	ready := metav1.Condition{Status: metav1.ConditionTrue, Reason: v2alpha1.ReasonReconciled, Message: "every object is applied"}
	for _, name := range append([]string{v2alpha1.ConditionDeleting}, stepConditions...) {
		c := p.conditions.Get(name)
		if c != nil && c.Status != metav1.ConditionTrue && (ready.Status == metav1.ConditionTrue || ready.Reason == v2alpha1.ReasonNotReached) {
			ready = *c
		}
	}
	if synced := p.conditions.Get(v2alpha1.ConditionSynced); ready.Reason == v2alpha1.ReasonNotReached && synced != nil {
		ready.Reason, ready.Message = synced.Reason, synced.Message
	}
	p.conditions.Set(v2alpha1.ConditionReady, ready.Status, ready.Reason, ready.Message)
	p.status.Phase = map[metav1.ConditionStatus]v2alpha1.TemplateInstancePhase{
		metav1.ConditionTrue: v2alpha1.InstancePhaseReady, metav1.ConditionFalse: v2alpha1.InstancePhaseFailed,
	}[ready.Status]

	for i := range p.status.Conditions {
		p.status.Conditions[i].ObservedGeneration = p.conditions.Generation
	}
}

// markUnreached replaces what the steps after a failure said last time, which may no longer be true.
func (p *pass) markUnreached(failed *failure) {
	stopped := false
	unreached := func(name string) {
		p.conditions.Set(name, metav1.ConditionUnknown, v2alpha1.ReasonNotReached, "the last pass stopped before this step")
	}
	for _, name := range stepConditions {
		if stopped || p.conditions.Get(name) == nil {
			unreached(name)
		}
		stopped = stopped || (failed != nil && failed.condition == name)
	}
	if stopped && !p.applied && p.conditions.Get(v2alpha1.ConditionSynced) != nil {
		unreached(v2alpha1.ConditionSynced)
	}
}

// writeStatus replaces the status if it differs.
func (r *Reconciler) writeStatus(ctx context.Context, p *pass, next *v2alpha1.TemplateInstanceStatus) error {
	if equality.Semantic.DeepEqual(&p.instance.Status, next) {
		return nil
	}
	answer := p.metadata()
	if err := r.Client.Status().Patch(ctx, answer, status.Patch(p.instance.UID, object.Encode(next))); err != nil {
		return err
	}
	if answer.Generation != p.instance.Generation || !maps.Equal(answer.Labels, p.instance.Labels) ||
		!maps.Equal(answer.Annotations, p.instance.Annotations) || !slices.Equal(answer.Finalizers, p.instance.Finalizers) {
		// The rest of this pass keeps to the spec that it began with, and the edit gets the next.
		p.wake()
	}
	p.instance.Status = *next.DeepCopy()
	p.takeMetadata(answer)
	return nil
}
