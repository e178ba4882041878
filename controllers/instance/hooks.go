package instance

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/kube/await"
)

func (p *pass) progress() *hooks.Progress { return (*hooks.Progress)(p.status.Hooks) }

// noteHooks records a hook's end before any step can fail, since its finalizer waits for that.
func (r *Reconciler) noteHooks(_ context.Context, p *pass) error {
	if p.status.Hooks == nil || p.status.Hooks.Complete {
		return nil
	}
	items, err := p.inventory.Nominated()
	if await.Pending(err) {
		return err
	}
	for _, item := range items {
		if p.inventory.Owns(item.Live) {
			p.progress().Note(item.Live)
		}
	}
	return nil
}

// dueHooks returns the objects that hooks have yet to create.
func (p *pass) dueHooks() []*apply.Object {
	if p.hooks == nil || p.status.Hooks.Complete {
		return nil
	}
	return p.hooks.Due()
}

func (r *Reconciler) preHooks(ctx context.Context, p *pass) error {
	if p.hooks == nil {
		return nil
	}
	r.announceChart(ctx, p)
	runner := r.hookRunner(ctx, p)
	// Objects without a record of the run would pass for a finished install, whose hooks never run.
	if p.instance.Status.Hooks == nil && len(p.dueHooks()) > 0 {
		if err := runner.Save(ctx); err != nil {
			return err
		}
	}
	return p.hookFailure(runner.Pre(ctx))
}

func (r *Reconciler) postHooks(ctx context.Context, p *pass) error {
	if p.hooks == nil {
		return nil
	}
	return p.hookFailure(r.hookRunner(ctx, p).Post(ctx))
}

// errUnsaved marks a failure to store the hooks' progress, which is no fault of a hook's.
var errUnsaved = errors.New("recording the hooks' progress")

func (r *Reconciler) hookRunner(ctx context.Context, p *pass) *hooks.Runner {
	return &hooks.Runner{
		Hooks: p.hooks, Progress: p.progress(), Applier: *r.applier(ctx, p), Timeout: r.HookTimeout,
		Retry: p.instance.Annotations[v2alpha1.RetryHooksAnnotation],
		Save: func(ctx context.Context) error {
			if err := r.writeAhead(ctx, p, func(status *v2alpha1.TemplateInstanceStatus) { status.Hooks = p.status.Hooks.DeepCopy() }); err != nil {
				return fmt.Errorf("%w: %w", errUnsaved, err)
			}
			return nil
		},
	}
}

func (p *pass) hookFailure(err error) error {
	if err == nil || errors.Is(err, errUnsaved) {
		return err
	}
	f := &failure{condition: v2alpha1.ConditionApplied, reason: v2alpha1.ReasonHookFailed, message: err.Error(), retry: true}
	if pending := (*hooks.Pending)(nil); errors.As(err, &pending) {
		if f.reason = v2alpha1.ReasonWaiting; !pending.Deadline.IsZero() {
			f.retry = false
			p.comeBackIn(time.Until(pending.Deadline))
		}
	} else if errors.Is(err, hooks.ErrHookFailed) {
		f.retry = false
		f.message += fmt.Sprintf("; it runs again when the chart or its values change, or when this instance's annotation %s gets a new value",
			v2alpha1.RetryHooksAnnotation)
	}
	return f
}
