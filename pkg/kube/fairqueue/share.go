package fairqueue

import (
	"cmp"
	"time"

	"k8s.io/utils/third_party/forked/golang/btree"

	"github.com/templateoperator/template-operator/pkg/kube/await"
)

const (
	// slowAfter is how long a reconcile counts against the workers. One that takes longer is waiting for somebody
	// else, such as an admission webhook, so a spare worker takes its place.
	slowAfter = 500 * time.Millisecond
	// spareFactor bounds the reconciles that run at once, slow ones included, as a multiple of the workers.
	spareFactor = 5
	// assured is the number of workers that a tenant gets even while others have work of a higher priority.
	assured = 2
)

// tenant is a namespace, or an object that has none, for as long as it has work.
type tenant[T comparable] struct {
	// ready holds the items that wait for nothing but a worker.
	ready *btree.BTree[*item[T]]
	// running counts its reconciles, and overdue those of them that are on a spare worker.
	running, overdue int
	// wasSlow says that the last reconcile to end had passed slowAfter.
	wasSlow bool
	// priority is that of the first ready item.
	priority int
	// turn is when the tenant arrived or was last served, on the queue's counter.
	turn uint64
}

func itemBefore[T comparable](a, b *item[T]) bool {
	return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.turn, b.turn)) < 0
}

// tenantBefore is the order in which tenants are served.
func tenantBefore[T comparable](a, b *tenant[T]) bool {
	return cmp.Or(
		cmp.Compare(min(a.running/assured, 1), min(b.running/assured, 1)),
		cmp.Compare(b.priority, a.priority),
		cmp.Compare(a.running, b.running),
		cmp.Compare(a.turn, b.turn),
	) < 0
}

// ceiling returns the number of running reconciles, of all tenants, from which this one may start no more. The less
// a tenant holds and the better it has fared, the further it may go into the spare workers. So those that hang
// leave room for the others, in whatever order they come.
func (t *tenant[T]) ceiling(workers int) int {
	slow := t.wasSlow || t.overdue > 0
	switch {
	case t.running > 0 && slow:
		return workers
	case t.running > 0:
		return 2 * workers
	case slow || t.priority <= await.PriorityRetry:
		return (spareFactor - 1) * workers
	}
	return spareFactor * workers
}

// pick returns the tenant that may start a reconcile now, if there is one.
func (q *Queue[T]) pick() (picked *tenant[T]) {
	if len(q.running)-q.overdue >= q.workers || len(q.running) >= q.Goroutines() {
		return nil
	}
	q.line.Ascend(func(t *tenant[T]) bool {
		if len(q.running) < t.ceiling(q.workers) {
			picked = t
		}
		return picked == nil
	})
	return picked
}

// updateTenant lets edit change the tenant of an item, and keeps that tenant's place in the line right.
func (q *Queue[T]) updateTenant(it *item[T], edit func(*tenant[T])) {
	name := q.tenantOf(it.key)
	t := q.tenants[name]
	if t == nil {
		t = &tenant[T]{ready: btree.NewWithFreeList(treeDegree, itemBefore[T], q.nodes), turn: q.nextTurn()}
		q.tenants[name] = t
	}
	q.line.Delete(t)
	edit(t)
	if first, waits := t.ready.Min(); waits {
		t.priority = first.priority
		q.line.ReplaceOrInsert(t)
	} else if t.running == 0 {
		delete(q.tenants, name)
	}
}

// offer wakes a worker if there is something for it to start. That worker offers again.
func (q *Queue[T]) offer() {
	if last := len(q.idle) - 1; last >= 0 && q.pick() != nil {
		close(q.idle[last])
		q.idle = q.idle[:last]
	}
}

// markOverdue takes a reconcile that has passed slowAfter off the workers.
func (q *Queue[T]) markOverdue(it *item[T]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running[it.key] == it && !it.overdue {
		q.updateTenant(it, func(t *tenant[T]) { q.moveToSpare(it, t) })
		q.offer()
	}
}

func (q *Queue[T]) moveToSpare(it *item[T], t *tenant[T]) {
	it.overdue = true
	t.overdue++
	q.overdue++
}

func (q *Queue[T]) nextTurn() uint64 {
	q.turns++
	return q.turns
}
