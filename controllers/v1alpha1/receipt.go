package v1alpha1

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/engine"
)

// receipt is what a placement must not forget in a restart. Its stored form is terse, since one status
// may hold thousands.
type receipt struct {
	// digest is the applier's.
	digest string
	// jobs holds the digest of each Job with a TTL that has been started. With no finalizer to hold a Job
	// until its end is seen, these are started only once.
	jobs []string
	// hooks has no Inputs unless a chart has been rendered.
	hooks hooks.Progress
	// blank is as in request, and is not stored.
	blank bool
}

// installedElsewhere takes the place of the digest for what Stakater's operator deployed, which leaves no
// receipt. It lasts through failures until the first apply, so that no chart is installed a second time.
const installedElsewhere = "installed"

// receiptOf returns the parts of the engine's state that a receipt has room for.
func receiptOf(state engine.State) *receipt {
	r := &receipt{digest: state.Digest, jobs: state.FinishedJobs}
	if state.Hooks != nil {
		r.hooks = *state.Hooks
	}
	return r
}

// state returns the engine's state, given the tracked kinds in the instance's status.
func (r *receipt) state(kinds []string) engine.State {
	state := engine.State{Kinds: kinds, CheckedKinds: kinds, Digest: r.digest, FinishedJobs: r.jobs}
	if r.digest == installedElsewhere {
		state.History = engine.HistoryInstalled
	} else if r.blank {
		state.History = engine.HistoryUnknown
	}
	if r.hooks.Inputs != "" {
		state.Hooks = new(r.hooks)
	}
	return state
}

// The revision is absent from the receipts of earlier versions.
const (
	hooksFormat        = "%s %d %t %s %d %d %t %q %d"
	requiredHookFields = 8
)

func (r *receipt) String() string {
	hooks := ""
	if h := r.hooks; h.Inputs != "" {
		var started int64
		if h.StartedAt != nil {
			started = h.StartedAt.Unix()
		}
		hooks = fmt.Sprintf(hooksFormat, h.Inputs, h.Run, h.Upgrade, h.Retry, h.Succeeded, started, h.Complete, h.Failure, h.Revision)
		// An earlier version's receipt must come out as it was, or every status would be written again.
		hooks = strings.TrimSuffix(hooks, " 0")
	}
	return strings.TrimRight(r.digest+";"+strings.Join(r.jobs, " ")+";"+hooks, ";")
}

// parseReceipt skips what it cannot read, which costs requests and nothing else.
func parseReceipt(text string) *receipt {
	digest, rest, _ := strings.Cut(text, ";")
	jobs, progress, _ := strings.Cut(rest, ";")
	r := &receipt{digest: digest, jobs: strings.Fields(jobs)}
	var h hooks.Progress
	var started int64
	read, err := fmt.Sscanf(progress, hooksFormat, &h.Inputs, &h.Run, &h.Upgrade, &h.Retry, &h.Succeeded, &started, &h.Complete, &h.Failure, &h.Revision)
	if err != nil && read < requiredHookFields {
		return r
	}
	if started != 0 {
		h.StartedAt = &metav1.Time{Time: time.Unix(started, 0)}
	}
	r.hooks = h
	return r
}
