package render

import "slices"

var errWithdrawn = transientFailure("the render was no longer wanted")

// Withdraw says that a requester no longer wants what it last asked for. A job that nobody else
// wants is dropped, unless it is running.
func (p *Pool) Withdraw(requester string) {
	p.budget.withdraw(requester)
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
	p.dropIfUnwanted(job)
}

func (p *Pool) dropIfUnwanted(job *Job) {
	if len(job.requesters) == 0 && job.waitsIn != nil {
		p.queue.remove(job)
		p.release(job)
		job.settle(nil, errWithdrawn)
		close(job.done)
	}
}

// want notes who asks for a job, in place of what they asked for before. The caller holds the lock.
func (p *Pool) want(requester string, job *Job) {
	if p.wanted[requester] != job {
		p.withdraw(requester)
	}
	if p.active[job.key] != job || slices.Contains(job.requesters, requester) {
		return
	}
	if job.requesters = append(job.requesters, requester); requester != "" {
		p.wanted[requester] = job
	}
}

// release forgets a job that is over. The caller holds the lock.
func (p *Pool) release(job *Job) {
	delete(p.active, job.key)
	for _, requester := range job.requesters {
		delete(p.wanted, requester)
	}
	job.requesters = nil
}
