package hooks

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
)

// removeInherited deletes what Helm's own run of a hook has left, wherever one of ours would be deleted. It never was
// the instance's, so it is deleted with the rights of the applying account.
func (r *Runner) removeInherited(ctx context.Context, h *hook) error {
	inv := r.Applier.Inventory
	old := inventory.Item{Live: inv.Cached(h.Kind.Resource, h.ID), Resource: h.Kind.Resource}
	if old.Live == nil || old.Terminating || !inv.Inherits(old.Live) || old.Annotations.Get(annotationEvents) == "" {
		return nil
	}
	if replaced := runs(h.ID) || (old.PruneDeletes() && (h.has(beforeCreation) || h.has(onSuccess))); !replaced {
		return nil
	}
	err := r.Applier.Client.Resource(old.Resource).Namespace(h.ID.Namespace).Delete(ctx, h.ID.Name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &old.UID, ResourceVersion: &old.ResourceVersion},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("%s could not be deleted: %w", h, rbac.Explain(err, old.Resource.GroupResource()))
	}
	return nil
}
