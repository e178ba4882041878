package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestInstanceThatStartsDuringAHaltIsWokenWhenItLifts(t *testing.T) {
	gate, template, woken := &Gate{}, &v2alpha1.Template{}, false
	status := v2alpha1.RolloutStatus{Revision: "new", CompleteRevision: "old"}
	gate.Publish(template, &Plan{Status: status, Reason: v2alpha1.ReasonHalted})
	assert.Equal(t, "old", gate.Start(template, "newcomer", func() { woken = true }))
	assert.False(t, woken)

	gate.Publish(template, &Plan{
		Status: status, Reason: v2alpha1.ReasonProgressing, turns: map[types.UID]v2alpha1.RevisionState{"newcomer": v2alpha1.RevisionPending},
	})
	assert.True(t, woken)
}
