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
	job := p.byRequester[requester]
	if job == nil {
		return
	}
	delete(p.byRequester, requester)
	job.requesters = slices.DeleteFunc(job.requesters, func(other string) bool { return other == requester })
	p.dropIfUnwanted(job)
}

func (p *Pool) dropIfUnwanted(job *Job) {
	if len(job.requesters) == 0 && job.queuedIn != nil {
		p.queue.remove(job)
		p.removeActive(job)
		job.setOutcome(nil, errWithdrawn)
		close(job.done)
	}
}

// addRequester records that a requester wants a job, and withdraws its previous request. The caller holds the
// lock.
func (p *Pool) addRequester(requester string, job *Job) {
	if p.byRequester[requester] != job {
		p.withdraw(requester)
	}
	if p.active[job.key] != job || slices.Contains(job.requesters, requester) {
		return
	}
	job.requesters = append(job.requesters, requester)
	if requester != "" {
		p.byRequester[requester] = job
	}
}

// removeActive removes a finished or dropped job from the pool's indexes. The caller holds the lock.
func (p *Pool) removeActive(job *Job) {
	delete(p.active, job.key)
	for _, requester := range job.requesters {
		delete(p.byRequester, requester)
	}
	job.requesters = nil
}
