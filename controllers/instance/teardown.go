package instance

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
)

// errGone ends the pass over an instance that needs nothing more from us.
var errGone = errors.New("the instance is released")

// tearDown disposes of a deleted instance's objects. It needs only the inventory.
func (r *Reconciler) tearDown(ctx context.Context, p *pass) error {
	if !controllerutil.ContainsFinalizer(p.instance, v2alpha1.InstanceFinalizer) {
		return errGone
	}
	p.sources.Close()
	items, walkErr := p.inventory.Walk(ctx, nil)
	if await.Pending(walkErr) {
		return walkErr
	}
	key := client.ObjectKeyFromObject(p.instance)
	record, err := r.Records.Get(key)
	occasion := inventory.Teardown
	if err == nil && (len(items) > 0 || record != nil) {
		occasion, err = r.occasion(ctx, p.instance.UID)
	}
	if err != nil {
		return err
	}
	p.disposals = p.inventory.Dispose(ctx, items, occasion)
	if left, f := p.undisposed(nil, items, walkErr); f != nil {
		p.list(left)
		f.condition, f.reason = v2alpha1.ConditionDeleting, v2alpha1.ReasonDeletionBlocked
		return f
	}
	// After an uninstall the objects live on, and so do their passwords for whoever takes them back.
	if occasion == inventory.Teardown {
		if err := r.Records.Put(ctx, key, nil); err != nil {
			return err
		}
	}
	next := p.metadata()
	controllerutil.RemoveFinalizer(next, v2alpha1.InstanceFinalizer)
	if err := r.patchMetadata(ctx, p, next); client.IgnoreNotFound(err) != nil {
		return err
	}
	return errGone
}
