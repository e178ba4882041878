package render

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// smallResult is the weight up to which a result is decoded without a share of the memory budget.
	smallResult = 8 * mebibyte
	// claimTimeout is how long a share is kept for a requester that was enqueued and has not come back.
	// It leaves time to render again, since the result may have left the cache.
	claimTimeout = time.Minute
)

// Reserve sets aside memory for decoding results, until release is called. It never blocks. If the memory
// is not free, release is nil, and enqueue is called once the requester can call Reserve again and get it.
// The requester keeps its place in line until then, or until Withdraw.
func (p *Pool) Reserve(requester string, enqueue func(), results ...*Result) (release func()) {
	var weight int64
	for _, result := range results {
		weight += result.weight
	}
	if weight <= smallResult {
		return func() {}
	}
	return p.budget.reserve(requester, weight, enqueue)
}

// memoryBudget bounds the memory that large results take together once they are decoded. A worker's limit
// bounds only one render, and decoded objects can take forty times the memory of their text.
//
// A reconcile must not block, so a goroutine waits on the semaphore in its place.
type memoryBudget struct {
	// ctx ends every wait when the pool closes.
	ctx       context.Context
	size      int64
	semaphore *semaphore.Weighted

	mu      sync.Mutex
	waiters map[string]*waiter
}

// waiter is a requester that has asked for a share, and has not collected it yet.
type waiter struct {
	weight  int64
	enqueue func()
	// granted is true once the semaphore has given the share.
	granted bool
	// cancel ends the waiter's goroutine.
	cancel context.CancelFunc
}

func newMemoryBudget(ctx context.Context, size int64) *memoryBudget {
	return &memoryBudget{ctx: ctx, size: size, semaphore: semaphore.NewWeighted(size), waiters: map[string]*waiter{}}
}

func (b *memoryBudget) reserve(requester string, weight int64, enqueue func()) (release func()) {
	// A result that is larger than the whole budget is decoded alone.
	weight = min(weight, b.size)
	b.mu.Lock()
	defer b.mu.Unlock()
	switch w := b.waiters[requester]; {
	case w == nil:
	case w.weight < weight:
		// The result has grown, so the requester needs a new share.
		b.remove(requester)
	case !w.granted:
		w.enqueue = enqueue
		return nil
	default:
		delete(b.waiters, requester)
		w.cancel()
		return b.releaseFunc(w.weight)
	}
	if b.semaphore.TryAcquire(weight) {
		return b.releaseFunc(weight)
	}
	ctx, cancel := context.WithCancel(b.ctx)
	w := &waiter{weight: weight, enqueue: enqueue, cancel: cancel}
	b.waiters[requester] = w
	go b.wait(ctx, requester, w)
	return nil
}

func (b *memoryBudget) releaseFunc(weight int64) func() {
	return sync.OnceFunc(func() { b.semaphore.Release(weight) })
}

// wait acquires a waiter's share, enqueues the waiter, and takes the share back if it is not collected in time.
func (b *memoryBudget) wait(ctx context.Context, requester string, w *waiter) {
	if b.semaphore.Acquire(ctx, w.weight) != nil {
		return
	}
	b.mu.Lock()
	if b.waiters[requester] != w {
		// The waiter was removed just as its turn came.
		b.mu.Unlock()
		b.semaphore.Release(w.weight)
		return
	}
	w.granted = true
	enqueue := w.enqueue
	b.mu.Unlock()
	enqueue()

	select {
	case <-ctx.Done():
	case <-time.After(claimTimeout):
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.waiters[requester] == w {
			b.remove(requester)
		}
	}
}

// withdraw ends a requester's wait. A share that it has already collected is not affected.
func (b *memoryBudget) withdraw(requester string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.remove(requester)
}

// remove drops a waiter, and frees its share if it was granted one. The caller holds the lock.
func (b *memoryBudget) remove(requester string) {
	w := b.waiters[requester]
	if w == nil {
		return
	}
	delete(b.waiters, requester)
	w.cancel()
	if w.granted {
		b.semaphore.Release(w.weight)
	}
}
