package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestJudge(t *testing.T) {
	const failed = "Failed"
	for _, c := range []struct {
		why              string
		from             v2alpha1.RevisionState
		previous, inputs string
		health           string
		evidence         Evidence
		want             v2alpha1.RevisionState
	}{
		{"both revisions fail", "Available", "old", "a", failed, Evidence{"", PreviousFails}, "Excused"},
		{"only the new one refuses an edit", "Available", "old", "a", failed, Evidence{"b", PreviousWorks}, "Broken"},
		{"the trial is not over", "Pending", "old", "a", failed, Evidence{"a", TrialRunning}, "Pending"},
		{"it degrades untouched", "Available", "old", "a", "Degraded", Evidence{Inputs: "a"}, "Broken"},
		{"it degrades on its first reconcile", "Pending", "old", "", "Degraded", Evidence{Inputs: "a"}, "Broken"},
		{"it degrades after an edit", "Available", "old", "a", "Degraded", Evidence{Inputs: "b"}, "Excused"},
		{"it overruns the deadline after an edit", "Pending", "old", "a", "Progressing", Evidence{Inputs: "b"}, "Excused"},
		{"a rollback does not mend it", "Pending", "new", "a", "Degraded", Evidence{Inputs: "a"}, "Excused"},
		{"an edit lifts no halt", "Broken", "old", "a", "Degraded", Evidence{Inputs: "b"}, "Broken"},
		{"nor does a mistake", "Broken", "old", "a", failed, Evidence{"", PreviousFails}, "Broken"},
		{"the first release blamed the revision", "Broken", "", "", failed, Evidence{"", PreviousFails}, "Excused"},
		{"it is mended", "Excused", "old", "a", "Healthy", Evidence{Inputs: "b"}, "Available"},
		{"it is mending, past the deadline", "Excused", "old", "a", "Progressing", Evidence{Inputs: "a"}, "Excused"},
		{"mending shows the revision's fault", "Excused", "old", "a", failed, Evidence{"a", PreviousWorks}, "Broken"},
		{"it was unhealthy before its turn", "Excused", "", "", "Healthy", Evidence{Inputs: "a"}, "Excused"},
	} {
		status := &v2alpha1.TemplateInstanceStatus{Revision: &v2alpha1.InstanceRevision{
			Name: "new", Since: &metav1.Time{Time: epoch}, State: c.from, Previous: c.previous, Inputs: c.inputs,
		}}
		setHealth(status, c.health, epoch)
		if c.health == failed {
			meta.SetStatusCondition(&status.Conditions, metav1.Condition{Type: "Ready", Status: metav1.ConditionFalse})
		}
		Judge(&v2alpha1.RolloutSpec{}, status, c.evidence, epoch.Add(time.Hour))
		assert.Equal(t, c.want, status.Revision.State, c.why)
	}
}

func TestAnEditThatProvesHealthyIsNoExcuseLater(t *testing.T) {
	status := &v2alpha1.TemplateInstanceStatus{Revision: &v2alpha1.InstanceRevision{
		Name: "new", Since: &metav1.Time{Time: epoch}, State: "Available", Previous: "old", Inputs: "a",
	}}
	for _, health := range []string{"Progressing", "Healthy", "Degraded"} {
		setHealth(status, health, epoch)
		Judge(&v2alpha1.RolloutSpec{}, status, Evidence{Inputs: "b"}, epoch)
	}
	assert.Equal(t, v2alpha1.RevisionBroken, status.Revision.State)
}

func TestBeginTurn(t *testing.T) {
	type revision = v2alpha1.InstanceRevision
	since, rollouts := &metav1.Time{Time: epoch}, &v2alpha1.RolloutStatus{Number: 3, CompleteNumber: 1, CompleteRevision: "complete"}
	for _, c := range []struct {
		why, health string
		generation  int64
		on, want    revision
	}{
		{"it works", "Healthy", 0, revision{Rollout: 2, State: "Pending", Previous: "older"}, revision{State: "Pending", Previous: "old"}},
		{"an edit comes with the turn", "Healthy", 1, revision{}, revision{State: "Pending", Previous: "old", Inputs: untriedInputs}},
		{"it has failed since the plan", "Degraded", 0, revision{Rollout: 1, State: "Available"}, revision{State: "Excused"}},
		{
			"the last rollout broke it", "Degraded", 0,
			revision{Rollout: 2, State: "Broken", Previous: "older", Inputs: "a"}, revision{State: "Pending", Previous: "older", Inputs: "a"},
		},
		{"under the first release", "Degraded", 0, revision{Rollout: 2, State: "Broken", Since: since}, revision{State: "Pending", Previous: "complete"}},
	} {
		instance := &v2alpha1.TemplateInstance{}
		instance.Generation, instance.Status.Revision = c.generation, &c.on
		setHealth(&instance.Status, c.health, epoch)
		turn := revision{State: "Pending"}
		BeginTurn(&turn, instance, "old", rollouts, false)
		assert.Equal(t, c.want, turn, c.why)
	}
}

func TestAnExcuseEndsIfTheInstanceHasRecoveredByItsTurn(t *testing.T) {
	for health, want := range map[string]v2alpha1.InstanceRevision{"Healthy": {State: "Pending", Previous: "old"}, "Progressing": {State: "Excused"}} {
		instance, turn := &v2alpha1.TemplateInstance{}, v2alpha1.InstanceRevision{State: "Excused"}
		setHealth(&instance.Status, health, epoch)
		BeginTurn(&turn, instance, "old", nil, false)
		assert.Equal(t, want, turn, health)
	}
}

func TestARevisionThatReadsMoreOfTheNamespaceIsNoEditOfTheInstance(t *testing.T) {
	instance := &v2alpha1.TemplateInstance{}
	instance.Status.Revision = &v2alpha1.InstanceRevision{Name: "bad", State: v2alpha1.RevisionBroken, Previous: "old", Inputs: "own.one"}
	setHealth(&instance.Status, "Degraded", epoch)
	turn := &v2alpha1.InstanceRevision{Name: "worse", Since: &metav1.Time{Time: epoch}, State: v2alpha1.RevisionPending}
	BeginTurn(turn, instance, "bad", nil, false)
	instance.Status.Revision = turn
	Judge(&v2alpha1.RolloutSpec{}, &instance.Status, Evidence{Inputs: "own.two"}, epoch.Add(time.Hour))
	assert.Equal(t, v2alpha1.RevisionBroken, turn.State)
	assert.Equal(t, "own.two", turn.Inputs)
}
