package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestANewHealthRuleDoesNotLetAFleetMoveAtOnce(t *testing.T) {
	for _, c := range []struct {
		why, healthy string
		// earlier says that the rule was there before the edit that is rolled out.
		earlier bool
		reason  string
	}{
		{"the rule comes with the edit", "status.up", false, v2alpha1.ReasonHalted},
		{"the rule is invalid", "status.", true, v2alpha1.ReasonHalted},
		{"they were unhealthy before", "status.up", true, v2alpha1.ReasonComplete},
	} {
		s := newSimulation(3, 1)
		s.template.Spec.GoTemplate = "before"
		require.Equal(t, v2alpha1.ReasonComplete, s.run(v2alpha1.ReasonHealthy).Reason)

		s.template.Spec.Health = []v2alpha1.HealthRule{{Kind: "Bucket", Healthy: c.healthy}}
		for i := range s.stored {
			setHealth(&s.stored[i].Status, v2alpha1.ReasonDegraded, epoch)
		}
		if c.earlier {
			require.Equal(t, v2alpha1.ReasonComplete, s.run(v2alpha1.ReasonDegraded).Reason, "a rule starts no rollout")
		}
		s.template.Spec.GoTemplate = "after"
		plan := s.run(v2alpha1.ReasonDegraded)
		assert.Equal(t, c.reason, plan.Reason, c.why)
		if c.reason == v2alpha1.ReasonHalted {
			assert.Contains(t, plan.Message, "1 of 3 instances moved", c.why)
		}
	}
}

func TestOnlyAFaultThatNoRuleFoundExcusesATurn(t *testing.T) {
	instance := &v2alpha1.TemplateInstance{}
	setHealth(&instance.Status, v2alpha1.ReasonDegraded, epoch)
	for rulesAlone, want := range map[bool]v2alpha1.InstanceRevision{true: {State: "Pending", Previous: "old"}, false: {State: "Excused"}} {
		turn := v2alpha1.InstanceRevision{State: "Pending"}
		BeginTurn(&turn, instance, "old", nil, rulesAlone)
		assert.Equal(t, want, turn)
	}
}
