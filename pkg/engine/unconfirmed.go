package engine

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// SearchedKinds returns, in order, the kinds in which the instance's objects are looked for.
func (s *State) SearchedKinds() []string {
	if len(s.UnconfirmedKinds) == 0 {
		return s.Kinds
	}
	return sets.List(sets.New(s.Kinds...).Insert(s.UnconfirmedKinds...))
}

// ConfirmKinds moves each unconfirmed kind to state's Kinds once the instance is left with an object of it, if the
// operator has the rights that applying one would need. owned is from Observe, and last from this reconcile's Apply, if
// it had one. A complete Apply has searched every kind, so the ones without an object are then forgotten.
func (i *Instance) ConfirmKinds(ctx context.Context, state *State, owned []*object.Live, last Result) {
	if len(state.UnconfirmedKinds) == 0 {
		return
	}
	namespaces := namespacesByKind(state.Objects, owned, last.Disposals)
	confirmed, complete := sets.New(state.Kinds...), last.Settled && last.Err == nil
	var unconfirmed []string
	for _, gvk := range discovery.ParseGVKs(state.UnconfirmedKinds) {
		name := discovery.FormatGVK(gvk)
		namespace, found := namespaces[gvk.GroupKind()]
		switch {
		case confirmed.Has(name):
		case found && i.mayManage(ctx, gvk, namespace):
			confirmed.Insert(name)
		case found || !complete:
			unconfirmed = append(unconfirmed, name)
		}
	}
	state.Kinds, state.UnconfirmedKinds = sets.List(confirmed), unconfirmed
}

// namespacesByKind returns, for each kind of which an object is left, the namespace of one.
func namespacesByKind(listed []Reference, owned []*object.Live, disposals []*inventory.Disposal) map[schema.GroupKind]string {
	disposed := sets.Set[object.ID]{}
	for _, d := range disposals {
		disposed.Insert(d.ID)
	}
	namespaces := map[schema.GroupKind]string{}
	for _, live := range owned {
		if !live.Terminating && !disposed.Has(live.ID) {
			namespaces[live.ID.GroupKind()] = live.ID.Namespace
		}
	}
	for _, reference := range listed {
		if !reference.Failed {
			namespaces[reference.ID.GroupKind()] = reference.ID.Namespace
		}
	}
	return namespaces
}

// mayManage takes an error for a no, since the next reconcile asks again.
func (i *Instance) mayManage(ctx context.Context, gvk schema.GroupVersionKind, namespace string) bool {
	kind, err := i.engine.Kinds.Nearest(gvk)
	return err == nil && i.engine.Rights.CanManage(ctx, kind.Resource.GroupResource(), namespace) == nil
}

// Expect lists a render's objects in state without applying them, so that the absent ones count as missing.
func (i *Instance) Expect(state *State, desired *Desired) {
	references, listed := slices.Clone(state.Objects), state.ObjectIDs()
	kinds := sets.New(state.UnconfirmedKinds...)
	for _, o := range desired.Objects {
		if o.Served() && o.Err == nil && !listed.Has(o.ID) {
			references = append(references, Reference{ID: o.ID, APIVersion: o.Kind.GVK.GroupVersion().String()})
			kinds.Insert(discovery.FormatGVK(o.Kind.GVK))
		}
	}
	state.setObjects(references)
	state.UnconfirmedKinds = sets.List(kinds)
	i.Load(*state)
}
