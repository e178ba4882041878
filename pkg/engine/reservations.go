package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// reservations holds the cluster-scoped objects that the installs under way have yet to create. Without it, two
// installs that start together would both find such an object absent. Only Apply adds to it, so one preview never
// affects another.
type reservations struct {
	mu   sync.Mutex
	held map[*Instance]sets.Set[object.ID]
}

// add reserves all of the objects for an instance. If another owner has one, the instance is left with none, so
// that no two wait for each other.
func (r *reservations) add(instance *Instance, objects []*apply.Object) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, o := range objects {
		for other, ids := range r.held {
			// One owner may have an Instance for each of several namespaces, which share such objects.
			if ids.Has(o.ID) && other.owner != instance.owner {
				delete(r.held, instance)
				return fmt.Errorf("%s: another instance is being installed and is about to create it; "+
					"give it another name in the chart's values, or delete one of the instances", o.ID)
			}
		}
	}
	if r.held == nil {
		r.held = map[*Instance]sets.Set[object.ID]{}
	}
	r.held[instance] = idsOf(objects).Union(r.held[instance])
	return nil
}

// retain ends the instance's reservations but for those of the given objects, and returns the objects that have none.
func (r *reservations) retain(instance *Instance, objects []*apply.Object) []*apply.Object {
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := r.held[instance].Intersection(idsOf(objects))
	if kept.Len() == 0 {
		delete(r.held, instance)
	} else {
		r.held[instance] = kept
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o *apply.Object) bool { return kept.Has(o.ID) })
}

func (r *reservations) release(instance *Instance) { r.retain(instance, nil) }

func idsOf(objects []*apply.Object) sets.Set[object.ID] {
	ids := sets.Set[object.ID]{}
	for _, o := range objects {
		ids.Insert(o.ID)
	}
	return ids
}

// reserveClusterScope reserves what checkClusterScope found absent, or stops the install.
func (e *Engine) reserveClusterScope(ctx context.Context, p *Plan) error {
	input := p.desired.input
	objects, err := e.creatable(ctx, input.Policy.ApplyAs, p.unreserved)
	if err != nil || len(objects) == 0 {
		return err
	}
	if err := e.reserved.add(input.Instance, objects); err != nil {
		return notInstalled(OwnershipConflict, err)
	}
	// Since the plan was made, another install may have created one and ended its reservation.
	return e.checkClaims(ctx, input, objects)
}

// creatable returns the objects that a user may create, or all of them for the operator. An account must not hold
// up the installs of others with a name that it could never take.
func (e *Engine) creatable(ctx context.Context, user string, objects []*apply.Object) ([]*apply.Object, error) {
	if user == "" {
		return objects, nil
	}
	reviews := e.Clients.As(user).Resource(authorizationv1.SchemeGroupVersion.WithResource("selfsubjectaccessreviews"))
	var allowed []*apply.Object
	for _, o := range objects {
		review, err := reviews.Create(ctx, &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": authorizationv1.SchemeGroupVersion.String(), "kind": "SelfSubjectAccessReview",
			"spec": map[string]any{"resourceAttributes": map[string]any{
				"verb": "create", "group": o.Kind.Resource.Group, "resource": o.Kind.Resource.Resource, "name": o.ID.Name,
			}},
		}}, metav1.CreateOptions{})
		if err != nil {
			return nil, notInstalled(ApplyFailed, fmt.Errorf("%s: the right to create it could not be checked: %w", o.ID, err))
		}
		if may, _, _ := unstructured.NestedBool(review.Object, "status", "allowed"); may {
			allowed = append(allowed, o)
		}
	}
	return allowed, nil
}
