package render

import "slices"

var errWithdrawn = transientFailure("the render was no longer wanted")

// Withdraw says that a requester no longer wants what it last asked for. A job that has not started,
// and that nobody else wants, is dropped.
func (p *Pool) Withdraw(requester string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.withdraw(requester)
}

func (p *Pool) withdraw(requester string) {
	job := p.wanted[requester]
	if job == nil {
		return
	}
	delete(p.wanted, requester)
	job.requesters = slices.DeleteFunc(job.requesters, func(other string) bool { return other == requester })
	if len(job.requesters) == 0 {
		p.queue.remove(job)
		delete(p.active, job.key)
		job.settle(nil, errWithdrawn)
		close(job.done)
	}
}

// want notes who asks for a job, in place of what they asked for before. The caller holds the lock.
func (p *Pool) want(requester string, job *Job) {
	if p.wanted[requester] != job {
		p.withdraw(requester)
	}
	if job.waitsIn == nil || slices.Contains(job.requesters, requester) {
		return
	}
	if job.requesters = append(job.requesters, requester); requester != "" {
		p.wanted[requester] = job
	}
}

// commit puts a job that has left the queue beyond withdrawal. The caller holds the lock.
func (p *Pool) commit(job *Job) {
	for _, requester := range job.requesters {
		delete(p.wanted, requester)
	}
	job.requesters = nil
}
