package object

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// EditFinalizers adds or removes a finalizer with edit, which is one of controllerutil's. It sends a patch only if
// that changes obj, and fails with a conflict if obj is out of date.
func EditFinalizers(ctx context.Context, server client.Writer, obj client.Object, edit func(client.Object, string) bool, finalizer string) error {
	before, _ := obj.DeepCopyObject().(client.Object)
	if !edit(obj, finalizer) {
		return nil
	}
	return server.Patch(ctx, obj, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
