package instance

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// atRest returns the state of an instance whose last reconcile left it at version 10.
func atRest() *instanceState {
	state := &instanceState{engine: &engine.Instance{}}
	state.version, state.resyncAt = "10", time.Now().Add(time.Hour)
	return state
}

func TestWhatAReconcileHasToDo(t *testing.T) {
	past := time.Now().Add(-time.Second)
	for _, c := range []struct {
		why     string
		version string
		arrange func(*instanceState)
		want    trigger
	}{
		{"the event of our own write needs nothing", "10", func(*instanceState) {}, triggerNone},
		{"a new state has never been reconciled", "10", func(s *instanceState) { s.version = "" }, triggerFirst},
		{"somebody else wrote the instance", "11", func(*instanceState) {}, triggerInstance},
		{"a watch asked", "10", func(s *instanceState) { s.pending.Store(int32(triggerTemplate)) }, triggerTemplate},
		{"a stale cache would undo our own write", "9", func(s *instanceState) { s.resyncAt = past }, triggerNone},
		{"without a view, any change of an object may be drift", "10", func(s *instanceState) { s.objectsChanged.Store(true) }, triggerObject},
		{"a retry is due", "10", func(s *instanceState) { s.retryAt = past }, triggerRetry},
		{"a resync makes up for a lost event, though nothing is known to have changed", "10", func(s *instanceState) { s.resyncAt = past }, triggerResync},
		{"a status that waits for its fields is written first", "11", func(s *instanceState) { s.unwritten = &scope{} }, triggerStatus},
		{"a torn-down instance is left alone", "11", func(s *instanceState) { s.gone = true }, triggerNone},
	} {
		state := atRest()
		c.arrange(state)
		assert.Equal(t, c.want, state.begin(c.version), c.why)
	}
}

func TestAReconcileThatPanickedIsRepeatedInFull(t *testing.T) {
	state := atRest()
	state.pending.Store(int32(triggerTemplate))
	require.Equal(t, triggerTemplate, state.begin("10"))
	state.view, state.unwritten = &view{}, &scope{}

	// A panic skips the end of Reconcile, and controller-runtime then enqueues the request again.
	assert.Equal(t, triggerRetry, state.begin("10"))
	assert.Nil(t, state.view)
	assert.Nil(t, state.unwritten)
}

func TestEveryInstanceHasATimerAndOnlyAnEarlyRetryKeepsItsPriority(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, c := range []struct {
			retry time.Duration
			want  ctrl.Result
		}{
			{0, ctrl.Result{RequeueAfter: time.Hour, Priority: new(await.PriorityResync)}},
			{time.Second, ctrl.Result{RequeueAfter: time.Second}},
			{time.Minute, ctrl.Result{RequeueAfter: time.Minute, Priority: new(await.PriorityBulk)}},
			{2 * time.Hour, ctrl.Result{RequeueAfter: time.Hour, Priority: new(await.PriorityResync)}},
		} {
			state := atRest()
			state.retryIn(c.retry)
			assert.Equal(t, c.want, state.requeue(triggerInstance), "with a retry in %s", c.retry)
		}
		failedInResync := atRest()
		failedInResync.retryIn(time.Second)
		assert.Equal(t, new(await.PriorityBulk), failedInResync.requeue(triggerResync).Priority)
	})
}

func TestWhichFailuresAreNew(t *testing.T) {
	stored := []metav1.Condition{{Type: "Applied", Status: metav1.ConditionFalse, Reason: "ApplyFailed", Message: "refused"}}
	for _, c := range []struct {
		why                        string
		condition, reason, message string
		edited                     bool
		want                       bool
	}{
		{"the same failure again", "Applied", "ApplyFailed", "refused", true, false},
		{"a restart finds it in status", "Applied", "ApplyFailed", "refused", true, false},
		{"a retry that the server words differently", "Applied", "ApplyFailed", "refused from port 4711", false, false},
		{"an edit fails in another way", "Applied", "ApplyFailed", "too long", true, true},
		{"a retry fails for another reason", "Applied", "OwnershipConflict", "refused", false, true},
		{"another step fails", "Rendered", "ApplyFailed", "refused", false, true},
		{"a wait is no failure", "Applied", "Waiting", "a hook", true, false},
	} {
		failure := &v2spec.Failure{Condition: c.condition, Reason: c.reason, Err: errors.New(c.message)}
		assert.Equal(t, c.want, isNewFailure(failure, stored, c.edited), c.why)
	}
}
