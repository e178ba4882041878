// Package rbac asks the API server who may do what, and turns refusals into advice.
package rbac

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
)

// Operator checks the operator's own rights.
type Operator struct {
	reviews authorizationclient.SelfSubjectAccessReviewInterface
	// granted holds the authorizationv1.ResourceAttributes that were allowed. A right that is taken
	// away later shows as a 403 where it is used.
	granted sync.Map
	// asking keeps the instances of a new Template from all asking the same at once.
	asking singleflight.Group
}

// NewOperator returns a checker for the identity behind reviews.
func NewOperator(reviews authorizationclient.SelfSubjectAccessReviewInterface) *Operator {
	return &Operator{reviews: reviews}
}

// CanManage returns an error, with the rule to grant, unless the operator could watch and later remove
// objects of this resource in a namespace.
func (o *Operator) CanManage(ctx context.Context, resource schema.GroupResource, namespace string) error {
	var missing []string
	for _, verb := range []string{"list", "watch", "patch", "delete"} {
		wanted := authorizationv1.ResourceAttributes{Verb: verb, Group: resource.Group, Resource: resource.Resource}
		allowed, err := o.can(ctx, wanted)
		// Watches span the cluster, but a write needs only its own namespace.
		if err == nil && !allowed && namespace != "" && (verb == "patch" || verb == "delete") {
			wanted.Namespace = namespace
			allowed, err = o.can(ctx, wanted)
		}
		if err != nil {
			return err
		}
		if !allowed {
			missing = append(missing, verb)
		}
	}
	if len(missing) > 0 {
		return Denied("the operator is forbidden to %s %s; %s", strings.Join(missing, ", "), resource, manageAdvice(resource))
	}
	return nil
}

func (o *Operator) can(ctx context.Context, wanted authorizationv1.ResourceAttributes) (bool, error) {
	if _, ok := o.granted.Load(wanted); ok {
		return true, nil
	}
	allowed, err, _ := o.asking.Do(wanted.String(), func() (any, error) { return o.ask(ctx, wanted) })
	return allowed == true, err
}

func (o *Operator) ask(ctx context.Context, wanted authorizationv1.ResourceAttributes) (bool, error) {
	review, err := o.reviews.Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &wanted},
	}, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("checking the operator's rights: %w", err)
	}
	if review.Status.Allowed {
		o.granted.Store(wanted, true)
	}
	return review.Status.Allowed, nil
}
