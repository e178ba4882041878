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

// Disposal is the outcome of deleting or orphaning one object.
type Disposal struct {
	Item
	// Orphaned is true if the object was left in place, and Deleted if we deleted it. Neither is true for an
	// object that was already terminating.
	Orphaned, Deleted bool
	Err               error

	// onlyDelete asks to leave an object as it is unless it is to be deleted, and passedOver says that it was.
	onlyDelete, passedOver bool
}

// Dispose deletes or orphans each of the owner's items as its policy says, dependents first.
func (inv *Inventory) Dispose(ctx context.Context, items []Item, cause DeletionCause) []*Disposal {
	holdsKept := namespacesOfKept(items, cause)
	var disposals, keptNamespaces, contents, namespaces []*Disposal
	for _, item := range items {
		d := &Disposal{Item: item}
		disposals = append(disposals, d)
		switch {
		case item.ID.GroupKind() != object.Namespace:
			contents = append(contents, d)
		case holdsKept.Has(item.ID.Name) && isKept(item, cause, true) && !isKept(item, cause, false):
			keptNamespaces = append(keptNamespaces, d)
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

	// A Namespace that is kept only for its contents is orphaned before them. Once they are orphaned, a retry
	// could no longer tell why the Namespace must stay.
	run(keptNamespaces)
	for _, namespace := range keptNamespaces {
		for _, d := range contents {
			if namespace.Err != nil && d.ID.Namespace == namespace.ID.Name && isKept(d.Item, cause, false) {
				d.Err = fmt.Errorf("it waits for the release of %s", namespace.ID)
			}
		}
	}
	run(contents)
	for _, d := range contents {
		// The object's policy may have changed since the cache saw it.
		if d.Orphaned || errors.As(d.Err, new(*PolicyError)) {
			holdsKept.Insert(d.ID.Namespace)
		}
	}
	run(namespaces)
	return disposals
}

// PreviewTeardown returns the items that a teardown would delete, and those that it would leave in place.
func PreviewTeardown(items []Item) (deleted, kept []object.ID) {
	holdsKept := namespacesOfKept(items, Teardown)
	for _, item := range items {
		switch {
		case item.Terminating:
		case isKept(item, Teardown, holdsKept.Has(item.ID.Name)):
			kept = append(kept, item.ID)
		default:
			deleted = append(deleted, item.ID)
		}
	}
	return deleted, kept
}

// namespacesOfKept returns the namespaces with an object that is kept, or has an invalid policy. Their Namespaces are kept too.
func namespacesOfKept(items []Item, cause DeletionCause) sets.Set[string] {
	names := sets.Set[string]{}
	for _, item := range items {
		if isKept(item, cause, false) {
			names.Insert(item.ID.Namespace)
		}
	}
	return names
}

func isKept(item Item, cause DeletionCause, holdsKept bool) bool {
	decided, err := policyOf(item.Live, cause, holdsKept)
	return err != nil || decided == policyOrphan
}

func (inv *Inventory) dispose(ctx context.Context, d *Disposal, cause DeletionCause, holdsKept bool) {
	d.Err = inv.retryOnConflict(ctx, d.Item, func(item Item) error {
		if !inv.Owns(item.Live) {
			return nil
		}
		if item.Terminating {
			_, err := inv.RemoveFinalizer(ctx, item)
			return inv.unlessUnserved(item.ID.GroupKind(), err)
		}
		decided, err := policyOf(item.Live, cause, holdsKept)
		switch {
		case err != nil:
		case decided == policyOrphan && d.onlyDelete:
			d.Item, d.passedOver = item, true
		case decided == policyOrphan:
			err = inv.orphan(ctx, item)
			d.Orphaned = err == nil
		default:
			err = inv.Delete(ctx, item)
			d.Deleted = err == nil
		}
		return inv.unlessUnserved(item.ID.GroupKind(), err)
	})
	if d.Err == nil && !d.passedOver {
		inv.dropWritten(d.ID)
	}
}

// RemoveFinalizer takes our finalizer off an object, if the object is still at item's resourceVersion.
func (inv *Inventory) RemoveFinalizer(ctx context.Context, item Item) (*object.Live, error) {
	if !hasFinalizer(item.Live) {
		return item.Live, nil
	}
	return inv.patch(ctx, item, metadataPatch{Finalizers: withoutFinalizer(item.Live)})
}

// Delete deletes an object if it is still at item's resourceVersion, so that a policy added a moment ago is never
// overlooked. The finalizer is removed first. If the deletion then fails, the labels remain to find the object by.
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
	if informer := inv.informerOf(item.Resource); informer != nil && err == nil {
		informer.Drop(live)
	} else if informer != nil {
		informer.Put(live)
	}
	return rbac.Explain(err, item.Resource.GroupResource())
}

// orphanPatch removes the marks of ownership except AnnotationRef, by which the same instance can take the object back.
func (o Owner) orphanPatch(live *object.Live) metadataPatch {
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

func (inv *Inventory) orphan(ctx context.Context, item Item) error {
	live, err := inv.patch(ctx, item, inv.owner.orphanPatch(item.Live))
	if informer := inv.informerOf(item.Resource); informer != nil && err == nil {
		informer.Drop(live)
	}
	return err
}
