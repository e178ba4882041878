package rollout

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status"
)

// This file tells the failures that a revision has caused from those that an instance would have had anyway.

// Trial is the outcome of trying a failed instance, as it is now, on its previous revision.
type Trial int

const (
	// NotTried means that no trial could show anything, as when a hook has failed or an object is degraded.
	NotTried Trial = iota
	// TrialRunning means that the outcome is not known yet.
	TrialRunning
	// PreviousWorks means that the failure comes with the new revision.
	PreviousWorks
	// PreviousFails means that the instance would have failed without it.
	PreviousFails
)

// Evidence is what a reconcile has learnt about the cause of a failure.
type Evidence struct {
	// Inputs is a digest of what the instance gives to its Template. It is empty if that did not resolve.
	Inputs string
	Trial  Trial
}

// InputsSeparator may follow the digest in Evidence.Inputs, with a second one of what the revision reads of the
// namespace. Another revision may read other parts, so only the first is compared between revisions.
const InputsSeparator = "."

// untriedInputs stands for the digest of an edit that no revision has applied, and so equals none.
const untriedInputs = "untried"

// Previous returns the name of the revision that a moved instance is compared with, or "". The first release stored
// none, and then the last complete revision stands in.
func Previous(on *v2alpha1.InstanceRevision, rollouts *v2alpha1.RolloutStatus) string {
	switch {
	case on.Previous != "":
		return on.Previous
	case on.Since == nil || on.State == v2alpha1.RevisionExcused || rollouts == nil || rollouts.CompleteRevision == on.Name:
		return ""
	}
	return rollouts.CompleteRevision
}

// BeginTurn completes a turn with what the instance, which is on the revision named from, will be compared with.
// rulesAlone says that nothing but a health rule finds fault with its objects.
func BeginTurn(turn *v2alpha1.InstanceRevision, instance *v2alpha1.TemplateInstance, from string, rollouts *v2alpha1.RolloutStatus, rulesAlone bool) {
	_, healthy := healthySince(&instance.Status)
	switch last := instance.Status.Revision; {
	case healthy:
		// The plan may have excused it from a cache that did not show its recovery yet.
		turn.State, turn.Previous = v2alpha1.RevisionPending, from
		if instance.Status.ObservedGeneration != instance.Generation {
			turn.Inputs = untriedInputs
		}
	case turn.State == v2alpha1.RevisionExcused:
	case leftUnavailable(last, rollouts):
		// Failing on one bad revision is no excuse for failing on the next.
		turn.Previous = Previous(last, rollouts)
		turn.Inputs, _, _ = strings.Cut(last.Inputs, InputsSeparator)
	case waitsOnlyForTemplate(&instance.Status):
		turn.Previous = from
	case rulesAlone && meta.IsStatusConditionTrue(instance.Status.Conditions, v2alpha1.ConditionReady):
		// The rule may be wrong, or be written for the new revision.
		turn.Previous = from
	default:
		// It has failed since the plan was made.
		turn.State = v2alpha1.RevisionExcused
	}
}

// waitsOnlyForTemplate reports whether an instance lacks a source that its Template names, or the version that it asks
// for, and none of its objects has failed. That can hold for a whole fleet at once, which would move outside the budget
// if it were an excuse.
func waitsOnlyForTemplate(s *v2alpha1.TemplateInstanceStatus) bool {
	reason := func(condition string) string { return status.Condition(s.Conditions, condition).Reason }
	// An instance that is not Ready is Progressing at best.
	if s.Revision == nil || reason(v2alpha1.ConditionHealthy) != v2alpha1.ReasonProgressing {
		return false
	}
	return s.Revision.TemplateSourceFailed || reason(v2alpha1.ConditionReady) == v2alpha1.ReasonVersionNotFound ||
		(reason(v2alpha1.ConditionParametersValid) == v2alpha1.ReasonWaiting && reason(v2alpha1.ConditionSynced) == v2alpha1.ReasonRolloutPending)
}

// leftUnavailable reports whether a rollout since the last complete one has left an instance unavailable. An edit may
// come back to a revision that an earlier rollout stopped on.
func leftUnavailable(on *v2alpha1.InstanceRevision, rollouts *v2alpha1.RolloutStatus) bool {
	return on != nil && (rollouts == nil || on.Rollout > rollouts.CompleteNumber) &&
		(on.State == v2alpha1.RevisionPending || on.State == v2alpha1.RevisionBroken)
}

// Judge is UpdateState, but excuses an instance whose failure is not its revision's doing.
func Judge(spec *v2alpha1.RolloutSpec, s *v2alpha1.TemplateInstanceStatus, evidence Evidence, now time.Time) time.Duration {
	on := s.Revision
	before, edited := on.State, !strings.HasPrefix(evidence.Inputs, on.Inputs)
	if before == v2alpha1.RevisionExcused {
		if on.Previous == "" {
			return 0
		}
		on.State = v2alpha1.RevisionPending
	}
	next := UpdateState(spec, s, now)
	if _, healthy := healthySince(s); on.Previous != "" && (healthy || !edited) {
		on.Inputs = evidence.Inputs
	}
	switch {
	case on.State == v2alpha1.RevisionAvailable || evidence.Trial == PreviousWorks:
	case before == v2alpha1.RevisionExcused:
		on.State = before
	case on.State != v2alpha1.RevisionBroken:
	case on.TemplateSourceFailed:
		// The revision cannot be tried, on this instance or the next, until the source is back.
	case evidence.Trial == TrialRunning:
		on.State = before
	case before == v2alpha1.RevisionBroken && edited:
		// The revision broke it first, and a mistake that follows does not clear the revision.
	case evidence.Trial == PreviousFails || edited || on.Previous == on.Name:
		on.State = v2alpha1.RevisionExcused
	}
	return next
}
