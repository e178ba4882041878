package rollout

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status"
)

const defaultDeadlineSeconds = 600

// UpdateState updates status.revision.state of an instance that a rollout has moved, from the conditions that its
// reconcile has just set. It returns how soon the state may change with time alone, or 0.
//
// A broken instance stays broken until it is available. Otherwise one that keeps crashing would let the rollout
// continue between crashes.
func UpdateState(spec *v2alpha1.RolloutSpec, instance *v2alpha1.TemplateInstanceStatus, now time.Time) time.Duration {
	revision := instance.Revision
	if revision.Since == nil || revision.State == v2alpha1.RevisionExcused {
		return 0
	}
	if failureCause(instance) != "" {
		revision.State = v2alpha1.RevisionBroken
	}
	if revision.State == v2alpha1.RevisionAvailable {
		return 0
	}
	if since, healthy := healthySince(instance); healthy {
		if revision.Since.After(since) {
			since = revision.Since.Time
		}
		// Stored times are rounded down to the second, so one more second makes sure that the whole time has passed.
		left := since.Add(seconds(spec.MinReadySeconds + 1)).Sub(now)
		if spec.MinReadySeconds == 0 || left <= 0 {
			revision.State = v2alpha1.RevisionAvailable
			return 0
		}
		return left
	}
	left := revision.Since.Add(seconds(cmp.Or(spec.ProgressDeadlineSeconds, defaultDeadlineSeconds) + 1)).Sub(now)
	if left <= 0 {
		revision.State = v2alpha1.RevisionBroken
	}
	return max(left, 0)
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

// healthySince returns since when an instance has been both Ready and Healthy, if it is.
func healthySince(instance *v2alpha1.TemplateInstanceStatus) (since time.Time, healthy bool) {
	for _, name := range []string{v2alpha1.ConditionReady, v2alpha1.ConditionHealthy} {
		c := status.Condition(instance.Conditions, name)
		if c.Status != metav1.ConditionTrue {
			return time.Time{}, false
		}
		if c.LastTransitionTime.After(since) {
			since = c.LastTransitionTime.Time
		}
	}
	return since, true
}

// failureCause says how an instance is Failed or Degraded, or is empty.
func failureCause(instance *v2alpha1.TemplateInstanceStatus) string {
	if ready := status.Condition(instance.Conditions, v2alpha1.ConditionReady); ready.Status == metav1.ConditionFalse {
		return fmt.Sprintf("is Failed (%s: %s)", ready.Reason, shorten(ready.Message))
	}
	if healthy := status.Condition(instance.Conditions, v2alpha1.ConditionHealthy); healthy.Reason == v2alpha1.ReasonDegraded {
		return fmt.Sprintf("is Degraded (%s)", shorten(healthy.Message))
	}
	return ""
}

// whyBroken explains an instance whose state is Broken.
func whyBroken(instance *v2alpha1.TemplateInstanceStatus) string {
	if cause := failureCause(instance); cause != "" {
		return cause
	}
	if _, healthy := healthySince(instance); healthy {
		return "is recovering, and has yet to stay Ready and Healthy for minReadySeconds"
	}
	cause := "is not Ready and Healthy after an earlier failure, or past progressDeadlineSeconds"
	if healthy := status.Condition(instance.Conditions, v2alpha1.ConditionHealthy); healthy.Type != "" {
		cause += " (" + shorten(healthy.Message) + ")"
	}
	return cause
}
