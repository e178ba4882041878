package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// withGate adds a closed step to the outcome of an apply. An object that could not be applied is reported alone, since it
// is what needs mending.
func (p *Plan) withGate(outcome error) error {
	gate := p.applier.Gate
	other, _ := errors.AsType[*Failure](outcome)
	if gate == nil || (other != nil && other.Reason != Waiting) {
		return outcome
	}
	var failed, unready []string
	for _, blocker := range gate.Blockers {
		line := fmt.Sprintf("%s in step %d: %s", blocker.ID, blocker.Step, blocker.Message)
		if blocker.Failed {
			failed = append(failed, line)
		} else {
			unready = append(unready, line)
		}
	}
	held := "a post hook"
	if slices.ContainsFunc(p.desired.Objects, func(o *apply.Object) bool { return o.Held }) {
		held = fmt.Sprintf("step %d", gate.Step)
	} else if p.prunes() {
		held = "pruning"
	}
	// The watches report when a blocker changes, so a retry is only for whatever else is waiting.
	if len(failed) > 0 {
		return &Failure{Reason: StepFailed, Retry: other != nil,
			Err: fmt.Errorf("%s; %s is held back until that recovers or is changed", messages.List(failed, "; "), held)}
	}
	return &Failure{Reason: Waiting, Retry: other != nil, Err: fmt.Errorf("%s waits for %s", held, messages.List(unready, "; "))}
}

// waitForDeletion returns the Failure of a teardown that has stopped at a step.
func waitForDeletion(lingering []inventory.Item) error {
	names := make([]string, len(lingering))
	for i, item := range lingering {
		names[i] = item.ID.String()
		others := slices.DeleteFunc(slices.Clone(item.Finalizers), func(finalizer string) bool { return finalizer == inventory.Finalizer })
		if len(others) > 0 {
			names[i] += ", held by the finalizers " + strings.Join(others, ", ")
		}
	}
	return &Failure{Reason: Waiting, Retry: true, Err: fmt.Errorf("the lower steps are removed once this is gone: %s", messages.List(names, "; "))}
}
