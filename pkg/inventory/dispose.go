package inventory

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
)

// Disposal is what became of one object.
type Disposal struct {
	Item
	// Orphaned is true if the object was left in place, and Deleted if we deleted it. Neither is
	// true of one that was already on its way out.
	Orphaned, Deleted bool
	Err               error
}

// Dispose deletes or releases each of the owner's items as its policy says, dependents first.
func (inv *Inventory) Dispose(ctx context.Context, items []Item, cause DeletionCause) []*Disposal {
	// A namespace stays for the sake of anything in it that is kept, or whose policy is unclear.
	holdsKept := sets.Set[string]{}
	for _, item := range items {
		if stays(item, cause, false) {
			holdsKept.Insert(item.ID.Namespace)
		}
	}
	var disposals, shelters, contents, namespaces []*Disposal
	for _, item := range items {
		d := &Disposal{Item: item}
		switch disposals = append(disposals, d); {
		case item.ID.GroupKind() != object.Namespace:
			contents = append(contents, d)
		case holdsKept.Has(item.ID.Name) && stays(item, cause, true) && !stays(item, cause, false):
			shelters = append(shelters, d)
		default:
			namespaces = append(namespaces, d)
		}
	}
	run := func(group []*Disposal) {
		object.InStages(group, func(d *Disposal) object.ID { return d.ID }, true, func(d *Disposal) {
			if d.Err == nil {
				inv.dispose(ctx, d, cause, holdsKept.Has(d.ID.Name))
			}
		})
	}

	// Such a namespace is released before its contents. Once those are, nothing would show why it must stay.
	run(shelters)
	for _, shelter := range shelters {
		for _, d := range contents {
			if shelter.Err != nil && d.ID.Namespace == shelter.ID.Name && stays(d.Item, cause, false) {
				d.Err = fmt.Errorf("it waits for the release of %s", shelter.ID)
			}
		}
	}
	run(contents)
	for _, d := range contents {
		// Its policy may be newer than the cache.
		if d.Orphaned || errors.As(d.Err, new(*PolicyError)) {
			holdsKept.Insert(d.ID.Namespace)
		}
	}
	run(namespaces)
	return disposals
}

func stays(item Item, cause DeletionCause, holdsKept bool) bool {
	decided, err := policyOf(item.Live, cause, holdsKept)
	return err != nil || decided == policyOrphan
}

func (inv *Inventory) dispose(ctx context.Context, d *Disposal, cause DeletionCause, holdsKept bool) {
	d.Err = inv.whileCurrent(ctx, d.Item, func(item Item) error {
		if !inv.Owns(item.Live) {
			return nil
		}
		if item.Terminating {
			_, err := inv.RemoveFinalizer(ctx, item)
			return err
		}
		decided, err := policyOf(item.Live, cause, holdsKept)
		if err == nil && decided == policyOrphan {
			err = inv.release(ctx, item)
			d.Orphaned = err == nil
		} else if err == nil {
			err = inv.Delete(ctx, item)
			d.Deleted = err == nil
		}
		return err
	})
	if d.Err == nil {
		inv.forget(d.ID)
	}
}

// RemoveFinalizer takes our finalizer off an object, if it is still as item saw it.
func (inv *Inventory) RemoveFinalizer(ctx context.Context, item Item) (*object.Live, error) {
	if !hasFinalizer(item.Live) {
		return item.Live, nil
	}
	return inv.patch(ctx, item, metadataPatch{Finalizers: withoutFinalizer(item.Live)})
}

// Delete deletes an object if it is still as item saw it, so that a policy added a moment ago is never
// overlooked. The finalizer goes first: the labels remain to find the object by if the rest fails.
func (inv *Inventory) Delete(ctx context.Context, item Item) error {
	live, err := inv.RemoveFinalizer(ctx, item)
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
	if informer := inv.informers[item.Resource]; informer != nil && err == nil {
		informer.Drop(live)
	} else if informer != nil {
		informer.Put(live)
	}
	return rbac.Explain(err, item.Resource.GroupResource())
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
	if informer := inv.informers[item.Resource]; informer != nil && err == nil {
		informer.Drop(live)
	}
	return err
}
