// Package fairqueue is a controller's work queue that shares the workers between namespaces, so that neither a
// namespace with much work nor one whose reconciles hang keeps the others waiting.
package fairqueue

import (
	"cmp"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"k8s.io/utils/third_party/forked/golang/btree"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/templateoperator/template-operator/pkg/kube/await"
)

const treeDegree = 16

// Queue is a priorityqueue.PriorityQueue, with the same metrics. As there, a request that is added twice is handed
// out once, at the higher priority and the earlier time, and never to two workers at once.
type Queue[T comparable] struct {
	workers  int
	backoff  workqueue.TypedRateLimiter[T]
	tenantOf func(T) string
	metrics  metrics
	// stopped is closed by ShutDown.
	stopped chan struct{}

	mu sync.Mutex
	// idle holds a channel for each goroutine that waits for work. The last is woken first, so the spare ones keep
	// their stacks small.
	idle []chan struct{}
	// queued holds the items that are ready or delayed, and running those that have a worker. A key may be in both.
	queued, running map[T]*item[T]
	// ready counts the queued items that are not delayed, and overdue the running ones that are on a spare worker.
	ready, overdue int
	tenants        map[string]*tenant[T]
	// line holds the tenants that have ready items.
	line  *btree.BTree[*tenant[T]]
	nodes *btree.FreeList[*item[T]]
	turns uint64
}

type item[T comparable] struct {
	key      T
	priority int
	// turn is when the item became ready at its priority, on the queue's counter.
	turn uint64
	// at is when a delayed item is due, when a ready one became so, and when a running one started.
	at time.Time
	// timer makes a delayed item ready, and a running one overdue.
	timer          *time.Timer
	ready, overdue bool
}

// New returns the queue of the controller with this name, which runs this many reconciles at once, apart from slow
// ones. backoff delays the retry of a reconcile that returned an error. An object that has no namespace is a tenant
// of its own.
func New(name string, workers int, backoff workqueue.TypedRateLimiter[reconcile.Request]) *Queue[reconcile.Request] {
	q := NewUnnamed(workers, backoff, func(key reconcile.Request) string { return cmp.Or(key.Namespace, key.Name) })
	q.metrics = newMetrics(name)
	go q.reportUnfinishedWork()
	return q
}

// NewUnnamed returns a queue without metrics, for work of any type.
func NewUnnamed[T comparable](workers int, backoff workqueue.TypedRateLimiter[T], tenantOf func(T) string) *Queue[T] {
	return &Queue[T]{
		workers: workers, backoff: backoff, tenantOf: tenantOf, metrics: noMetrics, stopped: make(chan struct{}),
		queued: map[T]*item[T]{}, running: map[T]*item[T]{}, tenants: map[string]*tenant[T]{},
		line: btree.New(treeDegree, tenantBefore[T]), nodes: btree.NewFreeList[*item[T]](btree.DefaultFreeListSize),
	}
}

// Goroutines returns how many must call Get, which covers the spare workers.
func (q *Queue[T]) Goroutines() int { return spareFactor * q.workers }

// ControllerOptions has a controller work from this queue.
func (q *Queue[T]) ControllerOptions() controller.TypedOptions[T] {
	return controller.TypedOptions[T]{
		MaxConcurrentReconciles: q.Goroutines(),
		NewQueue: func(string, workqueue.TypedRateLimiter[T]) workqueue.TypedRateLimitingInterface[T] {
			return q
		},
	}
}

var _ priorityqueue.PriorityQueue[reconcile.Request] = (*Queue[reconcile.Request])(nil)

// AddWithOpts adds requests.
func (q *Queue[T]) AddWithOpts(opts priorityqueue.AddOpts, keys ...T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.ShuttingDown() {
		return
	}
	for _, key := range keys {
		delay := opts.After
		if opts.RateLimited {
			delay = await.Sooner(delay, q.backoff.When(key))
		}
		q.add(key, ptr.Deref(opts.Priority, 0), delay)
	}
	q.offer()
}

func (q *Queue[T]) add(key T, priority int, delay time.Duration) {
	it := q.queued[key]
	if it == nil {
		it = &item[T]{key: key, priority: priority}
		q.queued[key] = it
	}
	if delay > 0 {
		q.metrics.retries.Inc()
	}
	if it.ready {
		q.raise(it, priority)
		return
	}
	it.priority = max(it.priority, priority)
	switch due := time.Now().Add(delay); {
	case delay <= 0:
		q.makeReady(it)
	case it.timer == nil:
		it.at, it.timer = due, time.AfterFunc(delay, func() { q.endDelay(it) })
	case due.Before(it.at):
		it.at = due
		it.timer.Reset(delay)
	}
}

