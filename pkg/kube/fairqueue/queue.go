// Package fairqueue is a controller's work queue that shares the workers between namespaces, so that neither a
// namespace with much work nor one whose reconciles hang keeps the others waiting.
package fairqueue

import (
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
type Queue struct {
	workers int
	backoff workqueue.TypedRateLimiter[reconcile.Request]
	metrics metrics
	// stopped is closed by ShutDown.
	stopped chan struct{}

	mu sync.Mutex
	// startable is what idle workers wait on.
	startable sync.Cond
	// queued holds the items that are ready or delayed, and running those that have a worker. A key may be in both.
	queued, running map[reconcile.Request]*item
	// ready counts the queued items that are not delayed, and overdue the running ones that have passed slowAfter.
	ready, overdue int
	tenants        map[string]*tenant
	// line holds the tenants that have ready items.
	line  *btree.BTree[*tenant]
	nodes *btree.FreeList[*item]
	turns uint64
}

type item struct {
	key      reconcile.Request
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
// ones. backoff delays the retry of a reconcile that returned an error.
func New(name string, workers int, backoff workqueue.TypedRateLimiter[reconcile.Request]) *Queue {
	q := &Queue{
		workers: workers, backoff: backoff, metrics: newMetrics(name), stopped: make(chan struct{}),
		queued: map[reconcile.Request]*item{}, running: map[reconcile.Request]*item{}, tenants: map[string]*tenant{},
		line: btree.New(treeDegree, tenantBefore), nodes: btree.NewFreeList[*item](btree.DefaultFreeListSize),
	}
	q.startable.L = &q.mu
	go q.reportUnfinishedWork()
	return q
}

// ControllerOptions has a controller work from this queue, with enough goroutines for the spare workers.
func (q *Queue) ControllerOptions() controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: spareFactor * q.workers,
		NewQueue: func(string, workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
			return q
		},
	}
}

var _ priorityqueue.PriorityQueue[reconcile.Request] = (*Queue)(nil)

// AddWithOpts adds requests.
func (q *Queue) AddWithOpts(opts priorityqueue.AddOpts, keys ...reconcile.Request) {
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

func (q *Queue) add(key reconcile.Request, priority int, delay time.Duration) {
	it := q.queued[key]
	if it == nil {
		it = &item{key: key, priority: priority}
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

func (q *Queue) endDelay(it *item) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !it.ready && !q.ShuttingDown() {
		q.makeReady(it)
		q.offer()
	}
}

func (q *Queue) makeReady(it *item) {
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
func (q *Queue) raise(it *item, priority int) {
	if priority <= it.priority {
		return
	}
	q.metrics.depth.Dec(it.priority)
	q.metrics.depth.Inc(priority)
	q.updateTenant(it, func(t *tenant) {
		_, waited := t.ready.Delete(it)
		it.priority, it.turn = priority, q.nextTurn()
		if waited {
			t.ready.ReplaceOrInsert(it)
		}
	})
}

// lineUp gives a ready item to its tenant. If the same key is running, Done does that.
func (q *Queue) lineUp(it *item) {
	if q.running[it.key] == nil {
		q.updateTenant(it, func(t *tenant) { t.ready.ReplaceOrInsert(it) })
	}
}

// GetWithPriority blocks until a reconcile may start.
func (q *Queue) GetWithPriority() (key reconcile.Request, priority int, shutDown bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for !q.ShuttingDown() {
		if t := q.pick(); t != nil {
			it, _ := t.ready.Min()
			q.start(it)
			q.offer()
			return it.key, it.priority, false
		}
		q.startable.Wait()
	}
	return reconcile.Request{}, 0, true
}

func (q *Queue) start(it *item) {
	q.updateTenant(it, func(t *tenant) {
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
func (q *Queue) Done(key reconcile.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	it := q.running[key]
	if it == nil {
		return
	}
	it.timer.Stop()
	delete(q.running, key)
	q.metrics.workDuration.Observe(time.Since(it.at).Seconds())
	if again := q.queued[key]; again != nil && again.ready {
		q.lineUp(again)
	}
	q.updateTenant(it, func(t *tenant) {
		t.running--
		t.wasSlow = it.overdue
		if it.overdue {
			t.overdue--
			q.overdue--
		}
	})
	q.offer()
}

// Len returns the number of requests that are ready.
func (q *Queue) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.ready
}

// ShutDown releases the idle workers, and has the queue hand out nothing more.
func (q *Queue) ShutDown() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.ShuttingDown() {
		close(q.stopped)
	}
	q.startable.Broadcast()
}

// ShuttingDown reports whether ShutDown was called.
func (q *Queue) ShuttingDown() bool {
	select {
	case <-q.stopped:
		return true
	default:
		return false
	}
}

// ShutDownWithDrain is ShutDown, since controller-runtime waits for its workers itself.
func (q *Queue) ShutDownWithDrain() { q.ShutDown() }

// Get is GetWithPriority without the priority.
func (q *Queue) Get() (key reconcile.Request, shutDown bool) {
	key, _, shutDown = q.GetWithPriority()
	return key, shutDown
}

// Add adds a request at normal priority.
func (q *Queue) Add(key reconcile.Request) { q.AddWithOpts(priorityqueue.AddOpts{}, key) }

// AddAfter is Add after a delay.
func (q *Queue) AddAfter(key reconcile.Request, delay time.Duration) {
	q.AddWithOpts(priorityqueue.AddOpts{After: delay}, key)
}

// AddRateLimited is Add after the request's back-off.
func (q *Queue) AddRateLimited(key reconcile.Request) {
	q.AddWithOpts(priorityqueue.AddOpts{RateLimited: true}, key)
}

// Forget resets a request's back-off.
func (q *Queue) Forget(key reconcile.Request) { q.backoff.Forget(key) }

// NumRequeues returns how often a request has backed off.
func (q *Queue) NumRequeues(key reconcile.Request) int { return q.backoff.NumRequeues(key) }
