package v1alpha1

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// sweep removes the objects that members share, or made outside their namespaces, once none needs them.
// It also finds namespaces that were deployed to without an entry in status, as a crash may leave them.
func (r *Reconciler) sweep(ctx context.Context, f *fleet, selected sets.Set[string]) error {
	f.deploying.Lock()
	defer f.deploying.Unlock()
	// With the members held, nothing else changes the fleet.
	f.inventory.SetStored(inventory.Stored{Tracked: discovery.ParseGVKs(sets.List(f.tracked))})
	items, err := f.inventory.Walk(ctx, nil)
	needed, unknown := sets.Set[object.ID]{}, sets.Set[string]{}
	for namespace := range selected.Union(sets.KeySet(f.members)) {
		ids := r.claims.rendered(f.placement(namespace))
		if ids == nil && f.members[namespace].hasApplied() {
			unknown.Insert(namespace)
		}
		for id := range ids {
			needed.Insert(id)
		}
	}
	var unneeded []inventory.Item
	shared, inUse := sets.Set[string]{}, sets.Set[schema.GroupKind]{}
	for _, item := range items {
		writer, name := inventory.ReferenceOwnerOf(item.Live).Namespace, sharedName(item.ID)
		_, isMember := f.members[writer]
		switch {
		case writer == item.ID.Namespace && !f.shared.Has(name):
			if !isMember && !selected.Has(writer) && r.isActive(ctx, writer) {
				r.memberQueue.enqueue(f.placement(writer).Key(), await.PriorityBulk, "a sweep found its objects")
			}
		case needed.Has(item.ID), unknown.HasAny(writer, item.ID.Namespace), !isMember && selected.Has(writer):
		case isMember && hooks.IsHook(item.Live):
			// A hook that has left the render stays for as long as the member that ran it.
		case unknown.Len() == 0 || !f.shared.Has(name):
			unneeded = append(unneeded, item)
			continue
		}
		inUse.Insert(item.ID.GroupKind())
		if f.shared.Has(name) {
			shared.Insert(name)
		}
	}
	err = errors.Join(err, engine.Prune(ctx, f.inventory, unneeded))
	if err == nil && unknown.Len() == 0 {
		for id := range needed {
			inUse.Insert(id.GroupKind())
		}
		r.narrow(f, inUse, shared)
	}
	return err
}

func (r *Reconciler) isActive(ctx context.Context, name string) bool {
	namespace, _ := r.namespace(ctx, name) // One that cannot be read is tried in the next sweep.
	return namespace != nil && namespace.DeletionTimestamp == nil
}

// narrow forgets the kinds and the shared objects that a fleet no longer has.
func (r *Reconciler) narrow(f *fleet, inUse sets.Set[schema.GroupKind], shared sets.Set[string]) {
	tracked, watched := sets.Set[string]{}, sets.Set[discovery.Kind]{}
	for _, gvk := range discovery.ParseGVKs(sets.List(f.tracked)) {
		if !inUse.Has(gvk.GroupKind()) {
			continue
		}
		tracked.Insert(discovery.FormatGVK(gvk))
		if kind, err := r.Engine.Kinds.Nearest(gvk); err == nil {
			watched.Insert(kind)
		}
	}
	f.inventory.SetStored(inventory.Stored{Tracked: discovery.ParseGVKs(sets.List(tracked))})
	f.inventory.RetainWatches(watched)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tracked, f.shared = tracked, shared
}