func (q *Queue[T]) endDelay(it *item[T]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !it.ready && !q.ShuttingDown() {
		q.makeReady(it)
		q.offer()
	}
}

func (q *Queue[T]) makeReady(it *item[T]) {
	if it.timer != nil {
		it.timer.Stop()
	}
	it.ready, it.at, it.turn = true, time.Now(), q.nextTurn()
	q.ready++
	q.metrics.adds.Inc()
	q.metrics.depth.Inc(it.priority)
	q.lineUp(it)
}

// raise moves a ready item to the end of a higher priority.
func (q *Queue[T]) raise(it *item[T], priority int) {
	if priority <= it.priority {
		return
	}
	q.metrics.depth.Dec(it.priority)
	q.metrics.depth.Inc(priority)
	q.updateTenant(it, func(t *tenant[T]) {
		_, waited := t.ready.Delete(it)
		it.priority, it.turn = priority, q.nextTurn()
		if waited {
			t.ready.ReplaceOrInsert(it)
		}
	})
}

// lineUp gives a ready item to its tenant. If the same key is running, Done does that.
func (q *Queue[T]) lineUp(it *item[T]) {
	if q.running[it.key] == nil {
		q.updateTenant(it, func(t *tenant[T]) { t.ready.ReplaceOrInsert(it) })
	}
}

// GetWithPriority blocks until a reconcile may start.
func (q *Queue[T]) GetWithPriority() (key T, priority int, shutDown bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for !q.ShuttingDown() {
		if t := q.pick(); t != nil {
			it, _ := t.ready.Min()
			q.start(it)
			q.offer()
			return it.key, it.priority, false
		}
		woken := make(chan struct{})
		q.idle = append(q.idle, woken)
		q.mu.Unlock()
		select {
		case <-woken:
		case <-q.stopped:
		}
		q.mu.Lock()
	}
	return key, 0, true
}

func (q *Queue[T]) start(it *item[T]) {
	q.updateTenant(it, func(t *tenant[T]) {
		// A tenant that is known to be slow goes straight to a spare worker, so that many such delay nobody.
		if t.wasSlow && t.running == 0 {
			q.moveToSpare(it, t)
		}
		t.ready.Delete(it)
		t.running++
		t.turn = q.nextTurn()
	})
	delete(q.queued, it.key)
	q.ready--
	q.running[it.key] = it
	q.metrics.depth.Dec(it.priority)
	q.metrics.latency.Observe(time.Since(it.at).Seconds())
	it.at, it.timer = time.Now(), time.AfterFunc(slowAfter, func() { q.markOverdue(it) })
}

// Done ends the reconcile of a request.
func (q *Queue[T]) Done(key T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	it := q.running[key]
	if it == nil {
		return
	}
	it.timer.Stop()
	delete(q.running, key)
	took := time.Since(it.at)
	q.metrics.workDuration.Observe(took.Seconds())
	if again := q.queued[key]; again != nil && again.ready {
		q.lineUp(again)
	}
	q.updateTenant(it, func(t *tenant[T]) {
		t.running--
		t.wasSlow = took >= slowAfter
		if it.overdue {
			t.overdue--
			q.overdue--
		}
	})
	q.offer()
}

// Len returns the number of requests that are ready.
func (q *Queue[T]) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.ready
}

// ShutDown releases the idle workers, and has the queue hand out nothing more.
func (q *Queue[T]) ShutDown() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.ShuttingDown() {
		close(q.stopped)
	}
}

// ShuttingDown reports whether ShutDown was called.
func (q *Queue[T]) ShuttingDown() bool {
	select {
	case <-q.stopped:
		return true
	default:
		return false
	}
}

// ShutDownWithDrain is ShutDown, since controller-runtime waits for its workers itself.
func (q *Queue[T]) ShutDownWithDrain() { q.ShutDown() }

// Get is GetWithPriority without the priority.
func (q *Queue[T]) Get() (key T, shutDown bool) {
	key, _, shutDown = q.GetWithPriority()
	return key, shutDown
}

// Add adds a request at normal priority.
func (q *Queue[T]) Add(key T) { q.AddWithOpts(priorityqueue.AddOpts{}, key) }

// AddAfter is Add after a delay.
func (q *Queue[T]) AddAfter(key T, delay time.Duration) {
	q.AddWithOpts(priorityqueue.AddOpts{After: delay}, key)
}

// AddRateLimited is Add after the request's back-off.
func (q *Queue[T]) AddRateLimited(key T) {
	q.AddWithOpts(priorityqueue.AddOpts{RateLimited: true}, key)
}

// Forget resets a request's back-off.
func (q *Queue[T]) Forget(key T) { q.backoff.Forget(key) }

// NumRequeues returns how often a request has backed off.
func (q *Queue[T]) NumRequeues(key T) int { return q.backoff.NumRequeues(key) }
