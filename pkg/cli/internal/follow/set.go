package follow

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/status"
)

// mentionNamesake points to a set of the Template's name, whose edit may be under way while the Template's rollout is
// complete. It looks only if the Template is for sets, or is nil since it could not be read.
func (r Rollout) mentionNamesake(ctx context.Context, template *unstructured.Unstructured) {
	if template != nil {
		if by, _, _ := unstructured.NestedString(template.Object, "spec", "instantiableBy"); by != string(v2alpha1.InstantiableBySets) {
			return
		}
	}
	if _, err := r.Client.Resource(Sets).Namespace(r.Key.Namespace).Get(ctx, r.Key.Name, metav1.GetOptions{}); err == nil {
		r.Screen.Linef("To follow the set of this name, and not the Template, write tis/%s", r.Key.Name)
	}
}

// describeSet is the describer of a set, whose rollout is over when each instance has its values, and is Ready and Healthy.
func (r Rollout) describeSet(set *v2alpha1.TemplateInstanceSet) (line string, over bool, err error) {
	switch {
	case set.DeletionTimestamp != nil:
		return "", true, fmt.Errorf("there is no rollout to follow: %s is being deleted", r.owner())
	case set.Status.ObservedGeneration != set.Generation:
		return awaitingOperator(set.Generation), false, nil
	}
	state, failed := standingOf(set.Status.Conditions)
	if counts := set.Status.Instances; counts != nil {
		line = progress(counts.Updated, counts.Total, counts.Healthy, counts.Failed)
	}
	line, message := line+state.Reason, terminal.OneLine(state.Message)
	switch {
	case state.Reason == v2alpha1.ReasonHalted:
		return line, true, fmt.Errorf("the rollout of %s has halted: %s", r.owner(), message)
	case failed:
		return line, true, fmt.Errorf("the rollout of %s has failed: %s", r.owner(), message)
	case state.Reason == v2alpha1.ReasonComplete:
		return line, true, nil
	}
	return line + " (" + message + ")", false, nil
}

// standingOf picks the condition that says where a set's rollout stands, and reports whether somebody has to act.
func standingOf(conditions []metav1.Condition) (state metav1.Condition, failed bool) {
	find := func(name string) metav1.Condition { return status.Condition(conditions, name) }
	ready, healthy, rolledOut := find(v2alpha1.ConditionReady), find(v2alpha1.ConditionHealthy), find(v2alpha1.ConditionRolledOut)
	switch {
	case find(v2alpha1.ConditionSynced).Status == metav1.ConditionFalse || ready.Reason == v2alpha1.ReasonTemplateNotFound:
		// Either keeps a rollout open for good.
		return ready, true
	case rolledOut.Status == metav1.ConditionFalse:
		// An instance that fails may be waiting for the turn that mends it.
		return rolledOut, rolledOut.Reason == v2alpha1.ReasonHalted
	case ready.Status != metav1.ConditionTrue:
		return ready, ready.Status == metav1.ConditionFalse
	case healthy.Status != metav1.ConditionTrue:
		return healthy, healthy.Reason == v2alpha1.ReasonDegraded
	}
	return metav1.Condition{Reason: v2alpha1.ReasonComplete}, false
}
