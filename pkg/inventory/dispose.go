package inventory

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/templateoperator/template-operator/pkg/access"
	"github.com/templateoperator/template-operator/pkg/object"
)

// Disposal is what became of one object.
type Disposal struct {
	Item
	// Released is true if the object was left in place, and Deleted if we deleted it. Neither is
	// true of one that was already on its way out.
	Released, Deleted bool
	Err               error
}

// Dispose deletes or releases each of the owner's items as its policy says, dependents first.
func (inv *Inventory) Dispose(ctx context.Context, items []Item, occasion Occasion) []*Disposal {
	// A namespace stays for the sake of anything in it that is kept, or whose policy is unclear.
	holdsKept := sets.Set[string]{}
	disposals := make([]*Disposal, len(items))
	for i, item := range items {
		disposals[i] = &Disposal{Item: item}
		if decided, err := policyOf(item.Live, occasion, false); err != nil || decided == policyOrphan {
			holdsKept.Insert(item.ID.Namespace)
		}
	}
	object.InStages(disposals, func(d *Disposal) object.ID { return d.ID }, true, func(d *Disposal) {
		d.Err = inv.whileCurrent(ctx, d.Item, func(item Item) error {
			if !inv.Owns(item.Live) {
				return nil
			}
			if item.Terminating {
				_, err := inv.LetGo(ctx, item)
				return err
			}
			decided, err := policyOf(item.Live, occasion, holdsKept.Has(item.ID.Name))
			if err == nil && decided == policyOrphan {
				err = inv.release(ctx, item)
				d.Released = err == nil
			} else if err == nil {
				err = inv.Delete(ctx, item)
				d.Deleted = err == nil
			}
			return err
		})
		if d.Err == nil {
			inv.forget(d.ID)
		}
	})
	return disposals
}

// LetGo takes our finalizer off an object, if it is still as item saw it.
func (inv *Inventory) LetGo(ctx context.Context, item Item) (*object.Live, error) {
	if !hasFinalizer(item.Live) {
		return item.Live, nil
	}
	return inv.patch(ctx, item, metadataPatch{Finalizers: withoutFinalizer(item.Live)})
}

// Delete deletes an object if it is still as item saw it, so that a policy added a moment ago is never
// overlooked. The finalizer goes first: the labels remain to find the object by if the rest fails.
func (inv *Inventory) Delete(ctx context.Context, item Item) error {
	live, err := inv.LetGo(ctx, item)
	if err != nil {
		return err
	}
	preconditions := &metav1.Preconditions{UID: &live.UID}
	if !hasFinalizer(item.Live) {
		preconditions.ResourceVersion = &live.ResourceVersion
	}
	err = inv.client.Resource(item.Resource).Namespace(item.ID.Namespace).Delete(ctx, item.ID.Name, metav1.DeleteOptions{
		Preconditions: preconditions,
		// A Job would otherwise leave its Pods behind.
		PropagationPolicy: ptr.To(metav1.DeletePropagationBackground),
	})
	if feed := inv.feeds[item.Resource]; feed != nil && err == nil {
		feed.Drop(live)
	} else if feed != nil {
		feed.Put(live)
	}
	return access.Explain(err, item.Resource.GroupResource())
}

// unmark leaves only AnnotationRef, by which the same instance can take the object back.
func (o Owner) unmark(live *object.Live) metadataPatch {
	if o.References != nil {
		return withoutController(live)
	}
	patch := metadataPatch{
		Finalizers:  withoutFinalizer(live),
		Labels:      map[string]*string{},
		Annotations: map[string]*string{AnnotationStamp: nil, AnnotationRef: ptr.To(o.ref())},
	}
	for _, key := range markLabels {
		patch.Labels[key] = nil
	}
	return patch
}

func (inv *Inventory) release(ctx context.Context, item Item) error {
	live, err := inv.patch(ctx, item, inv.owner.unmark(item.Live))
	if feed := inv.feeds[item.Resource]; feed != nil && err == nil {
		feed.Drop(live)
	}
	return err
}
