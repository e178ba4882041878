package apply

import (
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
)

// annotationJob puts JobDigest on the Job itself, so that its end can be recorded without a render.
const annotationJob = inventory.Prefix + "job"

func (a *Applier) markJob(o *Object) {
	if o.ID.GroupKind() != object.Job {
		return
	}
	if valueAt(o.body, "spec", "ttlSecondsAfterFinished") == nil {
		return
	}
	// Only the spec counts: a new label is no reason to run again.
	o.JobDigest = jobPrefix(a.Key, o.ID) + a.Key.Digest(object.Encode(o.body.Object["spec"]))
	annotate(o.body, annotationJob, o.JobDigest)
}

// jobPrefix starts every JobDigest of one Job, so that it can be recognised without its spec.
func jobPrefix(key secretstore.Key, id object.ID) string { return key.Digest(object.Encode(id)) + "." }

// Finished reports whether one of these JobDigests is that of an object.
func Finished(key secretstore.Key, digests []string, id object.ID) bool {
	prefix := jobPrefix(key, id)
	return slices.ContainsFunc(digests, func(digest string) bool { return strings.HasPrefix(digest, prefix) })
}

// hasRun reports whether o is a Job that finished and has been, or is being, removed.
func (a *Applier) hasRun(o *Object) bool {
	switch {
	case o.JobDigest == "":
		return false
	case o.live == nil:
		return slices.Contains(a.Stored.FinishedJobs, o.JobDigest)
	}
	return o.live.Terminating && FinishedJob(o.live) == o.JobDigest
}

// FinishedJob returns the JobDigest of a rendered Job with a TTL that has finished, and otherwise "".
func FinishedJob(live *object.Live) string {
	digest := live.Annotations.Get(annotationJob)
	if digest == "" || live.ID.GroupKind() != object.Job || !HasEnded(live) {
		return ""
	}
	return digest
}

// HasEnded reports whether a Job has completed or failed.
func HasEnded(live *object.Live) bool {
	job := live.Decode()
	return object.HasCondition(job, "Complete") || object.HasCondition(job, "Failed")
}

// hasFailed is for a Job that has run.
func (a *Applier) hasFailed(o *Object) bool {
	if o.live == nil {
		return slices.Contains(a.Stored.FailedJobs, o.JobDigest)
	}
	return o.JobDigest != "" && object.HasCondition(o.live.Decode(), "Failed")
}
