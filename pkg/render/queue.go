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
	// running holds the jobs that have a worker.
	running []*runningJob
	// tenants holds those with work, in order of arrival.
	tenants []*tenant
	byName  map[string]*tenant
	// clock is the usage of the tenant that was served last. A new tenant starts with that usage, so that it
	// cannot starve the others.
	clock time.Duration
	// preemptedFor is the tenant for which a render was preempted. It gets the next free worker.
	preemptedFor *tenant
	// slow holds the hashes of the templates and charts whose last render was slow.
	slow *lru.Cache
}

type tenant struct {
	name    string
	waiting []*Job
	running int
	usage   time.Duration
	// slow is true if the tenant's last render was slow.
	slow bool
}

func newQueue(workers int) *queue {
	return &queue{workers: workers, byName: map[string]*tenant{}, slow: lru.New(maxSlowTemplates)}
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
	t.waiting, job.queuedIn = slices.Insert(t.waiting, at, job), t
}

// remove takes out a job that has not started.
func (q *queue) remove(job *Job) {
	t := job.queuedIn
	t.waiting, job.queuedIn = slices.DeleteFunc(t.waiting, func(other *Job) bool { return other == job }), nil
	q.dropIfIdle(t)
}

// pick returns the tenant whose job may start next, if there is one.
func (q *queue) pick() *tenant {
	if len(q.running) >= q.workers {
		return nil
	}
	if q.preemptedFor != nil && len(q.preemptedFor.waiting) > 0 {
		return q.preemptedFor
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
func (q *queue) next() *runningJob {
	best := q.pick()
	t := &runningJob{job: best.waiting[0], owner: best, since: time.Now()}
	best.waiting[0], best.waiting, t.job.queuedIn = nil, best.waiting[1:], nil
	best.running++
	q.running, q.preemptedFor = append(q.running, t), nil
	q.clock = max(q.clock, best.usage)
	return t
}

func (q *queue) done(t *runningJob) {
	q.running = slices.DeleteFunc(q.running, func(other *runningJob) bool { return other == t })
	took := time.Since(t.since)
	t.owner.running--
	t.owner.usage += took
	t.owner.slow = took >= slowAfter
	if t.owner.slow {
		q.slow.Add(t.job.templateHash, nil)
	} else {
		q.slow.Remove(t.job.templateHash)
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
