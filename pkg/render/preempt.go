package render

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

// slowAfter is how long a render runs before it may have to make way.
const slowAfter = time.Second

var errPreempted = errors.New("the render made way for another tenant's")

// turn is a job's time on a worker.
type turn struct {
	job   *Job
	owner *tenant
	since time.Time
	stop  context.CancelCauseFunc
}

// relieve keeps several tenants from doing together what one cannot. When slow renders hold every worker
// and a tenant with quick ones has none, one of them is stopped, to run again later. The caller holds the lock.
func (p *Pool) relieve() {
	q := &p.queue
	needy := slices.IndexFunc(q.tenants, func(t *tenant) bool { return t.running == 0 && len(t.waiting) > 0 && !t.slow })
	if q.workers == 1 || len(q.turns) < q.workers || needy < 0 {
		return
	}
	if wait := slowAfter - time.Since(q.turns[len(q.turns)-1].since); wait > 0 {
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

func (p *Pool) relieveLater() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.relieve()
}

// requeue puts a preempted job first in its tenant's line, unless the pool has closed.
func (p *Pool) requeue(t *turn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return false
	}
	t.owner.waiting, t.job.waitsIn = slices.Insert(t.owner.waiting, 0, t.job), t.owner
	// Those who asked for it are no longer known, so it cannot be withdrawn.
	t.job.requesters = []string{""}
	p.queue.done(t)
	p.dispatch(true)
	return true
}
