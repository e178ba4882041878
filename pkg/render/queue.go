package render

import (
	"slices"
	"sort"
	"time"

	"k8s.io/utils/lru"
)

// queue shares workers between tenants by the time that they use, so a tenant with slow templates
// waits behind one with many quick ones.
type queue struct {
	workers int
	// turns holds the running jobs.
	turns []*turn
	// tenants holds those with work, in order of arrival.
	tenants []*tenant
	byName  map[string]*tenant
	// clock is the usage of the tenant served last. Newcomers start there, so they starve nobody.
	clock time.Duration
	// owed is the tenant for which a render was preempted, until it has its turn.
	owed *tenant
	// slow holds the programs whose last render was.
	slow *lru.Cache
}

type tenant struct {
	name    string
	waiting []*Job
	running int
	usage   time.Duration
	// slow says that its last render was.
	slow bool
}

func newQueue(workers int) *queue {
	return &queue{workers: workers, byName: map[string]*tenant{}, slow: lru.New(slowRemembered)}
}

func (q *queue) push(name string, job *Job) {
	t := q.byName[name]
	if t == nil {
		t = &tenant{name: name, usage: q.clock}
		q.byName[name] = t
		q.tenants = append(q.tenants, t)
	}
	at := len(t.waiting)
	if job.first {
		at = sort.Search(at, func(i int) bool { return !t.waiting[i].first })
	}
	t.waiting, job.waitsIn = slices.Insert(t.waiting, at, job), t
}

// remove takes out a job that has not started.
func (q *queue) remove(job *Job) {
	t := job.waitsIn
	t.waiting, job.waitsIn = slices.DeleteFunc(t.waiting, func(other *Job) bool { return other == job }), nil
	q.dropIfIdle(t)
}

// pick returns the tenant whose job may start next, if there is one.
func (q *queue) pick() *tenant {
	if len(q.turns) >= q.workers {
		return nil
	}
	if q.owed != nil && len(q.owed.waiting) > 0 {
		return q.owed
	}
	var best *tenant
	for _, t := range q.tenants {
		if len(t.waiting) == 0 || t.running >= max(1, q.workers-1) {
			continue
		}
		if best == nil || t.running < best.running || t.running == best.running && t.usage < best.usage {
			best = t
		}
	}
	return best
}

// next takes the job of the tenant that pick returns.
func (q *queue) next() *turn {
	best := q.pick()
	t := &turn{job: best.waiting[0], owner: best, since: time.Now()}
	best.waiting[0], best.waiting, t.job.waitsIn = nil, best.waiting[1:], nil
	best.running++
	q.turns, q.owed = append(q.turns, t), nil
	q.clock = max(q.clock, best.usage)
	return t
}

func (q *queue) done(t *turn) {
	q.turns = slices.DeleteFunc(q.turns, func(other *turn) bool { return other == t })
	took := time.Since(t.since)
	t.owner.running--
	t.owner.usage += took
	if t.owner.slow = took >= slowAfter; t.owner.slow {
		q.slow.Add(t.job.program, nil)
	} else {
		q.slow.Remove(t.job.program)
	}
	q.dropIfIdle(t.owner)
}

func (q *queue) dropIfIdle(t *tenant) {
	if t.running == 0 && len(t.waiting) == 0 {
		delete(q.byName, t.name)
		q.tenants = slices.DeleteFunc(q.tenants, func(other *tenant) bool { return other == t })
	}
}

// drain takes every job that has not started.
func (q *queue) drain() []*Job {
	var jobs []*Job
	for _, t := range q.tenants {
		jobs, t.waiting = append(jobs, t.waiting...), nil
	}
	return jobs
}
