package render

// Job is one render, shared by every caller that asked for it.
type Job struct {
	key  digest
	slot slot
	task *task
	// templateHash is the same for all renders of one template or chart.
	templateHash uint64
	done         chan struct{}

	// queuedIn is the job's tenant while the job is queued, and requesters names those who want its result. The
	// pool's lock protects both.
	queuedIn   *tenant
	requesters []string
	first      bool

	// The rest is set before done closes.
	result *Result
	err    error
	size   int64
	// history is set if the outcome depends on the request's History.
	history *historyRead
	// collected, if set, tells the pool that a caller has the result.
	collected func()
}

// Done is closed when the job has finished.
func (j *Job) Done() <-chan struct{} { return j.done }

// Result waits for the job and returns its outcome.
func (j *Job) Result() (*Result, error) {
	<-j.done
	if j.collected != nil {
		j.collected()
	}
	return j.result, j.err
}

func failedJob(err error) *Job {
	job := &Job{done: make(chan struct{}), err: err}
	close(job.done)
	return job
}

// setOutcome stores the outcome and estimates the memory that the job then holds.
func (j *Job) setOutcome(result *Result, err error) {
	const jobOverhead, documentOverhead = 1024, 64
	if j.task != nil && j.task.Chart != nil {
		j.history = j.task.Chart.readHistory
	}
	j.task, j.result, j.err, j.size = nil, result, err, jobOverhead
	if err != nil {
		j.size += int64(len(err.Error()))
		return
	}
	j.size += int64(len(result.Generated))
	if result.Fields != nil {
		j.size += int64(len(result.Fields.Fields) + jobOverhead*(len(result.Fields.Checks)+len(result.Fields.Problems)))
	}
	for _, d := range result.documents {
		j.size += int64(len(d.Object)+len(d.File)) + documentOverhead
	}
	for _, h := range result.hooks {
		j.size += int64(len(h.Object)+len(h.File)) + 2*documentOverhead
	}
	for _, file := range result.crds {
		j.size += int64(len(file.Packed) + documentOverhead*len(file.Defines))
	}
	for _, warning := range result.Warnings {
		j.size += int64(len(warning))
	}
}
