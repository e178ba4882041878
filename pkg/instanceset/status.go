package instanceset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

const (
	// maxFailures is the CRD's limit on status.failures.
	maxFailures       = 5
	maxFailureMessage = 400
)

// Status returns how the set stands. stored is its last status, whose transition times are kept.
func (p *Plan) Status(members Members, stored *v2alpha1.TemplateInstanceSetStatus) *v2alpha1.TemplateInstanceSetStatus {
	s, next := p.Set, stored.DeepCopy()
	next.ObservedGeneration = s.Generation
	conditions := status.Conditions{List: &next.Conditions, Generation: s.Generation}
	set := func(name string, c metav1.Condition) { conditions.Set(name, c.Status, c.Reason, c.Message) }
	sum := summarise(members)
	if s.Invalid == nil && s.DeletionTimestamp == nil {
		next.Instances, next.Failures, next.PruneBase = &sum.counts, sum.failures[:min(len(sum.failures), maxFailures)], int32(p.pruneBase)
		p.describeRollout(next, conditions)
		set(v2alpha1.ConditionHealthy, sum.healthy())
	} else {
		next.Instances, next.Failures = nil, nil
		conditions.Remove(v2alpha1.ConditionRolledOut)
		conditions.Set(v2alpha1.ConditionHealthy, metav1.ConditionUnknown, v2alpha1.ReasonNotReached, "the Ready condition says why the instances are not followed")
	}
	if p.Blocked == nil {
		conditions.Remove(v2alpha1.ConditionSynced)
	} else {
		conditions.Set(v2alpha1.ConditionSynced, metav1.ConditionFalse, p.Blocked.Reason, p.Blocked.Message)
	}
	set(v2alpha1.ConditionReady, p.ready(sum))
	return next
}

func (p *Plan) describeRollout(next *v2alpha1.TemplateInstanceSetStatus, conditions status.Conditions) {
	next.Revisions = nil
	if p.Rollout == nil {
		conditions.Remove(v2alpha1.ConditionRolledOut)
		next.Rollout = rollout.Ended(next.Rollout)
		return
	}
	next.Rollout = new(p.Rollout.Status)
	for _, name := range sets.List(p.Rollout.Needed) {
		if kept := p.Set.revisions[name]; kept != nil {
			next.Revisions = append(next.Revisions, kept.SetRevision)
		}
	}
	conditions.Set(v2alpha1.ConditionRolledOut, p.Rollout.RolledOut(), p.Rollout.Reason, p.Rollout.Message)
}

// ready is False if somebody has to act, and Unknown while the operator is still at work or the rollout is paused.
func (p *Plan) ready(sum summary) metav1.Condition {
	s, rolloutReason := p.Set, ""
	if p.Rollout != nil {
		rolloutReason = p.Rollout.Reason
	}
	switch {
	case s.Invalid != nil && s.DeletionTimestamp == nil:
		return isFalse(spec.Reason(s.Invalid, v2alpha1.ReasonSpecInvalid), strings.ReplaceAll(s.Invalid.Error(), "\n", "; "))
	case p.Blocked != nil:
		return isFalse(p.Blocked.Reason, p.Blocked.Message)
	case s.Template == nil && s.DeletionTimestamp == nil:
		return isFalse(v2alpha1.ReasonTemplateNotFound, fmt.Sprintf("Template %s does not exist; create it, or correct spec.templateRef", s.TemplateKey()))
	case len(sum.failures) > 0:
		first, names := sum.failures[0], make([]string, len(sum.failures))
		for i, failure := range sum.failures {
			names[i] = failure.Namespace
		}
		return isFalse(first.Reason, fmt.Sprintf("failed in %s; in %s: %s", describeNamespaces(names), first.Namespace, first.Message))
	case rolloutReason == v2alpha1.ReasonHalted:
		return isFalse(rolloutReason, p.Rollout.Message)
	case rolloutReason == v2alpha1.ReasonPaused && sum.counts.Updated < sum.counts.Total:
		return metav1.Condition{Status: metav1.ConditionUnknown, Reason: rolloutReason, Message: p.Rollout.Message}
	case len(sum.pending) > 0:
		return metav1.Condition{Status: metav1.ConditionUnknown, Reason: v2alpha1.ReasonProgressing, Message: "waiting for " + describeNamespaces(sum.pending)}
	case s.DeletionTimestamp != nil:
		return metav1.Condition{Status: metav1.ConditionUnknown, Reason: v2alpha1.ReasonProgressing, Message: "the set is being deleted"}
	case sum.counts.Total == 0:
		return metav1.Condition{Status: metav1.ConditionTrue, Reason: v2alpha1.ReasonReconciled, Message: "no namespace matches spec.namespaceSelector"}
	}
	return metav1.Condition{Status: metav1.ConditionTrue, Reason: v2alpha1.ReasonReconciled, Message: "every selected namespace has its instance, and each is Ready"}
}

