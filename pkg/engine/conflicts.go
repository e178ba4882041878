package engine

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// checkClusterScope stops the install of a chart while one of its cluster-scoped objects or hooks belongs to
// somebody else. That usually means a second copy of something of which a cluster can have only one, and its
// hooks and controllers would work against the first. A takeover of a Helm release has a stricter check.
func (e *Engine) checkClusterScope(ctx context.Context, p *Plan) error {
	instance := p.desired.input.Instance
	if p.next.Hooks == nil || p.next.Hooks.Installed() {
		e.reserved.release(instance)
		return p.checkTakeover()
	}
	objects := slices.DeleteFunc(slices.Concat(p.desired.Objects, p.dueHooks()), func(o *apply.Object) bool {
		return o.ID.Namespace != "" || !o.Served() || o.Err != nil
	})
	unreserved := e.reserved.retain(instance, slices.DeleteFunc(slices.Clone(objects), func(o *apply.Object) bool {
		return instance.Inventory.Cached(o.Kind.Resource, o.ID) != nil
	}))
	if len(objects) == 0 {
		return nil
	}
	// An install that has got to its objects goes on, so that those are repaired. The error is that of a kind
	// that cannot be searched, which the prune reports.
	owned, _ := instance.ownedObjects()
	if slices.ContainsFunc(owned, func(live *object.Live) bool {
		return live.ID.Namespace != "" && !live.Terminating && !hooks.IsHook(live)
	}) {
		return nil
	}
	p.unreserved = unreserved
	return e.checkClaims(ctx, p.desired.input, objects)
}

// checkClaims stops an install, and ends its reservations, unless each of the objects is claimable.
func (e *Engine) checkClaims(ctx context.Context, input Input, objects []*apply.Object) error {
	object.InStages(objects, func(o *apply.Object) object.ID { return o.ID }, false, func(o *apply.Object) {
		o.Err = e.claimable(ctx, input, o)
	})
	var failed errorList
	for _, o := range objects {
		if o.Err != nil {
			failed = append(failed, fmt.Errorf("%s: %w", o.ID, o.Err))
		}
	}
	if len(failed) == 0 {
		return nil
	}
	e.reserved.release(input.Instance)
	return notInstalled(reasonFor(failed[0], ApplyFailed), failed)
}

func notInstalled(reason Reason, cause error) error {
	return &Failure{Reason: reason, Retry: true, Err: fmt.Errorf("nothing of the chart is installed, because of %w", cause)}
}

// claimable returns an error unless the object is absent, or the instance may apply over it.
func (e *Engine) claimable(ctx context.Context, input Input, o *apply.Object) error {
	inv := input.Instance.Inventory
	if live := inv.Cached(o.Kind.Resource, o.ID); live != nil {
		if _, conflict := inv.Claim(live, input.Policy.Adopt); conflict == nil {
			return nil
		}
	}
	live, err := inv.Fetch(ctx, o.Kind.Resource, o.ID)
	if live == nil {
		return err
	}
	_, conflict := inv.Claim(live, input.Policy.Adopt)
	if conflict != nil && input.Policy.ApplyAs != "" {
		// The operator's read must not tell an account about an object that it may not see.
		_, err := e.Clients.As(input.Policy.ApplyAs).Resource(o.Kind.Resource).Get(ctx, o.ID.Name, metav1.GetOptions{})
		if apierrors.IsForbidden(err) {
			return nil
		}
	}
	return conflict
}
