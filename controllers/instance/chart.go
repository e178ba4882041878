package instance

import (
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/rollout"
)

// revisionsChanged accepts a Template whose instances have other revisions to reach although its spec is the same.
var revisionsChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	before, _ := e.ObjectOld.(*v2alpha1.Template)
	after, _ := e.ObjectNew.(*v2alpha1.Template)
	return before != nil && after != nil && (rollout.ChartChanged(before, after) || rollout.PinsChanged(before, after))
}}

// waitWithoutChart turns the error of a build into errIdle, for an instance that has applied its revision and cannot
// get that revision's chart any more. If it failed instead, so would all that are held, and a rollout lets failed
// instances move at once, outside its budget. One with an edit of its own to apply does fail.
func (r *Reconciler) waitWithoutChart(s *scope, err error) error {
	failure, ok := errors.AsType[*engine.Failure](err)
	if !ok || failure.Reason != engine.ChartUnavailable || s.chartDigest == "" {
		return err
	}
	// An instance may find other bytes before its Template's controller does, and is then about to be held.
	aboutToBeHeld := errors.As(failure, new(*charts.MismatchError)) && s.template.Spec.Helm.Chart.Repository.Digest == "" && s.earlierVersion == ""
	if (!s.held && !aboutToBeHeld) || s.status.InputsDigest != r.inputsDigest(s) {
		return err
	}
	if rendered := s.conditions.Get(v2alpha1.ConditionRendered); rendered != nil && (lacksChart(rendered.Reason) || rendered.Reason == v2alpha1.ReasonNotReached) {
		// The repository was down before the instance was held, or an edit that failed has been taken back.
		for _, step := range []string{v2alpha1.ConditionRendered, v2alpha1.ConditionApplied} {
			s.setTrue(step, v2alpha1.ReasonSuccess, "as of the last complete apply")
		}
	}
	s.setNotSynced(v2alpha1.ReasonRolloutPending, "waiting for its turn in the Template's rollout; the chart of its own revision cannot be had, "+
		"so nothing is applied or repaired until then: "+failure.Error())
	s.retryIn(failure.RetryAfter)
	return errIdle
}

// lacksChart reports whether a reason of the condition Rendered says that the chart could not be had.
func lacksChart(reason string) bool {
	return reason == v2alpha1.ReasonRepositoryUnreachable || reason == v2alpha1.ReasonChartDigestMismatch
}
