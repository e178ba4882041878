package instance

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// Outcome is what one pass over an instance would do. Nothing in it is masked yet.
type Outcome struct {
	// Idle is Frozen or Suspended for an instance that would not move.
	Idle string
	// Reason and Message are those of the condition Ready, if the instance would fail.
	Reason, Message string
	Changes         []apply.Change
	// Blocked holds the objects whose pruning would wait for an approval.
	Hooks, Deleted, Released, Blocked []object.ID
	// Secrets holds the values that must not be shown.
	Secrets []string
}

// Preview runs a pass with dry runs in place of its writes, as if the instance's turn in any rollout
// had come. It is for a Reconciler that was not set up, and may be called concurrently.
func (r *Reconciler) Preview(ctx context.Context, instance *v2alpha1.TemplateInstance) (*Outcome, error) {
	woken := make(chan struct{}, 1)
	wake := func() {
		select {
		case woken <- struct{}{}:
		default:
		}
	}
	m := r.newMemory(instance, calls{wake: wake, rally: wake, stir: wake})
	defer m.close()
	for {
		outcome, err := r.previewOnce(ctx, newPass(instance, m))
		if !await.Pending(err) {
			return outcome, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-woken:
		case <-time.After(time.Second):
		}
	}
}

func (r *Reconciler) previewOnce(ctx context.Context, p *pass) (outcome *Outcome, err error) {
	outcome = &Outcome{}
	for _, step := range []step{r.findTemplate, r.checkNamespace, r.checkIdle, r.checkTemplate, r.identify, r.resolve, r.render, r.prepare, r.planHooks} {
		if err = step(ctx, p); err != nil {
			break
		}
	}
	if err == nil {
		err = r.previewWrites(ctx, p, outcome)
	}
	outcome.Secrets = p.secrets
	switch failed := (*failure)(nil); {
	case errors.Is(err, errIdle):
		if outcome.Idle = v2alpha1.ReasonSuspended; p.isFrozen() {
			outcome.Idle = v2alpha1.ReasonFrozen
		}
	case !errors.As(err, &failed):
		return outcome, err
	case failed.waiting():
		return nil, await.For(await.Watch, "a watch")
	default:
		outcome.Reason, outcome.Message = failed.reason, failed.message
	}
	return outcome, nil
}

func (r *Reconciler) previewWrites(ctx context.Context, p *pass, outcome *Outcome) (err error) {
	var pre, post error
	if p.hooks != nil {
		pre, post = r.hookRunner(ctx, p).Failures()
	}
	if pre != nil {
		return p.hookFailure(pre)
	}
	if outcome.Changes, err = r.previewCRDs(p); err != nil {
		return err
	}
	tracked, pending := apply.Track(ctx, p.objects, p.inventory, r.Rights, sets.New(p.instance.Status.TrackedGVKs...))
	p.status.TrackedGVKs = sets.List(tracked.Insert(p.status.TrackedGVKs...))
	p.recallRecord()
	rendered, _, _ := p.survey()
	orphans, err := p.inventory.Walk(ctx, rendered)
	if pending {
		return await.For(await.Watch, "a watch")
	} else if err != nil {
		return err
	}
	outcome.Changes = slices.DeleteFunc(append(outcome.Changes, r.applier(ctx, p).Preview(ctx, p.objects)...), apply.Change.Same)
	if post == nil {
		for _, hook := range p.dueHooks() {
			outcome.Hooks = append(outcome.Hooks, hook.ID)
		}
	}
	_, _, unsettled := p.survey()
	p.unpruned = p.refusePrune(orphans) != ""
	for _, orphan := range orphans {
		switch {
		case orphan.Terminating:
		case p.unpruned:
			outcome.Blocked = append(outcome.Blocked, orphan.ID)
		case p.spares(orphan, unsettled):
		case orphan.PruneDeletes():
			outcome.Deleted = append(outcome.Deleted, orphan.ID)
		default:
			outcome.Released = append(outcome.Released, orphan.ID)
		}
	}
	if failed := p.applyFailure(); failed != nil {
		return failed
	}
	return p.hookFailure(post)
}

// previewCRDs returns the creation of a chart's CRDs, and has the objects of their kinds wait for them.
func (r *Reconciler) previewCRDs(p *pass) (changes []apply.Change, err error) {
	documents, err := p.rendered.CRDs()
	for _, crd := range (hooks.CRDs{Kinds: r.Kinds}).Missing(documents) {
		changes = append(changes, apply.Change{ID: object.IDOf(crd), After: crd, Rendered: crd})
		defined, _ := discovery.DefinedBy(crd)
		for _, o := range p.objects {
			if o.ID.GroupKind() == defined.GVK.GroupKind() {
				o.Err, o.Waiting = nil, "its CRD comes with the chart"
			}
		}
	}
	return changes, err
}
