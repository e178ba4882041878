package instance

import (
	"context"
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/spec"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// errGone ends the reconcile of a deleted instance that needs nothing more from us.
var errGone = errors.New("the instance's finalizer is removed")

// teardown disposes of a deleted instance's objects, and then removes its finalizer.
func (r *Reconciler) teardown(ctx context.Context, s *scope) error {
	if !controllerutil.ContainsFinalizer(s.instance, v2alpha1.InstanceFinalizer) {
		return errGone
	}
	s.state.resolver.Close()
	result := r.Engine.Teardown(ctx, s.state.engine, s.stored, engine.TeardownOptions{
		InSteps: true,
		Cause: func(ctx context.Context) (inventory.DeletionCause, error) {
			return r.deletion.causeOf(ctx, s.instance.UID)
		},
	})
	s.stored = result.State
	if failure, ok := errors.AsType[*engine.Failure](result.Err); ok {
		reason := v2alpha1.ReasonDeletionBlocked
		if failure.Reason == engine.Waiting {
			reason = v2alpha1.ReasonWaiting
		}
		return &v2spec.Failure{Condition: v2alpha1.ConditionDeleting, Reason: reason, Err: failure.Err, Retry: true}
	}
	if result.Err != nil {
		return result.Err
	}
	next := s.metadata()
	controllerutil.RemoveFinalizer(next, v2alpha1.InstanceFinalizer)
	if err := r.patchMetadata(ctx, s, next); client.IgnoreNotFound(err) != nil {
		return err
	}
	return errGone
}

// deletionCauses tells an instance that somebody deleted from one that only goes with our CRD.
type deletionCauses struct {
	cache  spec.InstanceIndex
	server client.Reader

	mu sync.Mutex
	// deliberate holds the instances that are known to have been deleted while our CRD was not.
	deliberate sets.Set[types.UID]
}

// causeOf asks the server, since a cache that lagged by a moment would cost every tenant its workloads.
// One answer serves all the instances that were deleted before the question.
func (d *deletionCauses) causeOf(ctx context.Context, instance types.UID) (inventory.DeletionCause, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.deliberate.Has(instance) {
		return inventory.Teardown, nil
	}
	deleted := d.cache.Terminating()
	uninstall, err := discovery.IsBeingDeleted(ctx, d.server, v2alpha1.GroupVersion.WithResource("templateinstances").GroupResource())
	if uninstall {
		return inventory.Uninstall, nil
	}
	if err == nil {
		d.deliberate = deleted
	}
	return inventory.Teardown, err
}
