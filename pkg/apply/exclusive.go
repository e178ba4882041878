package apply

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// This file hands on what only one object can hold, such as a Service's node port, when an edit moves it to another.

// exclusiveValues returns the ports and addresses that an object of o's kind holds or asks for.
func (o *Object) exclusiveValues(u *unstructured.Unstructured) sets.Set[any] {
	held := sets.Set[any]{}
	o.traits().exclusive.Where(u.Object, u.Object, func(value, _ any) bool {
		values, isList := value.([]any)
		if !isList {
			values = []any{value}
		}
		for _, value := range values {
			switch value.(type) {
			case string, int64:
				held.Insert(value)
			}
		}
		return false
	})
	// These ask for none, or for any.
	return held.Delete("None", "", int64(0))
}

// needsFrom reports whether o asks for something that a live object holds.
func (o *Object) needsFrom(holder *object.Live) bool {
	return !o.traits().exclusive.Empty() && holder != nil && holder.ID != o.ID && holder.ID.GroupKind() == o.ID.GroupKind() &&
		o.exclusiveValues(o.body).Intersection(o.exclusiveValues(holder.Decode())).Len() > 0
}

func (a *Applier) outgoingHolders(writes []*Object) []inventory.Item {
	return slices.DeleteFunc(slices.Clone(a.Outgoing), func(item inventory.Item) bool {
		return !slices.ContainsFunc(writes, func(o *Object) bool { return o.needsFrom(item.Live) })
	})
}

// takesExclusive reports whether o needs something that the same edit frees: by a deletion, or by a change that itself
// needs nothing of o's.
func (a *Applier) takesExclusive(o *Object, writes []*Object) bool {
	return !o.traits().exclusive.Empty() && (len(a.outgoingHolders([]*Object{o})) > 0 || slices.ContainsFunc(writes, func(other *Object) bool {
		return o.needsFrom(other.live) && !other.needsFrom(o.live) && o.exclusiveValues(o.body).Intersection(o.exclusiveValues(other.body)).Len() == 0
	}))
}

// withoutExclusive returns a stand-in for a dry run. The server would refuse a port that is taken before it looks
// at anything else.
func (o *Object) withoutExclusive() *Object {
	standIn := *o
	standIn.body = &unstructured.Unstructured{Object: o.traits().exclusive.Strip(o.body.Object)}
	return &standIn
}

// makeWay deletes outgoing objects ahead of the prune.
func (a *Applier) makeWay(ctx context.Context, holders []inventory.Item) {
	if len(holders) > 0 {
		a.Disposals = a.Inventory.Dispose(ctx, holders, inventory.Prune)
	}
}
