package instance

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/spec"
)

// wantedGone holds the instances that are known to have been deleted while our CRD was not.
type wantedGone struct {
	sync.Mutex
	uids sets.Set[types.UID]
}

// occasion tells a wanted teardown from one that only follows the deletion of our CRD. It asks the
// server, since a cache that lagged by a moment would cost every tenant its workloads. One answer
// serves all the instances that were deleted before the question.
func (r *Reconciler) occasion(ctx context.Context, instance types.UID) (inventory.DeletionCause, error) {
	r.wanted.Lock()
	defer r.wanted.Unlock()
	if r.wanted.uids.Has(instance) {
		return inventory.Teardown, nil
	}
	deleted, err := spec.Terminating(ctx, r.Client)
	if err != nil {
		return inventory.Teardown, err
	}
	// Every teardown waits for this answer.
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(object.CRD.WithVersion("v1"))
	err = r.APIReader.Get(ctx, client.ObjectKey{Name: "templateinstances." + v2alpha1.GroupVersion.Group}, crd)
	if apierrors.IsNotFound(err) || crd.DeletionTimestamp != nil {
		return inventory.Uninstall, nil
	}
	if err == nil {
		r.wanted.uids = deleted
	}
	return inventory.Teardown, err
}
