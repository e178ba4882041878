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
	if p.desired.takeover.starts() {
		last = p.desired.takeover.start
	}
	if last.Inputs != "" && !last.Complete {
		owned, err := instance.ownedObjects()
		if await.Pending(err) {
			return err
		}
		for _, live := range owned {
			last.Note(live)
		}
	}
	inputs := e.inputsDigest(chart.settings, chart.result.Inputs)
	p.newHookRun = inputs != last.Inputs
	if p.newHookRun {
		next := last.Next(inputs, chart.settings.RetryHooks)
		next.Revision = cmp.Or(chart.result.Revision, next.Revision)
		p.next.Hooks = &next
	} else if chart.result.Revision > max(last.Revision, 1) {
		// The same inputs were rendered again, as an upgrade.
		last.Revision = chart.result.Revision
	}
	p.hooks = chart.Hooks.Select(p.next.Hooks.Upgrade)
	return nil
}

// noteEarlierHooks takes in what the live objects show of hooks that have run. Their kinds must be watched.
func (e *Engine) noteEarlierHooks(p *Plan) error {
	if p.desired.Chart == nil {
		return nil
	}
	installed, err := p.desired.input.Instance.installedElsewhere(p.stored.pastInstall())
	if err != nil {
		return err
	}
	p.next.Hooks.Complete = p.next.Hooks.Complete || installed
	e.hookRunner(p, nil).Override(p.desired.Objects)
	return nil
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
	if p.desired.Chart == nil {
		return nil
	}
	runner := e.hookRunner(p, save)
	// Objects without a stored run would look like a finished install, whose hooks never run and whose revision is 1.
	if p.desired.takeover.starts() || (p.stored.Hooks == nil && len(p.dueHooks()) > 0) {
		if err := runner.Save(ctx); err != nil {
			return err
		}
	}
	if len(p.dueHooks()) > 0 {
		if err := runner.Pre(ctx); err != nil {
			return hookFailure(err)
		}
		// A hook may have the name of an ordinary object, and have created or deleted it.
		p.applier.Plan(p.desired.Objects)
	}
	if slices.ContainsFunc(p.desired.input.Templates, func(t Template) bool { return t.Chart != nil && t.Request.Helm.V4 }) {
		return nil
	}
	return hookFailure(runner.KeepHookFields(ctx, p.desired.Objects))
}

func (e *Engine) runPostHooks(ctx context.Context, p *Plan, save func(State) error) error {
	if p.desired.Chart == nil {
		return nil
	}
	err := e.hookRunner(p, save).Post(ctx)
	if err == nil {
		e.reserved.release(p.desired.input.Instance)
	}
	return hookFailure(err)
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
