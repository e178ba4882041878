package instance

import (
	"context"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"

	"github.com/templateoperator/template-operator/pkg/kube/await"
)

// trigger is why a reconcile runs.
type trigger int32

const (
	// triggerNone means that there is nothing to do.
	triggerNone trigger = iota
	// triggerStatus means that status has to follow the objects' own, and the engine need not run.
	triggerStatus

	triggerFirst
	triggerInstance
	triggerTemplate
	triggerNamespace
	triggerObject
	triggerInput
	triggerKinds
	triggerWebhook
	triggerRetry
	triggerResync
)

func (t trigger) String() string {
	return [...]string{
		triggerNone:      "nothing changed",
		triggerStatus:    "the status of its objects changed",
		triggerFirst:     "the manager has not reconciled it yet",
		triggerInstance:  "the instance changed",
		triggerTemplate:  "its Template changed",
		triggerNamespace: "a namespace changed",
		triggerObject:    "one of its objects changed",
		triggerInput:     "something that it reads or waits for changed",
		triggerKinds:     "the cluster's kinds changed",
		triggerWebhook:   "the webhook configuration changed",
		triggerRetry:     "a retry is due",
		triggerResync:    "a resync is due",
	}[t]
}

// isTimer reports whether nothing was seen to change.
func (t trigger) isTimer() bool { return t == triggerRetry || t == triggerResync }

// urgentWithin is the longest delay after which a timer keeps its priority, unless it follows a failure.
const urgentWithin = 5 * time.Second

// schedule decides when an instance is reconciled, and how fully.
type schedule struct {
	queue priorityqueue.PriorityQueue[ctrl.Request]
	// pending holds the trigger of a full reconcile that has been asked for.
	pending atomic.Int32
	// objectsChanged says that one of the instance's objects has changed, or something that only its
	// status fields read.
	objectsChanged atomic.Bool
	// objectCount is how many objects the last reconcile listed.
	objectCount atomic.Int32

	// version is the instance's resourceVersion as the last reconcile left it.
	version           string
	retryAt, resyncAt time.Time
	// running is still set at the start of a reconcile if the last one panicked.
	running bool
	// failed says that the last reconcile which did not end in a wait has failed.
	failed bool
	// gone says that teardown is over, though the cache may still show the instance.
	gone bool
}

func (st *instanceState) enqueue(cause trigger, priority int) {
	if cause.isTimer() {
		st.pending.CompareAndSwap(int32(triggerNone), int32(cause))
	} else {
		st.pending.Store(int32(cause))
	}
	st.queue.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, ctrl.Request{NamespacedName: st.key})
}

func (st *instanceState) enqueueForInput() { st.enqueue(triggerInput, await.PriorityNormal) }

// enqueueBulkForInput is for a change that concerns many instances at once.
func (st *instanceState) enqueueBulkForInput() { st.enqueue(triggerInput, await.PriorityBulk) }

// enqueueStatusRefresh leads to a full reconcile only if more than an object's status has changed.
func (st *instanceState) enqueueStatusRefresh() {
	st.objectsChanged.Store(true)
	// A refresh looks at every object, so an instance with many lets their changes gather first.
	delay := time.Duration(st.objectCount.Load()/100) * 10 * time.Millisecond
	st.queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(await.PriorityNormal), After: delay}, ctrl.Request{NamespacedName: st.key})
}

// begin says what a reconcile of this version of the instance has to do.
func (st *instanceState) begin(version string) trigger {
	if st.running {
		// Whatever the last reconcile left in memory may be half done.
		st.view, st.unwritten = nil, nil
		st.pending.Store(int32(triggerRetry))
	}
	st.running = true
	order, err := resourceversion.CompareResourceVersion(version, st.version)
	switch {
	case st.gone:
		return triggerNone
	case st.unwritten != nil:
		return triggerStatus
	case err == nil && order < 0:
		// The cache has yet to show our own last write, whose event is then still to come.
		return triggerNone
	}
	objectsChanged, pending := st.objectsChanged.Swap(false), trigger(st.pending.Swap(0))
	switch {
	case st.version == "":
		return triggerFirst
	case version != st.version:
		return triggerInstance
	case pending != triggerNone:
		return pending
	case objectsChanged && !st.view.followStatuses(st.engine.Inventory):
		return triggerObject
	case isDue(st.retryAt):
		return triggerRetry
	case isDue(st.resyncAt):
		return triggerResync
	case objectsChanged:
		return triggerStatus
	}
	return triggerNone
}

func isDue(at time.Time) bool { return !at.IsZero() && !time.Now().Before(at) }

// retryIn asks for a full reconcile after this long, unless one is due sooner. Zero asks for none.
func (sc *schedule) retryIn(delay time.Duration) {
	if at := time.Now().Add(delay); delay > 0 && (sc.retryAt.IsZero() || at.Before(sc.retryAt)) {
		sc.retryAt = at
	}
}

// requeue sets the timer for whatever is due next. Watches make the controller fast, and the resync makes
// it right: no instance is ever left without a timer.
func (st *instanceState) requeue(last trigger) ctrl.Result {
	if st.gone {
		return ctrl.Result{}
	}
	next, priority := st.resyncAt, new(await.PriorityResync)
	retryAt := st.retryAt
	if st.unwritten != nil {
		retryAt = st.writeBy
	}
	if st.unwritten != nil || (!retryAt.IsZero() && retryAt.Before(next)) {
		next, priority = retryAt, nil
		// Without a priority of its own, a retry keeps that of the last reconcile. The queue keeps the higher
		// of two, so a change before a late retry would inherit it.
		switch {
		case st.failed && st.unwritten == nil:
			priority = new(await.PriorityRetry)
		case last == triggerResync || time.Until(next) > urgentWithin:
			priority = new(await.PriorityBulk)
		}
	}
	return ctrl.Result{RequeueAfter: max(time.Until(next), 10*time.Millisecond), Priority: priority}
}

// retryError returns an internal error to controller-runtime, which logs it, counts it and backs off. A
// conflict is an everyday event, and is retried without any of that.
func (r *Reconciler) retryError(ctx context.Context, state *instanceState, err error) error {
	state.view = nil
	state.pending.CompareAndSwap(int32(triggerNone), int32(triggerRetry))
	if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && ctx.Err() == nil {
		state.failed = true
		return err
	}
	request, priority := ctrl.Request{NamespacedName: state.key}, await.PriorityNormal
	if r.backoff.NumRequeues(request) > 0 {
		// Only the first conflict is taken for a part of the first try.
		priority = await.PriorityRetry
	}
	state.queue.AddWithOpts(priorityqueue.AddOpts{After: r.backoff.When(request), Priority: &priority}, request)
	return nil
}
