package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func instanceWithUID(uid types.UID) *v2alpha1.TemplateInstance {
	return &v2alpha1.TemplateInstance{ObjectMeta: metav1.ObjectMeta{UID: uid}}
}

func TestInstanceThatStartsDuringAHaltIsEnqueuedWhenItLifts(t *testing.T) {
	gate, template, enqueued := &Gate{}, &v2alpha1.Template{}, false
	status := v2alpha1.RolloutStatus{Revision: "new", CompleteRevision: "old"}
	gate.Publish(template, Plans{"": {Status: status, Reason: v2alpha1.ReasonHalted}})
	assert.Equal(t, "old", gate.Start(template, instanceWithUID("newcomer"), func() { enqueued = true }))
	assert.False(t, enqueued)

	gate.Publish(template, Plans{"": {
		Status: status, Reason: v2alpha1.ReasonProgressing, turns: map[types.UID]v2alpha1.RevisionState{"newcomer": v2alpha1.RevisionPending},
	}})
	assert.True(t, enqueued)
}

// The Template's controller may call Drop for a generation without a rollout after instances have seen the next one.
func TestDropEnqueuesTheInstancesThatWait(t *testing.T) {
	gate, template := &Gate{}, &v2alpha1.Template{}
	var enqueued []string
	assert.Nil(t, gate.Turn(template, instanceWithUID("held"), func() { enqueued = append(enqueued, "held") }))
	assert.Empty(t, gate.Start(template, instanceWithUID("new"), func() { enqueued = append(enqueued, "new") }))

	gate.Drop(types.NamespacedName{})
	assert.ElementsMatch(t, []string{"held", "new"}, enqueued)
	gate.Drop(types.NamespacedName{})
	assert.Len(t, enqueued, 2, "each is enqueued once")
}
