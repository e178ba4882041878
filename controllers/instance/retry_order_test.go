package instance

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

func TestRetriesOfFailingInstancesGoBehindFirstTries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newIdleController(t)
		c.backoff, c.ResyncInterval = await.NewBackoff[ctrl.Request](), time.Hour
		add := func(name string, result ctrl.Result) {
			c.states.queue.AddWithOpts(priorityqueue.AddOpts{After: result.RequeueAfter, Priority: result.Priority},
				ctrl.Request{NamespacedName: types.NamespacedName{Name: name}})
		}
		for name, reason := range map[string]string{"failing": v2alpha1.ReasonApplyFailed, "waiting": v2alpha1.ReasonWaiting} {
			s := c.scope(name)
			c.scheduleNext(s, &v2spec.Failure{Reason: reason, Retry: true}, true)
			// The event of the status write comes before the retry, and sets the timer again.
			add(name, s.state.requeue(triggerNone))
		}
		conflict := apierrors.NewConflict(schema.GroupResource{}, "", errors.New("changed"))
		conflicting := c.scope("conflicting").state
		c.backoff.When(ctrl.Request{NamespacedName: conflicting.key})
		assert.NoError(t, c.retryError(t.Context(), conflicting, conflict))
		time.Sleep(time.Second) // The bubble's clock, so no time passes.

		add("resync", ctrl.Result{Priority: new(await.PriorityResync)})
		add("after a restart", ctrl.Result{Priority: new(handler.LowPriority)})
		add("edited Template", ctrl.Result{Priority: new(await.PriorityBulk)})
		add("new", ctrl.Result{})
		assert.Equal(t, []string{"waiting", "new", "edited Template", "after a restart", "failing", "conflicting", "resync"}, c.drain())
	})
}
