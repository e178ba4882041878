package rollout

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

const defaultDeadline = 600

// Judge updates the standing of an instance that a rollout has moved, from the conditions that its pass
// has just concluded. It returns when time alone would change the verdict, or 0.
//
// A broken instance stays so until it is available, or one that keeps crashing would reopen the rollout
// between crashes.
func Judge(spec *v2alpha1.RolloutSpec, status *v2alpha1.TemplateInstanceStatus, now time.Time) time.Duration {
	revision := status.Revision
	if revision.Since == nil || revision.State == v2alpha1.RevisionExcused {
		return 0
	}
	if breakage(status) != "" {
		revision.State = v2alpha1.RevisionBroken
	}
	if revision.State == v2alpha1.RevisionAvailable {
		return 0
	}
	if since, well := wellSince(status); well {
		if revision.Since.After(since) {
			since = revision.Since.Time
		}
		// Stored times are cut to the second, and no instance may get less than its time.
		left := since.Add(seconds(spec.MinReadySeconds + 1)).Sub(now)
		if spec.MinReadySeconds == 0 || left <= 0 {
			revision.State = v2alpha1.RevisionAvailable
			return 0
		}
		return left
	}
	left := revision.Since.Add(seconds(cmp.Or(spec.ProgressDeadlineSeconds, defaultDeadline) + 1)).Sub(now)
	if left <= 0 {
		revision.State = v2alpha1.RevisionBroken
	}
	return max(left, 0)
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

// wellSince returns since when an instance has been both Ready and Healthy, if it is.
func wellSince(status *v2alpha1.TemplateInstanceStatus) (since time.Time, well bool) {
	for _, name := range []string{v2alpha1.ConditionReady, v2alpha1.ConditionHealthy} {
		c := meta.FindStatusCondition(status.Conditions, name)
		if c == nil || c.Status != metav1.ConditionTrue {
			return time.Time{}, false
		}
		if c.LastTransitionTime.After(since) {
			since = c.LastTransitionTime.Time
		}
	}
	return since, true
}

// breakage says how an instance is Failed or Degraded, or is empty.
func breakage(status *v2alpha1.TemplateInstanceStatus) string {
	if ready := meta.FindStatusCondition(status.Conditions, v2alpha1.ConditionReady); ready != nil && ready.Status == metav1.ConditionFalse {
		return fmt.Sprintf("is Failed (%s: %s)", ready.Reason, brief(ready.Message))
	}
	if healthy := meta.FindStatusCondition(status.Conditions, v2alpha1.ConditionHealthy); healthy != nil && healthy.Reason == v2alpha1.ReasonDegraded {
		return fmt.Sprintf("is Degraded (%s)", brief(healthy.Message))
	}
	return ""
}

// whyBroken explains an instance whose state is Broken.
func whyBroken(status *v2alpha1.TemplateInstanceStatus) string {
	if cause := breakage(status); cause != "" {
		return cause
	}
	if _, well := wellSince(status); well {
		return "is recovering, and has yet to stay Ready and Healthy for minReadySeconds"
	}
	cause := "is not Ready and Healthy after an earlier failure, or past progressDeadlineSeconds"
	if healthy := meta.FindStatusCondition(status.Conditions, v2alpha1.ConditionHealthy); healthy != nil {
		cause += " (" + brief(healthy.Message) + ")"
	}
	return cause
}

// Count sums up a Template's instances.
func Count(instances []v2alpha1.TemplateInstance, current *Revision) *v2alpha1.InstanceCounts {
	counts := &v2alpha1.InstanceCounts{}
	add := func(count *int32, holds bool) {
		if holds {
			*count++
		}
	}
	for i := range instances {
		instance := &instances[i]
		if refused(instance) {
			continue
		}
		conditions := instance.Status.Conditions
		on, _ := On(instance, current)
		counts.Total++
		add(&counts.Updated, on == current.Name)
		add(&counts.Ready, meta.IsStatusConditionTrue(conditions, v2alpha1.ConditionReady))
		add(&counts.Healthy, meta.IsStatusConditionTrue(conditions, v2alpha1.ConditionHealthy))
		add(&counts.Failed, instance.Status.Phase == v2alpha1.InstancePhaseFailed)
		add(&counts.FrozenBehind, on != current.Name && instance.Annotations[v2alpha1.FrozenAnnotation] != "")
	}
	return counts
}

// refused keeps a tenant whom the Template does not serve out of its status and its rollouts.
func refused(instance *v2alpha1.TemplateInstance) bool {
	return meta.IsStatusConditionFalse(instance.Status.Conditions, v2alpha1.ConditionTargetNamespaceAllowed)
}
