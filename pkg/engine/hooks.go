package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
)

// planHooks starts a new run of the chart's hooks if its inputs have changed, and selects the hooks of the
// current run.
func (e *Engine) planHooks(p *Plan) error {
	chart, instance := p.desired.Chart, p.desired.input.Instance
	if chart == nil {
		p.next.Hooks = nil
		return nil
	}
	last := cmp.Or(p.next.Hooks, &hooks.Progress{})
	if last.Inputs != "" && !last.Complete {
		owned, err := instance.ownedObjects()
		if await.Pending(err) {
			return err
		}
		for _, live := range owned {
			last.Note(live)
		}
	}
	// The digest is keyed, since the values may hold passwords.
	inputs := e.Key.Digest([]byte(chart.result.Inputs))
	inputs = inputs[:cmp.Or(chart.settings.DigestLength, len(inputs))]
	p.newHookRun = inputs != last.Inputs
	if p.newHookRun {
		next := last.Next(inputs, chart.settings.RetryHooks)
		var err error
		if next.Complete, err = instance.installedElsewhere(p.stored); err != nil {
			return err
		}
		p.next.Hooks = &next
	}
	p.hooks = chart.Hooks.Select(p.next.Hooks.Upgrade)
	return nil
}

// installedElsewhere reports whether the chart is installed although no run of hooks was stored. A restore
// from a backup, or a move from another operator, is no reason to run hooks.
func (i *Instance) installedElsewhere(state State) (bool, error) {
	if state.Hooks != nil || state.History != HistoryUnknown {
		return state.Hooks == nil && state.History == HistoryInstalled, nil
	}
	items, err := i.Inventory.Candidates()
	if await.Pending(err) {
		return false, err
	}
	return slices.ContainsFunc(items, func(item inventory.Item) bool {
		_, restored := i.Inventory.Origin(item.Live)
		return !hooks.IsHook(item.Live) && (restored || i.Inventory.Owns(item.Live))
	}), nil
}

// dueHooks returns the objects of a run of hooks that is not complete.
func (p *Plan) dueHooks() []*apply.Object {
	if p.next.Hooks == nil || p.next.Hooks.Complete {
		return nil
	}
	return p.hooks.Objects()
}

// errNotSaved marks a failure to store the hooks' progress, which is no fault of a hook's.
var errNotSaved = errors.New("recording the hooks' progress")

func (e *Engine) hookRunner(p *Plan, save func(State) error) *hooks.Runner {
	return &hooks.Runner{
		Run: p.hooks, Progress: p.next.Hooks, Applier: *p.applier, Timeout: e.HookTimeout, Retry: p.desired.Chart.settings.RetryHooks,
		Save: func(context.Context) error {
			ahead := p.stored
			ahead.Kinds, ahead.Hooks = p.next.Kinds, new(*p.next.Hooks)
			if err := save(ahead); err != nil {
				return fmt.Errorf("%w: %w", errNotSaved, err)
			}
			return nil
		},
	}
}

func (e *Engine) runPreHooks(ctx context.Context, p *Plan, save func(State) error) error {
	if len(p.dueHooks()) == 0 {
		return nil
	}
	runner := e.hookRunner(p, save)
	// Objects without a stored run would look like a finished install, whose hooks never run.
	if p.stored.Hooks == nil {
		if err := runner.Save(ctx); err != nil {
			return err
		}
	}
	if err := runner.Pre(ctx); err != nil {
		return hookFailure(err)
	}
	// A hook may have the name of an ordinary object, and have created or deleted it.
	p.applier.Plan(p.desired.Objects)
	return nil
}

func (e *Engine) runPostHooks(ctx context.Context, p *Plan, save func(State) error) error {
	if p.desired.Chart == nil {
		return nil
	}
	return hookFailure(e.hookRunner(p, save).Post(ctx))
}

// hookFailure gives an error of a hooks.Runner its reason.
func hookFailure(err error) error {
	pending, isPending := errors.AsType[*hooks.PendingError](err)
	switch {
	case err == nil || errors.Is(err, errNotSaved):
		return err
	case isPending && pending.Deadline.IsZero():
		return &Failure{Reason: Waiting, Err: err, Retry: true}
	case isPending:
		return &Failure{Reason: Waiting, Err: err, RetryAfter: max(time.Until(pending.Deadline), time.Millisecond)}
	case errors.Is(err, hooks.ErrHookFailed):
		return &Failure{Reason: HookFailed, Err: err}
	}
	return &Failure{Reason: HookNotRun, Err: err, Retry: true}
}
