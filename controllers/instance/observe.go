package instance

import (
	"context"
	"errors"
	"slices"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// observe follows the instance's live objects however the steps ended. It returns the steps' outcome,
// unless its own work cannot be finished.
func (r *Reconciler) observe(ctx context.Context, p *pass, outcome error) error {
	if outcome != nil && !errors.Is(outcome, errIdle) && !errors.As(outcome, new(*failure)) {
		return outcome
	}
	p.releaseInputs()
	var items []inventory.Item
	var err error
	if p.applied {
		// prune has reported any kind that cannot be read.
		items, _ = p.inventory.Nominated()
	} else if items, err = r.tend(ctx, p); errors.Is(err, watch.ErrPending) {
		return err
	} else if err != nil {
		log.FromContext(ctx).Error(err, "Could not look after the objects of an instance that is not applying")
		p.comeBackIn(lastRetry)
	}
	for _, item := range items {
		digest := apply.FinishedJob(item.Live)
		if digest != "" && p.inventory.Owns(item.Live) && !slices.Contains(p.status.FinishedJobs, digest) {
			p.status.FinishedJobs = append(p.status.FinishedJobs, digest)
		}
	}
	if err := r.writeMetadata(ctx, p); err != nil {
		return err
	}
	return outcome
}

// tend looks after the objects of an instance that is not applying: it keeps their watches, renews
// marks that a restore or a change of mode has outdated, and lists any that status has lost.
func (r *Reconciler) tend(ctx context.Context, p *pass) ([]inventory.Item, error) {
	items, err := p.inventory.Survey(ctx)
	if errors.Is(err, watch.ErrPending) {
		return nil, err
	}
	items = slices.DeleteFunc(items, func(item inventory.Item) bool { return !p.inherits(item) })
	errs := []error{err}
	for _, item := range items {
		if p.template != nil && p.inventory.Outdated(item.Live) {
			errs = append(errs, p.inventory.Remark(ctx, item))
		}
	}
	if int(p.status.RenderedCount) <= maxListed {
		p.relist(items)
	}
	return items, errors.Join(errs...)
}

// relist adds the objects that status does not list. It removes none: a missing one is still rendered.
func (p *pass) relist(items []inventory.Item) {
	resources, listed := p.status.RenderedResources, p.stored().Generations
	for _, item := range items {
		if _, ok := listed[item.ID]; !ok && !item.Terminating {
			resources = append(resources, reference(item.ID, item.APIVersion, item.Generation, false))
		}
	}
	p.list(resources)
}
