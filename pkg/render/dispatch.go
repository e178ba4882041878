package render

import (
	"context"
	"runtime"
	"slices"
	"time"
)

// scaleUpAfter is how long jobs wait for the existing workers before another is started. Each worker costs memory,
// and one is enough for thousands of ordinary renders a minute.
const scaleUpAfter = 250 * time.Millisecond

// dispatch starts the jobs that have a worker to run on. If scaleUp is true, it may start a new worker for one of
// them. The caller holds the lock.
func (p *Pool) dispatch(scaleUp bool) {
	for ; p.queue.pick() != nil && (scaleUp || len(p.idle) > 0 || len(p.queue.running) == 0); scaleUp = false {
		t, worker := p.queue.next(), p.takeIdle()
		var ctx context.Context
		ctx, t.stop = context.WithCancelCause(p.ctx)
		p.busy.Go(func() { p.work(ctx, t, worker) })
	}
	p.preemptIfStarved()
	switch backlog := p.queue.pick() != nil; {
	case backlog && p.scaleUpTimer == nil:
		p.scheduleScaleUp()
	case !backlog && p.scaleUpTimer != nil:
		p.scaleUpTimer.Stop()
		p.scaleUpTimer = nil
	}
}

// scheduleScaleUp adds a worker if the backlog lasts, and either the existing workers have finished nothing or
// there is a spare CPU besides the manager's. The caller holds the lock.
func (p *Pool) scheduleScaleUp() {
	finished, starting := p.finished, p.starting.Load()
	var timer *time.Timer
	timer = time.AfterFunc(scaleUpAfter, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.scaleUpTimer == timer {
			p.scaleUpTimer = nil
			// A worker that is still starting does not count as stuck.
			allStarted := starting == 0 && p.starting.Load() == 0
			p.dispatch(allStarted && (p.finished == finished || len(p.queue.running)+1 < runtime.GOMAXPROCS(0)))
		}
	})
	p.scaleUpTimer = timer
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

// putIdle keeps a worker until its timeout. The last idle one stays, since to start a worker costs far more than most
// renders do. The caller holds the lock.
func (p *Pool) putIdle(worker *process) {
	p.idle = append(p.idle, worker)
	worker.idle = time.AfterFunc(p.options.IdleTimeout, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if i := slices.Index(p.idle, worker); i >= 0 && len(p.idle) > 1 && p.ctx.Err() == nil {
			p.idle = slices.Delete(p.idle, i, i+1)
			p.busy.Go(worker.stop)
		}
	})
}
