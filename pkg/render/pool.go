package render

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/templateoperator/template-operator/pkg/metrics"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

const (
	// collectWithin is how long a finished job waits for its caller to come back.
	collectWithin = 5 * time.Minute
	limitBackoff  = 15 * time.Minute
	// RetryAfter is when to retry a render that exceeded a limit, which a busy node may have caused. It is longer
	// than the pool caches that failure.
	RetryAfter = limitBackoff + time.Minute
)

var errClosed = transientFailure("the renderer is shutting down")

// PoolOptions configures a Pool. Zero values, Command aside, take their defaults.
type PoolOptions struct {
	// Command starts a process that calls ServeWorker on its standard input and output.
	Command []string
	// Workers is the most processes at once, 2 by default. One tenant may use all but one.
	Workers int
	Limits  Limits
	// IdleTimeout is how long a spare worker waits for work before it exits, 30 seconds by default.
	IdleTimeout time.Duration
	// CacheBytes bounds the results kept for repeated requests, 16 MiB by default.
	CacheBytes int64
	// LimitBackoff is how long a request that exceeded a limit is not run again, 15 minutes by default.
	LimitBackoff time.Duration
}

// Pool renders in worker processes, which it starts on demand.
type Pool struct {
	options PoolOptions
	ctx     context.Context
	cancel  context.CancelFunc
	busy    sync.WaitGroup

	// recent caches results for repeated requests, and overLimit caches the failures that exceeded a limit.
	// uncollected holds each outcome until its caller returns for it, even if recent has no space for it.
	recent, overLimit, uncollected *jobCache

	budget *memoryBudget

	mu     sync.Mutex
	queue  *queue
	active map[digest]*Job
	// byRequester holds the unfinished job that each requester asked for last.
	byRequester map[string]*Job
	idle        []*process
	// scaleUpTimer runs while there are queued jobs that one more worker could take.
	scaleUpTimer *time.Timer
	finished     int
	// preemptTimer runs while a tenant waits for renders that do not count as slow yet.
	preemptTimer *time.Timer
	starting     atomic.Int32
}

// NewPool returns a pool, which must be closed.
func NewPool(options PoolOptions) *Pool {
	options.Workers = max(1, cmp.Or(options.Workers, 2))
	options.Limits = options.Limits.withDefaults()
	options.IdleTimeout = cmp.Or(options.IdleTimeout, 30*time.Second)
	p := &Pool{
		options:     options,
		recent:      newJobCache(cmp.Or(options.CacheBytes, 16*mebibyte), 0),
		overLimit:   newJobCache(8*mebibyte, cmp.Or(options.LimitBackoff, limitBackoff)),
		uncollected: newJobCache(2*options.Limits.TextBytes+64*mebibyte, collectWithin),
		queue:       newQueue(options.Workers),
		active:      map[digest]*Job{},
		byRequester: map[string]*Job{},
	}
	p.recent.latest = map[slot][]digest{}
	p.preemptTimer = time.AfterFunc(slowAfter, p.onPreemptTimer)
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.budget = newMemoryBudget(p.ctx, options.Limits.MemoryBytes)
	return p
}

// Limits returns the limits that apply to every render.
func (p *Pool) Limits() Limits { return p.options.Limits }

// Close fails the unfinished jobs and returns once every worker is gone.
func (p *Pool) Close() {
	p.mu.Lock()
	p.cancel()
	for _, job := range p.queue.drain() {
		p.removeActive(job)
		job.setOutcome(nil, errClosed)
		close(job.done)
	}
	p.mu.Unlock()
	p.busy.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	for worker := p.takeIdle(); worker != nil; worker = p.takeIdle() {
		worker.stop()
	}
	p.recent.clear()
	p.overLimit.clear()
	p.uncollected.clear()
}

