package render

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

const (
	// slowAfter is how long a render runs before it may be preempted.
	slowAfter = time.Second
	// maxSlowTemplates bounds the number of templates and charts that are remembered as slow.
	maxSlowTemplates = 1000
)

var errPreempted = errors.New("the render made way for another tenant's")

// runningJob is a job that has been given a worker.
type runningJob struct {
	job   *Job
	owner *tenant
	// since is when the render began. It excludes the time that a new worker took to start.
	since time.Time
	stop  context.CancelCauseFunc
}

// preemptIfStarved keeps several tenants together from occupying every worker. When slow renders hold all workers
// and a tenant with quick renders has none, one slow render is stopped and queued again. The caller holds the
// lock.
func (p *Pool) preemptIfStarved() {
	q := p.queue
	if q.workers == 1 || len(q.running) < q.workers || p.starting.Load() > 0 {
		return
	}
	starved := slices.IndexFunc(q.tenants, q.isStarved)
	if starved < 0 {
		return
	}
	youngest := slices.MaxFunc(q.running, func(a, b *runningJob) int { return a.since.Compare(b.since) })
	if wait := slowAfter - time.Since(youngest.since); wait > 0 {
		p.preemptTimer.Reset(wait)
		return
	}
	// The victim is never the oldest render, so slow renders still finish.
	victim := slices.MaxFunc(q.running, func(a, b *runningJob) int {
		return cmp.Or(cmp.Compare(a.owner.running, b.owner.running), a.since.Compare(b.since))
	})
	q.preemptedFor = q.tenants[starved]
	victim.stop(errPreempted)
}

// isStarved reports whether a tenant has no worker and its next render is expected to be quick. Preempting one
// slow render for another would gain nothing.
func (q *queue) isStarved(t *tenant) bool {
	if t.running > 0 || len(t.waiting) == 0 || t.slow {
		return false
	}
	_, slow := q.slow.Get(t.waiting[0].templateHash)
	return !slow
}

// restartClock starts timing a job once its new worker is ready.
func (p *Pool) restartClock(t *runningJob) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t.since = time.Now()
	p.preemptIfStarved()
}

func (p *Pool) onPreemptTimer() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.preemptIfStarved()
}

// requeue puts a preempted job first in its tenant's queue. It fails if the pool is closed.
func (p *Pool) requeue(t *runningJob) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return errClosed
	}
	t.owner.waiting, t.job.queuedIn = slices.Insert(t.owner.waiting, 0, t.job), t.owner
	p.queue.done(t)
	p.dropIfUnwanted(t.job)
	p.dispatch(true)
	return nil
}