func isFalse(reason, message string) metav1.Condition {
	return metav1.Condition{Status: metav1.ConditionFalse, Reason: reason, Message: message}
}

// summary sorts the members by their state.
type summary struct {
	counts   v2alpha1.SetCounts
	failures []v2alpha1.SetFailure
	// pending holds the namespaces whose instance has yet to be written, to become Ready or to be removed.
	pending []string
	// unhealthy holds namespaces by the reason of their instance's Healthy condition.
	unhealthy map[string][]string
}

func summarise(members Members) summary {
	sum := summary{unhealthy: map[string][]string{}}
	for name, m := range members {
		var conditions []metav1.Condition
		if m.Selected && m.isKept() {
			conditions = m.seenStatus().Conditions
		}
		ready := meta.IsStatusConditionTrue(conditions, v2alpha1.ConditionReady)
		if reason, message := m.failure(); reason != "" {
			sum.failures = append(sum.failures, v2alpha1.SetFailure{Namespace: name, Reason: reason, Message: messages.Cut(message, maxFailureMessage)})
		} else if !ready || !m.updated {
			sum.pending = append(sum.pending, name)
		}
		if !m.Selected {
			continue
		}
		sum.counts.Total++
		if m.updated {
			sum.counts.Updated++
		}
		if ready {
			sum.counts.Ready++
		}
		switch healthy := status.Condition(conditions, v2alpha1.ConditionHealthy); healthy.Status {
		case metav1.ConditionTrue:
			sum.counts.Healthy++
		case metav1.ConditionFalse:
			sum.unhealthy[healthy.Reason] = append(sum.unhealthy[healthy.Reason], name)
		default:
			sum.unhealthy[v2alpha1.ReasonProgressing] = append(sum.unhealthy[v2alpha1.ReasonProgressing], name)
		}
	}
	slices.SortFunc(sum.failures, func(a, b v2alpha1.SetFailure) int { return cmp.Compare(a.Namespace, b.Namespace) })
	sum.counts.Failed = int32(len(sum.failures))
	return sum
}

// failure returns no reason for a member that has not failed.
func (m *Member) failure() (reason, message string) {
	switch {
	case m.Conflict != nil:
		return v2alpha1.ReasonOwnershipConflict, m.Conflict.Error()
	case m.WriteErr != nil && !m.Selected:
		return v2alpha1.ReasonDisposalFailed, m.WriteErr.Error()
	case m.WriteErr != nil:
		return v2alpha1.ReasonApplyFailed, m.WriteErr.Error()
	case m.Instance == nil || !m.Selected:
		return "", ""
	case m.Instance.DeletionTimestamp != nil:
		if others := slices.DeleteFunc(slices.Clone(m.Instance.Finalizers), isOurs); len(others) > 0 {
			return v2alpha1.ReasonDeletionBlocked, fmt.Sprintf("TemplateInstance %s/%s is being deleted, and is made again once these finalizers are removed: %s",
				m.Instance.Namespace, m.Instance.Name, messages.List(others, ", "))
		}
	case m.Mark == nil || m.outdated:
		// The values that it is about to get may be the mend.
		return "", ""
	}
	if ready := status.Condition(m.seenStatus().Conditions, v2alpha1.ConditionReady); ready.Status == metav1.ConditionFalse {
		return ready.Reason, ready.Message
	}
	return "", ""
}

// isOurs does not go by the prefix, which a tenant can give a finalizer too.
func isOurs(finalizer string) bool {
	return finalizer == v2alpha1.InstanceFinalizer || finalizer == inventory.Finalizer
}

// healthy takes the reason of the instances that are worst off.
func (sum summary) healthy() metav1.Condition {
	for _, reason := range []string{v2alpha1.ReasonDegraded, v2alpha1.ReasonMissing, v2alpha1.ReasonProgressing} {
		if names := sum.unhealthy[reason]; len(names) > 0 {
			return isFalse(reason, fmt.Sprintf("the instance is %s in %s", reason, describeNamespaces(names)))
		}
	}
	return metav1.Condition{Status: metav1.ConditionTrue, Reason: v2alpha1.ReasonHealthy, Message: "every instance is Healthy"}
}

func describeNamespaces(names []string) string {
	slices.Sort(names)
	return fmt.Sprintf("%s (%s)", messages.Count(len(names), "namespace"), messages.List(names, ", "))
}
