package instance

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/parameters"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// This file puts the outcome of each part of a reconcile in the conditions that report it.

// maxMatched is the CRD's limit on matchedNamespaces.
const maxMatched = 100

// unsyncedRetry is how often an object is applied while no watch would report its drift, or the end of what overrules
// its repair.
const unsyncedRetry = time.Minute

// resolve returns the engine's input, and reports on the parameters.
func (r *Reconciler) resolve(ctx context.Context, s *scope) (engine.Input, error) {
	request, err := s.state.resolver.Resolve(ctx, s.template, s.instance, s.namespace)
	if failure, ok := errors.AsType[*v2spec.Failure](err); ok && failure.Condition == v2alpha1.ConditionRendered {
		// The Template is invalid, so the parameters were not looked at.
		s.conditions.Remove(v2alpha1.ConditionParametersValid)
	}
	if reads := s.state.resolver.Sources.TakeReads(); err == nil || errors.As(err, new(*parameters.Error)) {
		if wait := r.awaitLoop(s, reads); wait != nil {
			return engine.Input{}, wait
		}
		r.describeSources(ctx, s)
	}
	if err != nil {
		return engine.Input{}, err
	}
	s.parameters, s.secrets = request.Parameters, request.Parameters.Secrets
	s.status.ResolvedParameters = s.parameters.Status
	message := "every parameter has a valid value"
	if len(s.parameters.Fallbacks) > 0 {
		message += "; defaultValue stands in for " + messages.List(s.parameters.Fallbacks, ", ")
	}
	if len(s.parameters.Warnings) > 0 {
		message += "; warning: " + messages.List(s.parameters.Warnings.Texts(), "; ")
	}
	s.setTrue(v2alpha1.ConditionParametersValid, v2alpha1.ReasonAllParametersResolved, message)

	request.ChartDigest = s.chartDigest
	input := request.Input()
	input.Instance, input.Enqueue = s.state.engine, s.state.enqueueForInput
	switch chart := input.Templates[0].Chart; {
	case s.cause == triggerResync:
		// A resync that has to wait for a render or a chart is still a resync when it goes on.
		input.Enqueue = func() { s.state.enqueue(triggerResync, await.PriorityResync) }
	case s.cause == triggerRetry && s.state.failed:
		// The retry of a failure stays behind the first tries too, also in the line for a render worker.
		input.Enqueue = func() { s.state.enqueue(triggerRetry, await.PriorityRetry) }
		input.Templates[0].Request.First = false
	case chart != nil:
		chart.Enqueue = s.enqueueWithFleet()
	}
	return input, nil
}

func (r *Reconciler) describeSources(ctx context.Context, s *scope) {
	reader := s.state.resolver.Sources
	matched := reader.Matched()
	s.status.MatchedNamespaces = matched[:min(len(matched), maxMatched)]
	if len(matched) > maxMatched && !s.cause.isTimer() {
		log.FromContext(ctx).Info("status.matchedNamespaces is cut short", "omitted", matched[maxMatched:])
	}
	polled := reader.Polled()
	if len(polled) == 0 {
		s.setTrue(v2alpha1.ConditionParameterWatchesActive, v2alpha1.ReasonWatchesActive, "every source is watched")
		return
	}
	s.conditions.Set(v2alpha1.ConditionParameterWatchesActive, metav1.ConditionFalse, v2alpha1.ReasonPolling,
		fmt.Sprintf("changes may take %s to be seen: %s", r.PollInterval, messages.List(polled, "; ")))
	s.retryIn(r.PollInterval)
	s.polls = true
}

// describeBuildError shows a new instance that its chart is on its way. Any other instance waits in
// silence, or a restart would cost each of them two status writes.
func (s *scope) describeBuildError(err error) error {
	if await.CauseOf(err) == await.Chart && s.status.ObservedGeneration <= 0 {
		return &v2spec.Failure{Condition: v2alpha1.ConditionRendered, Reason: v2alpha1.ReasonWaiting, Err: errors.New("the chart is being downloaded")}
	}
	return err
}

func (s *scope) describeBuild() {
	s.secrets = s.desired.Secrets
	message := "the template renders"
	if len(s.desired.Warnings) > 0 {
		message += "; " + messages.List(s.desired.Warnings, "; ")
	}
	s.setTrue(v2alpha1.ConditionRendered, v2alpha1.ReasonSuccess, message)
}

