package hooks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// DefaultHookTimeout is Helm's own.
const DefaultHookTimeout = 5 * time.Minute

// PendingError says which hook the run is waiting for. A watch reports the end of the wait.
type PendingError struct {
	Message string
	// Deadline is when waiting turns into failure, if it ever does.
	Deadline time.Time
}

func (p *PendingError) Error() string { return p.Message }

// ErrHookFailed marks a hook that ran and failed. It stays failed until the inputs change or a retry is
// asked for. Any other error of a Runner may go away by itself.
var ErrHookFailed = errors.New("did not succeed")

// Runner takes a run of hooks as far as it can go without waiting.
type Runner struct {
	Run      Run
	Progress *Progress
	// Applier creates the hooks' objects. Only its Client, Inventory, Key, Adopt and Terminating are used.
	Applier apply.Applier
	Timeout time.Duration
	// Retry, when it differs from that of Progress, runs a failed hook's event again.
	Retry string
	// Save stores Progress. It is called before any evidence of it is deleted.
	Save func(context.Context) error
}

// Pre runs the hooks that come before the chart's objects.
func (r *Runner) Pre(ctx context.Context) error {
	*r.Progress = r.resumed()
	return r.event(ctx, r.Run.pre)
}

// resumed returns the progress to go on from, which is set back if a failed hook is to be retried.
func (r *Runner) resumed() Progress {
	p := *r.Progress
	if p.Failure == "" || p.Retry == r.Retry {
		return p
	}
	// The hooks before the failed one may have been deleted, so its event starts over.
	restart := r.Run.firstPost
	if p.Succeeded < restart {
		restart = 0
	}
	return Progress{Inputs: p.Inputs, Run: p.Run + 1, Upgrade: p.Upgrade, Revision: p.Revision, Retry: r.Retry, Succeeded: restart}
}

// Post runs the hooks that come after the chart's objects, and completes the run.
func (r *Runner) Post(ctx context.Context) error {
	err := r.event(ctx, r.Run.post)
	r.Progress.Complete = err == nil
	if r.Progress.Complete {
		// The last hook may have been dropped while it ran, or after it had failed.
		r.Progress.StartedAt, r.Progress.Failure = nil, ""
	}
	return err
}

// Preview returns the errors that Pre and Post are known to end with: that of a hook which has failed and
// is not to be retried, or of one which cannot be created. It sends no request.
func (r *Runner) Preview() (pre, post error) {
	next := r.resumed()
	find := func(hooks []*hook) error {
		for _, h := range hooks {
			switch {
			case next.Complete || h.index < next.Succeeded:
			case h.index == next.Succeeded && next.Failure != "":
				return r.failure(h)
			case h.Err != nil:
				return notCreated(h)
			}
		}
		return nil
	}
	return find(r.Run.pre), find(r.Run.post)
}

func notCreated(h *hook) error { return fmt.Errorf("%s could not be created: %w", h, h.Err) }

func (r *Runner) failure(h *hook) error {
	return fmt.Errorf("%s %w: %s", h, ErrHookFailed, r.Progress.Failure)
}

func (r *Runner) event(ctx context.Context, hooks []*hook) error {
	p := r.Progress
	if p.Complete {
		return nil
	}
	for i, h := range hooks {
		if h.index > p.Succeeded {
			// A patch has dropped the hooks in between.
			p.Succeeded, p.StartedAt, p.Failure = h.index, nil, ""
		}
		if h.index == p.Succeeded && p.Failure == "" {
			if err := r.advance(ctx, h); err != nil {
				return err
			}
		}
		if h.index == p.Succeeded {
			if err := errors.Join(r.clean(ctx, hooks[i:i+1], onFailure), r.clean(ctx, hooks[:i], onSuccess)); err != nil {
				return err
			}
			return r.failure(h)
		}
	}
	if len(hooks) == 0 || p.Succeeded <= hooks[len(hooks)-1].index {
		return nil
	}
	return r.clean(ctx, hooks, onSuccess)
}

