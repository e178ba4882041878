package instance

import (
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/outputs"
)

// observe follows the instance's live objects however the steps ended. It returns the steps' outcome,
// unless its own work cannot be finished.
func (r *Reconciler) observe(ctx context.Context, p *pass, outcome error) error {
	if outcome != nil && !errors.Is(outcome, errIdle) && !errors.As(outcome, new(*failure)) {
		return outcome
	}
	p.releaseInputs()
	if !p.applied {
		if err := r.tend(ctx, p); await.Pending(err) {
			return err
		} else if err != nil {
			log.FromContext(ctx).Error(err, "Could not look after the objects of an instance that is not applying")
			p.comeBackIn(await.LastRetry)
		}
	}
	items, unread := p.inventory.Nominated()
	var owned []*object.Live
	for _, item := range items {
		if p.inventory.Owns(item.Live) {
			owned = append(owned, item.Live)
		}
	}
	p.recordJobs(owned)
	if p.view = r.look(p, owned, outcome); !p.view.settled {
		p.view.unread = unread
	}
	p.keepValues()
	if err := r.writeMetadata(ctx, p); err != nil {
		return err
	}
	return outcome
}

func (p *pass) recordJobs(owned []*object.Live) {
	for _, live := range owned {
		if digest := apply.FinishedJob(live); digest != "" && !slices.Contains(p.status.FinishedJobs, digest) {
			p.status.FinishedJobs = append(p.status.FinishedJobs, digest)
		}
	}
}

// keepValues remembers the parameters for outputs and fields. A frozen instance has them only from the
// pass that froze it, and for as long as the fields of that pass are overdue.
func (p *pass) keepValues() {
	switch {
	case p.resolved != nil && publishes(&p.template.Spec):
		p.values = new(outputs.Resolved(p.resolved))
	case !p.isFrozen() || p.holdUntil.IsZero():
		p.values = nil
	}
}

func (p *pass) isFrozen() bool { return p.frozen != "" && p.status.FirstAppliedAt != nil }

// tend looks after the objects of an instance that is not applying: it keeps their watches, renews
// marks that a restore or a change of mode has outdated, and lists any that status has lost.
func (r *Reconciler) tend(ctx context.Context, p *pass) error {
	items, err := p.inventory.Survey(ctx)
	if await.Pending(err) {
		return err
	}
	items = slices.DeleteFunc(items, func(item inventory.Item) bool { return !p.inherits(item) })
	errs := []error{err}
	for _, item := range items {
		if p.template != nil && p.inventory.Outdated(item.Live) {
			errs = append(errs, p.inventory.UpdateMarks(ctx, item))
		}
	}
	if int(p.status.RenderedCount) <= maxListed {
		p.relist(items)
	}
	return errors.Join(errs...)
}

// relist adds the objects that status does not list. It removes none: a missing one is still rendered.
func (p *pass) relist(items []inventory.Item) {
	resources, listed := p.status.RenderedResources, p.stored().Generations
	for _, item := range items {
		if _, ok := listed[item.ID]; !ok && !item.Terminating && !hooks.IsHook(item.Live) {
			resources = append(resources, reference(item.ID, item.APIVersion, item.Generation, false))
		}
	}
	p.list(resources)
}