func (r *Reconciler) describeApply(s *scope) {
	if s.result.Started {
		s.status.ResolvedTemplateRef = &v2alpha1.ResolvedTemplateRef{Name: s.template.Name, Namespace: s.template.Namespace, Generation: s.template.Generation}
		if s.status.Revision != nil {
			s.status.Revision.Template = ""
		}
	}
	if !s.result.Applied {
		return
	}
	s.followConflictingObjects()
	r.describeSync(s)
	if s.result.Err != nil {
		return
	}
	message := "every object is applied"
	if dropped, _ := s.desired.Dropped(); len(dropped) > 0 {
		message += "; " + s.list(dropped, "; ")
	}
	s.setTrue(v2alpha1.ConditionApplied, v2alpha1.ReasonSuccess, message)
	if s.result.BlockedPrune != nil {
		return
	}
	s.status.InputsDigest = r.inputsDigest(s)
	if s.status.FirstAppliedAt == nil {
		s.status.FirstAppliedAt = &metav1.Time{Time: time.Now().Truncate(time.Second)}
	}
	if s.template.Spec.SyncMode() == v2alpha1.SyncModeOff {
		r.freeze(s)
	}
}

func (r *Reconciler) describeSync(s *scope) {
	var fights, unsynced []string
	for _, o := range s.objects() {
		if o.Unsynced != "" {
			unsynced = append(unsynced, fmt.Sprintf("%s: %s", o.ID, o.Unsynced))
			s.retryIn(unsyncedRetry)
		}
		if o.Fight != nil {
			fights = append(fights, fmt.Sprintf("%s: %s", o.ID, o.Fight))
			s.retryIn(o.Fight.Next())
		}
	}
	mode, enforcement := s.template.Spec.SyncMode(), r.Webhooks.Condition()
	switch {
	case s.result.BlockedPrune != nil:
		s.setNotSynced(v2alpha1.ReasonPruneBlocked, s.blockedPruneMessage())
	case mode == v2alpha1.SyncModeOff:
		s.conditions.Remove(v2alpha1.ConditionSynced)
	case s.held && len(unsynced) > 0:
		s.setNotSynced(v2alpha1.ReasonRolloutPending, "waiting for its turn in the Template's rollout; "+s.list(unsynced, "; "))
	case s.held && s.earlierVersion != "":
		s.setNotSynced(v2alpha1.ReasonRolloutPending,
			"waiting for its turn in the rollout of its version (see the Template's status.versions); until then it is kept in line with its own generation")
	case s.held:
		s.setNotSynced(v2alpha1.ReasonRolloutPending,
			"waiting for its turn in the Template's rollout (see the Template's RolledOut condition); until then it is kept in line with its own generation")
	case len(unsynced) > 0:
		s.setNotSynced(v2alpha1.ReasonDriftNotRepaired, s.list(unsynced, "; "))
	case len(fights) > 0:
		s.setNotSynced(v2alpha1.ReasonFieldConflict,
			s.list(fights, "; ")+"; repairs are being slowed down: stop that writer, or add the field to the Template's sync.ignoreFields")
	case mode == v2alpha1.SyncModeRevert:
		s.setTrue(v2alpha1.ConditionSynced, v2alpha1.ReasonSyncActive, "changes are applied and drift is repaired")
	case enforcement.Status == metav1.ConditionTrue:
		s.setTrue(v2alpha1.ConditionSynced, v2alpha1.ReasonSyncActive, "changes are applied, and other people's edits are refused")
	default:
		s.setNotSynced(enforcement.Reason, enforcement.Message)
	}
}

func (s *scope) blockedPruneMessage() string {
	blocked := s.result.BlockedPrune
	names := make([]string, len(blocked.Objects))
	for i, id := range blocked.Objects {
		names[i] = id.String()
	}
	_, target := s.editable()
	return fmt.Sprintf("the change would delete %d of %s, more than the Template's prune.maxPercent of %d, so nothing is deleted: %s; "+
		"to approve, run: kubectl annotate --overwrite -n %s %s %s=%s",
		len(names), messages.Count(blocked.Base, "object"), *s.template.Spec.Prune.MaxPercent, s.list(names, ", "),
		s.instance.Namespace, target, v2alpha1.ApprovePruneAnnotation, blocked.Digest)
}
