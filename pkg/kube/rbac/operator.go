// Package rbac asks the API server who may do what, and turns refusals into advice.
package rbac

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
		return fmt.Errorf("the operator is forbidden to %s %s; %s", strings.Join(missing, ", "), resource, manageAdvice(resource))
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

// Rule spells an RBAC rule as it would stand in a Role.
func Rule(resource schema.GroupResource, verbs ...string) string {
	return fmt.Sprintf(`{apiGroups: [%q], resources: [%q], verbs: ["%s"]}`, resource.Group, resource.Resource, strings.Join(verbs, `", "`))
}

func manageAdvice(resource schema.GroupResource) string {
	return "grant its ServiceAccount a ClusterRole with the rule " + Rule(resource, "get", "list", "watch", "create", "patch", "delete")
}

// Explain adds the rule to grant to a 403 from RBAC. Other errors, such as a quota's 403, pass through.
func Explain(err error, resource schema.GroupResource) error {
	var status *apierrors.StatusError
	if !errors.As(err, &status) || !apierrors.IsForbidden(err) {
		return err
	}
	switch message := err.Error(); {
	case ImpersonationRefused(err) && status.ErrStatus.Details != nil:
		return fmt.Errorf("%w; in that namespace, grant the operator's account the rule %s", err, ImpersonationRule(status.ErrStatus.Details.Name))
	case strings.Contains(message, "attempting to grant RBAC permissions not currently held"):
		verb, roles := "escalate", resource
		if strings.HasSuffix(resource.Resource, "bindings") {
			verb, roles.Resource = "bind", "roles"
		}
		rule := strings.Replace(Rule(roles, verb), `["roles"]`, `["roles", "clusterroles"]`, 1)
		return fmt.Errorf("%w; grant that account those permissions, or the rule %s limited by resourceNames", err, rule)
	case strings.Contains(message, " cannot ") && strings.Contains(message, ` resource "`+resource.Resource+`"`):
		return fmt.Errorf("%w; grant that account the rule %s", err, Rule(resource, "get", "list", "watch", "create", "patch", "delete"))
	}
	return err
}
