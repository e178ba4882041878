package template

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status"
)

// transition is a change of a Template's state that gets an Event.
type transition struct {
	warning         bool
	reason, message string
}

// recordTransitions logs a change of status and records its Events. Call it only once the status is written.
// That write fails unless the server still had before, so no restart or retry reports a transition twice.
func (r *Reconciler) recordTransitions(ctx context.Context, template *v2alpha1.Template, before *v2alpha1.TemplateStatus) {
	status.LogChanges(ctx, before.Conditions, template.Status.Conditions)
	if rollout.PushedAgain(before.Chart, template.Status.Chart) && spec.ChartSource(template).Digest == "" {
		r.Events.Warning(ctx, template, "ChartChanged", describeNewBytes(template, before.Chart))
	}
	for _, t := range transitions(before, &template.Status) {
		if t.warning {
			r.Events.Warning(ctx, template, t.reason, t.message)
		} else {
			r.Events.Normal(ctx, template, t.reason, t.message)
		}
	}
}

func describeNewBytes(template *v2alpha1.Template, before *v2alpha1.ChartStatus) string {
	effect := "every instance that follows changes applies it at once; set spec.rollout to stage such changes"
	if rollout.Staged(template) {
		effect = "it is another revision, which instances move to in turn"
	}
	chart := template.Status.Chart
	return fmt.Sprintf("chart %s %s was pushed again, and has the digest %s in place of %s; %s; %s.repository.digest pins one",
		chart.Source, chart.Version, chart.Digest, before.Digest, effect, spec.ChartPath)
}

func transitions(before, after *v2alpha1.TemplateStatus) []transition {
	var found []transition
	valid := status.Condition(after.Conditions, v2alpha1.ConditionValid)
	if valid.Status == metav1.ConditionFalse && (before.Phase != after.Phase || status.Condition(before.Conditions, v2alpha1.ConditionValid).Reason != valid.Reason) {
		found = append(found, transition{warning: true, reason: valid.Reason, message: valid.Message})
	}
	switch rolledOut := status.Condition(after.Conditions, v2alpha1.ConditionRolledOut); {
	case rolledOut.Reason == v2alpha1.ReasonHalted && status.Condition(before.Conditions, v2alpha1.ConditionRolledOut).Reason != v2alpha1.ReasonHalted:
		found = append(found, transition{warning: true, reason: rolledOut.Reason, message: rolledOut.Message})
	case rolledOut.Reason == v2alpha1.ReasonComplete && rolloutUnderWay(before):
		found = append(found, transition{reason: rolledOut.Reason, message: rolledOut.Message})
	}
	for _, version := range after.Versions {
		halted := func(v v2alpha1.VersionStatus) bool {
			return v.Version == version.Version && v.Reason == v2alpha1.ReasonHalted
		}
		if halted(version) && !slices.ContainsFunc(before.Versions, halted) {
			found = append(found, transition{warning: true, reason: "VersionHalted", message: fmt.Sprintf("version %q: %s", version.Version, version.Message)})
		}
	}
	return found
}

// rolloutUnderWay reports whether a status shows a rollout that has work left.
func rolloutUnderWay(s *v2alpha1.TemplateStatus) bool {
	switch status.Condition(s.Conditions, v2alpha1.ConditionRolledOut).Reason {
	case v2alpha1.ReasonProgressing, v2alpha1.ReasonHalted:
		return true
	case v2alpha1.ReasonPaused:
		// An invalid spec.rollout reads Paused even if no instance has to move.
		return status.Condition(s.Conditions, v2alpha1.ConditionValid).Reason != v2alpha1.ReasonSpecInvalid
	}
	return false
}
