package v1alpha1

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	v1spec "github.com/templateoperator/template-operator/pkg/spec/v1alpha1"
)

// placementState is what is kept about a placement between reconciles. Only its own reconcile touches it.
type placementState struct {
	at      v1spec.Placement
	uid     types.UID
	enqueue func()
	// status is a TemplateInstance's as we last wrote it, which the cache may have yet to show.
	status *v1alpha1.TemplateInstanceStatus
	// statusInDoubt says that the last write of status failed, so the server may hold that one instead.
	statusInDoubt bool

	// The rest is nil while the placement is idle.
	engine *engine.Instance
	inputs *watch.Set
	// receipt is ahead of the stored one after a reconcile that could not write status.
	receipt *receipt
}

// stateFor returns a placement's state. Another instance of the same name inherits nothing.
func (r *Reconciler) stateFor(ctx context.Context, at v1spec.Placement, uid types.UID) (*placementState, error) {
	r.mu.Lock()
	state := r.placements[at]
	r.mu.Unlock()
	if state != nil && state.uid == uid {
		return state, nil
	}
	if state != nil {
		if err := r.forgetPlacement(ctx, at); err != nil {
			return nil, err
		}
	}
	state = &placementState{at: at, uid: uid, enqueue: func() {
		r.queueOf(at).enqueue(at.Key(), await.PriorityNormal, "one of its objects, or something that it reads or waits for, changed")
	}}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.placements[at] = state
	return state, nil
}

// open readies a placement for the engine.
func (r *Reconciler) open(state *placementState, references inventory.References) {
	if state.engine == nil {
		owner := inventory.Owner{Namespace: state.at.Namespace, Name: state.at.Name, UID: state.uid, References: &references}
		state.engine = r.Engine.Open(owner, state.enqueue, state.at.Records()...)
	}
	state.engine.Inventory.SetReferences(references)
}

// makeIdle closes all that a placement needs only in order to sync.
func (r *Reconciler) makeIdle(state *placementState) {
	if state.engine != nil {
		state.engine.Close()
	}
	if state.inputs != nil {
		state.inputs.Close()
	}
	state.engine, state.inputs, state.receipt = nil, nil, nil
	r.claims.suspend(state.at)
}

// forgetPlacement drops one that is no longer deployed to, with its generated values.
func (r *Reconciler) forgetPlacement(ctx context.Context, at v1spec.Placement) error {
	for _, key := range at.Records() {
		if err := r.Engine.Records.Put(ctx, key, nil); err != nil {
			return err
		}
	}
	r.mu.Lock()
	state := r.placements[at]
	delete(r.placements, at)
	r.mu.Unlock()
	if state != nil {
		r.makeIdle(state)
	}
	r.claims.drop(at)
	return nil
}
