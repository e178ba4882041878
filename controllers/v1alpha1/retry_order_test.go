package v1alpha1

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/templateoperator/template-operator/pkg/kube/await"
)

func TestRetriesOfFailingInstancesGoBehindFirstTries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueue(t.Name(), 1)
		defer q.items.ShutDown()
		enqueue := func(name string, priority int) {
			q.enqueue(types.NamespacedName{Namespace: "tenant", Name: name}, priority, "a change")
		}
		for _, c := range []struct {
			name string
			next next
			err  error
		}{
			{"failing", next{retry: true, failed: true}, nil},
			{"broken", next{}, errors.New("an internal error")},
			{"waiting", next{retry: true}, nil},
		} {
			// This is what controller-runtime does with a request.
			enqueue(c.name, await.PriorityNormal)
			request, _ := q.items.Get()
			result, err := q.reconciler(func(context.Context, work) (next, error) { return c.next, c.err })(t.Context(), request)
			q.items.AddWithOpts(priorityqueue.AddOpts{After: result.RequeueAfter, RateLimited: err != nil, Priority: result.Priority}, request)
			q.items.Done(request)
			time.Sleep(time.Millisecond) // The bubble's clock, so no time passes.
		}
		time.Sleep(time.Second)
		enqueue("resync", await.PriorityResync)
		enqueue("after a restart", handler.LowPriority)
		enqueue("edited Template", await.PriorityBulk)
		enqueue("new", await.PriorityNormal)

		var order []string
		for q.items.Len() > 0 {
			request, _ := q.items.Get()
			order = append(order, request.Name)
			q.items.Done(request)
		}
		assert.Equal(t, []string{"waiting", "new", "edited Template", "after a restart", "failing", "broken", "resync"}, order)
	})
}
