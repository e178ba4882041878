package rbac

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
)

// CanActAs is CanImpersonate for a user name of any kind.
func (o *Operator) CanActAs(ctx context.Context, user string) (bool, error) {
	if namespace, name, err := serviceaccount.SplitUsername(user); err == nil {
		return o.CanImpersonate(ctx, namespace, name)
	}
	return o.can(ctx, authorizationv1.ResourceAttributes{Verb: "impersonate", Resource: "users", Name: user})
}
