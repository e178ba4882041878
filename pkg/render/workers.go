package render

import (
	"context"
	"runtime"
	"slices"
	"time"
)

// growAfter is how long jobs wait for the workers that there are before another is started. Each costs
// memory, and one is enough for thousands of ordinary renders a minute.
const growAfter = 250 * time.Millisecond

// dispatch starts the jobs that have a worker to run on. With grow, one of them may have a new worker.
// The caller holds the lock.
func (p *Pool) dispatch(grow bool) {
	for ; p.queue.pick() != nil && (grow || len(p.idle) > 0 || len(p.queue.turns) == 0); grow = false {
		t, worker := p.queue.next(), p.takeIdle()
		var ctx context.Context
		ctx, t.stop = context.WithCancelCause(p.ctx)
		p.busy.Go(func() { p.work(ctx, t, worker) })
	}
	p.relieve()
	switch backlog := p.queue.pick() != nil; {
	case backlog && p.growth == nil:
		p.awaitGrowth()
	case !backlog && p.growth != nil:
		p.growth.Stop()
		p.growth = nil
	}
}

// awaitGrowth adds a worker if the backlog lasts, and either the present ones are stuck or there is a
// processor for it beside the manager's. The caller holds the lock.
func (p *Pool) awaitGrowth() {
	finished, starting := p.finished, p.starting.Load()
	var timer *time.Timer
	timer = time.AfterFunc(growAfter, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.growth == timer {
			p.growth = nil
			// A worker that is only starting has not had its chance.
			settled := starting == 0 && p.starting.Load() == 0
			p.dispatch(settled && (p.finished == finished || len(p.queue.turns)+1 < runtime.GOMAXPROCS(0)))
		}
	})
	p.growth = timer
}

// takeIdle prefers the worker used last, so that spare ones reach their timeout. The caller holds the lock.
func (p *Pool) takeIdle() *process {
	if len(p.idle) == 0 {
		return nil
	}
	last := len(p.idle) - 1
	worker := p.idle[last]
	p.idle = slices.Delete(p.idle, last, last+1)
	worker.idle.Stop()
	return worker
}

// putIdle keeps a worker until its timeout. The caller holds the lock.
func (p *Pool) putIdle(worker *process) {
	p.idle = append(p.idle, worker)
	worker.idle = time.AfterFunc(p.options.IdleTimeout, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if i := slices.Index(p.idle, worker); i >= 0 && p.ctx.Err() == nil {
			p.idle = slices.Delete(p.idle, i, i+1)
			p.busy.Go(worker.stop)
		}
	})
}
