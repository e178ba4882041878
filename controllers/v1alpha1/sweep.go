package v1alpha1

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// sharedName spells an object as status.sharedObjects does.
func sharedName(id object.ID) string {
	return id.GroupKind().String() + "/" + id.Namespace + "/" + id.Name
}

func (e *Engine) isShared(at place, id object.ID) bool {
	f := e.fleet(at.Name)
	if at.kind != v1alpha1.KindClusterInstance || f == nil {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.shared.Has(sharedName(id))
}

// sweep removes the objects that members share, or made outside their namespaces, once none needs them.
// It also finds namespaces that were deployed to without a word in status, as a crash may leave them.
func (e *Engine) sweep(ctx context.Context, f *fleet, selected sets.Set[string]) error {
	f.deploying.Lock()
	defer f.deploying.Unlock()
	// With the members held, nothing else changes the fleet.
	f.inventory.SetStored(inventory.Stored{Tracked: discovery.ParseGVKs(sets.List(f.tracked))})
	items, err := f.inventory.Walk(ctx, nil)
	needed, unknown := sets.Set[object.ID]{}, sets.Set[string]{}
	for namespace := range selected.Union(sets.KeySet(f.members)) {
		ids := e.claims.rendered(f.place(namespace))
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
		keeper, name := inventory.KeeperOf(item.Live).Namespace, sharedName(item.ID)
		_, begun := f.members[keeper]
		switch {
		case keeper == item.ID.Namespace && !f.shared.Has(name):
			if !begun && !selected.Has(keeper) && e.isActive(ctx, keeper) {
				e.memberQueue.add(f.place(keeper).NamespacedName, bulk, 0)
			}
		case needed.Has(item.ID), unknown.HasAny(keeper, item.ID.Namespace), !begun && selected.Has(keeper):
		case unknown.Len() == 0 || !f.shared.Has(name):
			unneeded = append(unneeded, item)
			continue
		}
		inUse.Insert(item.ID.GroupKind())
		if f.shared.Has(name) {
			shared.Insert(name)
		}
	}
	_, disposalErr := dispose(ctx, f.inventory, unneeded, inventory.Prune)
	if err = errors.Join(err, disposalErr); err == nil && unknown.Len() == 0 {
		for id := range needed {
			inUse.Insert(id.GroupKind())
		}
		e.narrow(f, inUse, shared)
	}
	return err
}

func (e *Engine) isActive(ctx context.Context, name string) bool {
	namespace, _ := e.namespace(ctx, name) // One that cannot be read is tried in the next sweep.
	return namespace != nil && namespace.DeletionTimestamp == nil
}

// narrow forgets the kinds and the shared objects that a fleet no longer has.
func (e *Engine) narrow(f *fleet, inUse sets.Set[schema.GroupKind], shared sets.Set[string]) {
	tracked := sets.Set[string]{}
	for _, gvk := range discovery.ParseGVKs(sets.List(f.tracked)) {
		if inUse.Has(gvk.GroupKind()) {
			tracked.Insert(discovery.FormatGVK(gvk))
		}
	}
	e.watchOnly(f.inventory, tracked)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tracked, f.shared = tracked, shared
}
