package render

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

const (
	// slowAfter is how long a render runs before it may have to make way.
	slowAfter = time.Second
	// slowRemembered bounds the templates and charts that are known to be slow.
	slowRemembered = 1000
)

var errPreempted = errors.New("the render made way for another tenant's")

// turn is a job's time on a worker.
type turn struct {
	job   *Job
	owner *tenant
	// since leaves out the time that a new worker took to start.
	since time.Time
	stop  context.CancelCauseFunc
}

// relieve keeps several tenants from doing together what one cannot. When slow renders hold every worker
// and a tenant with quick ones has none, one of them is stopped, to run again later. The caller holds the lock.
func (p *Pool) relieve() {
	q := p.queue
	if q.workers == 1 || len(q.turns) < q.workers || p.starting.Load() > 0 {
		return
	}
	needy := slices.IndexFunc(q.tenants, q.deservesRelief)
	if needy < 0 {
		return
	}
	youngest := slices.MaxFunc(q.turns, func(a, b *turn) int { return a.since.Compare(b.since) })
	if wait := slowAfter - time.Since(youngest.since); wait > 0 {
		p.relief.Reset(wait)
		return
	}
	// This is never the oldest, so slow renders still come to an end.
	victim := slices.MaxFunc(q.turns, func(a, b *turn) int {
		return cmp.Or(cmp.Compare(a.owner.running, b.owner.running), a.since.Compare(b.since))
	})
	q.owed = q.tenants[needy]
	victim.stop(errPreempted)
}

// deservesRelief is false where one slow render would only take the place of another.
func (q *queue) deservesRelief(t *tenant) bool {
	if t.running > 0 || len(t.waiting) == 0 || t.slow {
		return false
	}
	_, slow := q.slow.Get(t.waiting[0].program)
	return !slow
}

// restartClock notes that a turn's new worker is ready.
func (p *Pool) restartClock(t *turn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t.since = time.Now()
	p.relieve()
}

func (p *Pool) relieveLater() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.relieve()
}

// requeue puts a preempted job first in its tenant's line, or says why it will not run again.
func (p *Pool) requeue(t *turn) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return errClosed
	}
	t.owner.waiting, t.job.waitsIn = slices.Insert(t.owner.waiting, 0, t.job), t.owner
	p.queue.done(t)
	p.dropIfUnwanted(t.job)
	p.dispatch(true)
	return nil
}
