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
		held.Insert(scalarsOf(value)...)
		return false
	})
	// These ask for none, or for any.
	return held.Delete("None", "", int64(0))
}

func scalarsOf(value any) (scalars []any) {
	switch value := value.(type) {
	case string, int64:
		return []any{value}
	case []any:
		for _, item := range value {
			scalars = append(scalars, scalarsOf(item)...)
		}
	}
	return scalars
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

// freedFor returns what o asks for and the same edit frees: by a deletion, or by a change that itself needs nothing of o's.
func (a *Applier) freedFor(o *Object, writes []*Object) sets.Set[any] {
	if o.traits().exclusive.Empty() {
		return nil
	}
	freed := sets.Set[any]{}
	for _, item := range a.outgoingHolders([]*Object{o}) {
		freed = freed.Union(o.exclusiveValues(item.Decode()))
	}
	for _, other := range writes {
		if o.needsFrom(other.live) && !other.needsFrom(o.live) {
			freed = freed.Union(o.exclusiveValues(other.live.Decode()).Difference(o.exclusiveValues(other.body)))
		}
	}
	return freed.Intersection(o.exclusiveValues(o.body))
}

// without returns a stand-in for a dry run, which does not ask for these values. The server would refuse a port that
// is taken before it looks at anything else.
func (o *Object) without(freed sets.Set[any]) *Object {
	fields := o.traits().exclusive.Where(o.body.Object, o.body.Object, func(value, _ any) bool { return freed.HasAny(scalarsOf(value)...) })
	standIn := *o
	standIn.body = &unstructured.Unstructured{Object: fields.Strip(o.body.Object)}
	return &standIn
}

// makeWay deletes outgoing objects ahead of the prune.
func (a *Applier) makeWay(ctx context.Context, holders []inventory.Item) {
	if len(holders) > 0 {
		a.Disposals = append(a.Disposals, a.Inventory.Dispose(ctx, holders, inventory.Prune)...)
	}
}
