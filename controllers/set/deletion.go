package set

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// isUninstall reports whether a deleted set only goes with its CRD. It asks the server, since a cache that lagged by a
// moment would cost every tenant its objects.
func (r *Reconciler) isUninstall(ctx context.Context, state *setState) (bool, error) {
	if state.uninstall == nil {
		uninstall, err := discovery.IsBeingDeleted(ctx, r.APIReader, v2alpha1.GroupVersion.WithResource(v2alpha1.ResourceSets).GroupResource())
		if err != nil {
			return false, err
		}
		state.uninstall = &uninstall
	}
	return *state.uninstall, nil
}

// finishDeletion removes the finalizer of a set that has no member left in the cache. It does not wait for the
// instances to be torn down, which any tenant could prolong.
func (r *Reconciler) finishDeletion(ctx context.Context, set *v2alpha1.TemplateInstanceSet, state *setState) error {
	if !controllerutil.ContainsFinalizer(set, v2alpha1.SetFinalizer) {
		return nil
	}
	missed, err := r.cacheMissesMember(ctx, state)
	if err != nil {
		return err
	}
	if missed {
		r.setQueue.AddAfter(ctrl.Request{NamespacedName: state.key}, progressInterval)
		return nil
	}
	return object.EditFinalizers(ctx, r.Client, set, controllerutil.RemoveFinalizer, v2alpha1.SetFinalizer)
}

// cacheMissesMember looks for an instance that was created just before the set was deleted.
func (r *Reconciler) cacheMissesMember(ctx context.Context, state *setState) (bool, error) {
	if state.reconciling.Load() > 0 {
		return true, nil
	}
	labelled := &metav1.PartialObjectMetadataList{}
	labelled.SetGroupVersionKind(v2alpha1.GroupVersion.WithKind("TemplateInstanceList"))
	if err := r.APIReader.List(ctx, labelled, inventory.SetLabels(state.key)); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	server := r.Sets
	server.Reader = r.APIReader
	for i := range labelled.Items {
		if instance := &labelled.Items[i]; instance.DeletionTimestamp == nil {
			if member, err := server.Member(ctx, state.parsed, instance.Namespace); member != nil || err != nil {
				return true, err
			}
		}
	}
	return false, nil
}

// forget drops what is kept for a set that is gone. Another of the same name may now take over what it has left.
func (r *Reconciler) forget(key types.NamespacedName) {
	r.states.drop(key)
	for _, namesake := range r.states.named(key.Name) {
		namesake.changeAll()
		r.setQueue.Add(ctrl.Request{NamespacedName: namesake.key})
	}
}
