package v1alpha1

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// sweepPlan is what a sweep removes, and what the fleet has afterwards.
type sweepPlan struct {
	unneeded []inventory.Item
	inUse    sets.Set[schema.GroupKind]
	shared   sets.Set[string]
	// complete says that it is known what every member renders.
	complete bool
}

// sweep removes the objects that members share, or made outside their namespaces, once none needs them.
// It also finds namespaces that were deployed to without an entry in status, as a crash may leave them.
//
// It runs beside the members, so that neither holds a worker while the other is slow. A member claims its objects
// before it writes them: either the sweep sees the claim, or the member sees what is being swept and waits.
func (r *Reconciler) sweep(ctx context.Context, f *fleet, selected sets.Set[string]) error {
	f.mu.Lock()
	tracked, ended := sets.List(f.tracked), f.reconciles-f.reconciling.Len()
	f.mu.Unlock()
	f.inventory.SetStored(inventory.Stored{Tracked: discovery.ParseGVKs(tracked)})
	items, err := f.inventory.Walk(ctx, nil)
	plan := r.beginSweep(ctx, f, selected, items)
	defer f.endSweep()
	if err = errors.Join(err, engine.Prune(ctx, f.inventory, plan.unneeded)); err != nil || !plan.complete {
		return err
	}
	f.sweepErr = nil
	return r.narrow(f, plan, ended)
}

// beginSweep decides which of a fleet's objects are to go, and keeps the members from them until endSweep.
func (r *Reconciler) beginSweep(ctx context.Context, f *fleet, selected sets.Set[string], items []inventory.Item) sweepPlan {
	f.mu.Lock()
	defer f.mu.Unlock()
	needed, unknown := sets.Set[object.ID]{}, sets.Set[string]{}
	for namespace := range selected.Union(sets.KeySet(f.members)).Union(f.reconciling) {
		ids := r.claims.rendered(f.placement(namespace))
		if ids == nil && f.members[namespace].hasApplied() {
			unknown.Insert(namespace)
		}
		for id := range ids {
			needed.Insert(id)
		}
	}
	plan := sweepPlan{inUse: sets.Set[schema.GroupKind]{}, shared: sets.Set[string]{}, complete: unknown.Len() == 0}
	f.sweeping = sets.Set[object.ID]{}
	for _, item := range items {
		writer, name := inventory.ReferenceOwnerOf(item.Live).Namespace, sharedName(item.ID)
		_, isMember := f.members[writer]
		switch {
		case writer == item.ID.Namespace && !f.shared.Has(name):
			if !isMember && !selected.Has(writer) && r.isActive(ctx, writer) {
				r.memberQueue.enqueue(f.placement(writer).Key(), await.PriorityBulk, "a sweep found its objects")
			}
		case needed.Has(item.ID), unknown.HasAny(writer, item.ID.Namespace), !isMember && selected.Has(writer):
		case (isMember || f.reconciling.Has(writer)) && hooks.IsHook(item.Live):
			// A hook that has left the render stays for as long as the member that ran it.
		case plan.complete || !f.shared.Has(name):
			plan.unneeded = append(plan.unneeded, item)
			f.sweeping.Insert(item.ID)
			continue
		}
		plan.inUse.Insert(item.ID.GroupKind())
		if f.shared.Has(name) {
			plan.shared.Insert(name)
		}
	}
	for id := range needed {
		plan.inUse.Insert(id.GroupKind())
	}
	return plan
}

func (f *fleet) endSweep() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, resume := range f.afterSweep {
		resume()
	}
	f.sweeping = nil
	clear(f.afterSweep)
}

// awaitSweep returns a wait if the sweep is removing any of a member's objects, and then calls resume at its end.
func (f *fleet) awaitSweep(namespace string, ids sets.Set[object.ID], resume func()) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for id := range ids {
		if f.sweeping.Has(id) {
			f.afterSweep[namespace] = resume
			return await.For(await.Controller, "a sweep to remove an object that is to be made again")
		}
	}
	return nil
}

// beginMember tells the sweep that a member is being reconciled, until end is called.
func (f *fleet) beginMember(namespace string) (end func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reconciling.Insert(namespace)
	f.reconciles++
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.reconciling.Delete(namespace)
	}
}

func (r *Reconciler) isActive(ctx context.Context, name string) bool {
	namespace, _ := r.namespace(ctx, name) // One that cannot be read is tried in the next sweep.
	return namespace != nil && namespace.DeletionTimestamp == nil
}

// narrow forgets the kinds and the shared objects that a fleet no longer has. A member that ran beside the sweep may
// have added to them, so that takes a sweep in which none did. ended counts the reconciles from before this one.
func (r *Reconciler) narrow(f *fleet, plan sweepPlan, ended int) error {
	f.mu.Lock()
	gvks, tracked := discovery.ParseGVKs(sets.List(f.tracked)), sets.Set[string]{}
	gvks = slices.DeleteFunc(gvks, func(gvk schema.GroupVersionKind) bool { return !plan.inUse.Has(gvk.GroupKind()) })
	for _, gvk := range gvks {
		tracked.Insert(discovery.FormatGVK(gvk))
	}
	if f.reconciles == ended {
		f.tracked, f.shared = tracked, plan.shared
	}
	narrowed := f.tracked.Equal(tracked) && f.shared.Equal(plan.shared)
	f.mu.Unlock()
	if !narrowed {
		return await.For(await.Controller, "a moment at which no namespace is being deployed to")
	}
	watched := sets.Set[discovery.Kind]{}
	for _, gvk := range gvks {
		if kind, err := r.Engine.Kinds.Nearest(gvk); err == nil {
			watched.Insert(kind)
		}
	}
	f.inventory.SetStored(inventory.Stored{Tracked: gvks})
	f.inventory.RetainWatches(watched)
	return nil
}