// advance returns nil once it has recorded the hook's success or failure.
func (r *Runner) advance(ctx context.Context, h *hook) error {
	p := r.Progress
	live := r.current(h)
	switch {
	case live == nil && p.StartedAt == nil:
		if err := r.start(ctx, h); err != nil {
			return err
		}
	case live == nil && !h.expires():
		p.Failure = "it disappeared before it finished"
		return nil
	}
	live = r.current(h)
	if live == nil || !runs(h.ID) {
		p.Succeeded, p.StartedAt = h.index+1, nil
		return nil
	}
	p.Note(live)
	if !p.Awaits(live) {
		return nil
	}
	if p.StartedAt == nil {
		p.StartedAt = &metav1.Time{Time: time.Now().Truncate(time.Second)}
	}
	// The stored start is cut to the second, and no hook may get less than its time.
	if deadline := p.StartedAt.Add(r.Timeout + time.Second); time.Now().Before(deadline) {
		return &PendingError{Message: fmt.Sprintf("waiting for %s to finish", h), Deadline: deadline}
	}
	p.Failure = fmt.Sprintf("it did not finish within %s (the operator's --hook-timeout)", r.Timeout)
	return nil
}

func (r *Runner) start(ctx context.Context, h *hook) error {
	if err := r.Save(ctx); err != nil {
		return err
	}
	// What an earlier run left must not be deleted for a hook that cannot take its place.
	if h.Err != nil {
		return notCreated(h)
	}
	// A Job or Pod that an earlier run left cannot run again, whatever its policy says.
	if old := r.owned(h); old != nil && (runs(h.ID) || h.has(beforeCreation)) {
		if err := r.remove(ctx, h, old); err != nil {
			return err
		}
		h.Previous = old
	}
	if err := r.removeInherited(ctx, h); err != nil {
		return err
	}
	inv := r.Applier.Inventory
	// Hooks are not repaired, so the strict webhook has nothing to protect.
	defer inv.SetStrict(inv.Owner().Strict)
	inv.SetStrict(false)
	h.annotate(r.Progress.mark(h.index))
	applier := apply.Applier{
		Client: r.Applier.Client, Inventory: inv, Cache: &apply.AppliedCache{}, Key: r.Applier.Key,
		Adopt: r.Applier.Adopt, Terminating: r.Applier.Terminating,
	}
	objects := []*apply.Object{h.Object}
	applier.Plan(objects)
	applier.Apply(ctx, objects)
	switch {
	case h.Err != nil:
		return notCreated(h)
	case h.Waiting != "":
		return &PendingError{Message: fmt.Sprintf("%s: %s", h, h.Waiting)}
	}
	return nil
}

// clean deletes, last first, this run's objects of the hooks that have a policy.
func (r *Runner) clean(ctx context.Context, hooks []*hook, policy string) error {
	for _, h := range slices.Backward(hooks) {
		if live := r.current(h); live != nil && h.has(policy) {
			if err := r.Save(ctx); err != nil {
				return err
			}
			if err := r.remove(ctx, h, live); err != nil {
				return err
			}
		}
	}
	return nil
}

// remove goes by the rules of pruning, which never take a CRD, a Namespace or what is marked to be kept.
// A Job or Pod goes even then, as in Helm, since the next run would take its end for its own.
func (r *Runner) remove(ctx context.Context, h *hook, live *object.Live) (err error) {
	inv, item := r.Applier.Inventory, inventory.Item{Live: live, Resource: h.Kind.Resource}
	if runs(h.ID) && !live.Terminating && !item.PruneDeletes() {
		err = inv.Delete(ctx, item)
	} else {
		err = inv.Dispose(ctx, []inventory.Item{item}, inventory.Prune)[0].Err
	}
	if err != nil {
		return fmt.Errorf("%s could not be deleted: %w", h, err)
	}
	return nil
}

func (r *Runner) owned(h *hook) *object.Live {
	inv := r.Applier.Inventory
	if live := inv.Cached(h.Kind.Resource, h.ID); live != nil && inv.Owns(live) {
		return live
	}
	return nil
}

// current returns the object that this run made for the hook, or nil.
func (r *Runner) current(h *hook) *object.Live {
	live := r.owned(h)
	if index, ours := r.Progress.indexOf(live); ours && index == h.index {
		return live
	}
	return nil
}
