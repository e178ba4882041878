package v1alpha1

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/fairqueue"
)

// The controllers' names, which label their metrics and log lines.
const (
	instanceController = "v1alpha1-templateinstance"
	fleetController    = "v1alpha1-clustertemplateinstance"
	memberController   = "v1alpha1-clustertemplateinstance-namespace"
)

// queue is one controller's. What is added before the controller starts is kept for it.
type queue struct {
	name    string
	items   *fairqueue.Queue[ctrl.Request]
	backoff workqueue.TypedRateLimiter[ctrl.Request]
	// triggers says, for each key that a change has enqueued, what the last such change was.
	triggers sync.Map
}

func newQueue(name string, workers int) *queue {
	return &queue{name: name, items: fairqueue.New(name, workers, await.NewBackoff[ctrl.Request]()), backoff: await.NewBackoff[ctrl.Request]()}
}

// enqueue asks for a reconcile because of a change, which trigger describes. A resync has no trigger.
func (q *queue) enqueue(key types.NamespacedName, priority int, trigger string) {
	q.enqueueAfter(key, priority, 0, trigger)
}

func (q *queue) enqueueAfter(key types.NamespacedName, priority int, delay time.Duration, trigger string) {
	if trigger != "" {
		q.triggers.Store(key, trigger)
	}
	q.items.AddWithOpts(priorityqueue.AddOpts{Priority: &priority, After: delay}, ctrl.Request{NamespacedName: key})
}

// enqueueEdit is for the edit of an instance, a Template or a namespace. If that meets a passing fault, it does not wait
// out the failures from before it.
func (q *queue) enqueueEdit(key types.NamespacedName, priority int, trigger string) {
	if trigger != "" {
		q.backoff.Forget(ctrl.Request{NamespacedName: key})
	}
	q.enqueue(key, priority, trigger)
}

// forInstance is the handler for the controller's own kind.
func (q *queue) forInstance() handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, instance client.Object) []ctrl.Request {
		key := client.ObjectKeyFromObject(instance)
		q.triggers.Store(key, "the instance changed")
		q.backoff.Forget(ctrl.Request{NamespacedName: key})
		return []ctrl.Request{{NamespacedName: key}}
	})
}

// next says when a reconcile is to be repeated. Its zero value means never.
type next struct {
	// retry asks for that with back-off, and retryAfter after a delay.
	retry      bool
	retryAfter time.Duration
	// failed says that the retry is for a failure and not for a wait, so it goes behind every first try.
	failed bool
	// resyncAfter asks for it at the lowest priority.
	resyncAfter time.Duration
}

// work is one item from a queue.
type work struct {
	key types.NamespacedName
	// resume asks for the same work again, once something that it waits for is ready.
	resume func()
}

// reconciler runs do for each request, and schedules the next reconcile. An internal error goes to
// controller-runtime, which logs it, counts it and backs off.
func (q *queue) reconciler(do func(context.Context, work) (next, error)) reconcile.Func {
	return func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		trigger, changed := q.triggers.LoadAndDelete(request.NamespacedName)
		// A resync that had to wait is still a resync: it stays at the lowest priority, and out of the log.
		w := work{key: request.NamespacedName, resume: func() { q.enqueue(request.NamespacedName, await.PriorityResync, "") }}
		if changed {
			log.FromContext(ctx).V(1).Info("Reconciling", "trigger", trigger)
			w.resume = func() {
				q.enqueue(request.NamespacedName, await.PriorityNormal, "something that it waits for is ready")
			}
		}
		n, err := do(ctx, w)
		// A request keeps its priority unless one is set, and a retry must not keep that of a resync.
		var priority *int
		switch {
		case n.failed:
			priority = new(await.PriorityRetry)
		case !changed:
			priority = new(await.PriorityBulk)
		}
		wait, waiting := errors.AsType[*await.Error](err)
		switch {
		case waiting:
			if changed {
				log.FromContext(ctx).V(1).Info("Waiting", "waitingFor", wait.What)
			}
			// Whatever is waited for enqueues the request, so the timer is only a backstop.
			return ctrl.Result{RequeueAfter: await.LastRetry, Priority: priority}, nil
		case err != nil && !apierrors.IsNotFound(err) && ctx.Err() == nil:
			return ctrl.Result{Priority: new(await.PriorityRetry)}, err
		case err != nil || n.retry:
			return ctrl.Result{RequeueAfter: await.Sooner(n.retryAfter, q.backoff.When(request)), Priority: priority}, nil
		}
		q.backoff.Forget(request)
		if delay := await.Sooner(n.retryAfter, n.resyncAfter); delay != n.resyncAfter {
			return ctrl.Result{RequeueAfter: delay, Priority: priority}, nil
		}
		return ctrl.Result{RequeueAfter: n.resyncAfter, Priority: new(await.PriorityResync)}, nil
	}
}
