package template

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestWhichChangesOfStatusGetAnEvent(t *testing.T) {
	// An empty rollout reason stands for a Template without spec.rollout.
	state := func(phase v2alpha1.TemplatePhase, validReason, rolloutReason string) *v2alpha1.TemplateStatus {
		template := &v2alpha1.Template{}
		setPhase(template, phase, validReason, "")
		if rolloutReason != "" {
			conditionsOf(template).Set(v2alpha1.ConditionRolledOut, metav1.ConditionFalse, rolloutReason, "")
		}
		return &template.Status
	}
	valid := func(rolloutReason string) *v2alpha1.TemplateStatus {
		return state("Valid", "ValidationSucceeded", rolloutReason)
	}
	for _, c := range []struct {
		reason        string
		before, after *v2alpha1.TemplateStatus
		want          []string
	}{
		{"a new Template is valid", &v2alpha1.TemplateStatus{}, valid("Complete"), nil},
		{"a new Template is invalid", &v2alpha1.TemplateStatus{}, state("Invalid", "SpecInvalid", ""), []string{"SpecInvalid"}},
		{"it stays invalid", state("Invalid", "SpecInvalid", ""), state("Invalid", "SpecInvalid", ""), nil},
		{"it is invalid for another reason", state("Invalid", "SpecInvalid", ""), state("Invalid", "NotTrusted", ""), []string{"NotTrusted"}},
		{"its chart arrives and does not render", state("Error", "ValidationFailed", ""), state("Invalid", "ValidationFailed", ""), []string{"ValidationFailed"}},
		{"it is corrected", state("Invalid", "SpecInvalid", ""), valid(""), nil},
		{"a rollout starts", valid("Complete"), valid("Progressing"), nil},
		{"it halts", valid("Progressing"), valid("Halted"), []string{"Halted"}},
		{"it stays halted", valid("Halted"), valid("Halted"), nil},
		{"it completes", valid("Progressing"), valid("Complete"), []string{"Complete"}},
		{"it completes while it is paused", valid("Paused"), valid("Complete"), []string{"Complete"}},
		{"an edit has no instance to move", valid("Complete"), valid("Complete"), nil},
		{"an invalid spec.rollout is corrected", state("Invalid", "SpecInvalid", "Paused"), valid("Complete"), nil},
		{"spec.rollout is removed", valid("Progressing"), valid(""), nil},
	} {
		var reasons []string
		for _, found := range transitions(c.before, c.after) {
			reasons = append(reasons, found.reason)
		}
		assert.Equal(t, c.want, reasons, c.reason)
	}
}