// Start returns the job for a request, without blocking. A caller may wait for Done and then call
// Start again with the same request, to get the finished job. A transient failure is given out
// that way once.
func (p *Pool) Start(tenant string, req Request) *Job {
	t, err := newTask(req)
	if err != nil {
		return failedJob(err)
	}
	key := digestOf(t)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return failedJob(errClosed)
	}
	job := p.uncollected.get(key)
	if job != nil {
		p.uncollected.remove(key, job)
	} else {
		job = cmp.Or(p.active[key], p.overLimit.get(key), p.recent.get(key))
	}
	if job == nil || (job != p.active[key] && !job.history.holdsFor(req)) {
		job = &Job{key: key, slot: t.slot(), templateHash: t.templateHash(), task: t, first: req.First, done: make(chan struct{})}
		p.active[key] = job
		p.queue.push(tenant, job)
	}
	p.addRequester(req.Requester, job)
	p.dispatch(false)
	return job
}

func (p *Pool) work(ctx context.Context, run *runningJob, worker *process) {
	defer run.stop(nil)
	job, t := run.job, run.job.task
	result, err := p.render(ctx, run, &worker)
	if errors.Is(err, errPreempted) {
		err = p.requeue(run)
		if err == nil {
			return
		}
	}
	job.setOutcome(result, err)
	metrics.Rendered(t.engine(), time.Since(run.since))
	if job.err == nil && !bytes.Equal(job.result.Generated, t.Generated) {
		// The caller's next request carries the new record, and would give the same result.
		t.Generated = job.result.Generated
		p.recent.put(digestOf(t), job)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.cacheOutcome(job, t.Chart != nil && t.Chart.usedLookup)
	p.removeActive(job)
	close(job.done)
	p.queue.done(run)
	p.finished++
	if worker != nil {
		p.putIdle(worker)
	}
	p.dispatch(false)
}

func (p *Pool) cacheOutcome(job *Job, usedLookup bool) {
	if job.err != nil && asFailure(job.err).Limit {
		p.overLimit.put(job.key, job)
		return
	}
	if usedLookup {
		// The cluster may have changed by the next request, so the outcome is given out only once.
		job.collected = func() { p.uncollected.remove(job.key, job) }
	} else if !IsTransient(job.err) && p.recent.put(job.key, job) {
		job.collected = func() {
			if p.uncollected.remove(job.key, job) {
				p.recent.put(job.key, job)
			}
		}
	}
	p.uncollected.put(job.key, job)
}

// render runs a job. Afterwards *worker is a process that can take more work, or nil.
func (p *Pool) render(ctx context.Context, t *runningJob, worker **process) (*Result, error) {
	o := &workItem{Task: t.job.task, Limits: p.options.Limits}
	r, err := p.attempt(ctx, t, worker, o)
	if errors.Is(err, errWorkerDied) {
		// Something else may have killed it. Only a second death points at the template.
		r, err = p.attempt(ctx, t, worker, o)
	}
	switch {
	case err == nil:
		return r.outcome()
	case p.ctx.Err() != nil:
		return nil, errClosed
	case ctx.Err() != nil:
		return nil, errPreempted
	case errors.Is(err, errWorkerDied):
		return nil, limitFailure("the render worker died twice on this template; check that the operator's pod has "+
			"memory for the limit of %s per render (--render-memory)", messages.Size(o.Limits.MemoryBytes))
	default:
		return nil, err
	}
}

// attempt runs a work item on *worker, or on a new worker if that is nil.
func (p *Pool) attempt(ctx context.Context, t *runningJob, worker **process, o *workItem) (r *reply, err error) {
	if *worker == nil {
		p.starting.Add(1)
		*worker, err = startProcess(p.ctx, p.options.Command)
		p.starting.Add(-1)
		p.restartClock(t)
		if err != nil {
			return nil, transientFailure("a render worker could not start: %v", err)
		}
	}
	if r, err = (*worker).exchange(ctx, o); err != nil || r.Retire {
		(*worker).stop()
		*worker = nil
	}
	return r, err
}
