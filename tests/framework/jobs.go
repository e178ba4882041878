package framework

// JobComplete is the merge patch by which the Job controller would complete a Job.
const JobComplete = `{"status": {"startTime": "2025-01-01T00:00:00Z", "completionTime": "2025-01-01T00:00:01Z", "succeeded": 1,
  "conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`

// FinishJob waits until a Job exists, and then completes it as the Job controller would.
func FinishJob(job Object) {
	job.NS.T.Helper()
	job.Await(".kind", "Job")
	job.PatchStatus(JobComplete)
}
