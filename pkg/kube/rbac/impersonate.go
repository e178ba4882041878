package rbac

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/templateoperator/template-operator/pkg/kube/codec"
)

// AccountUser returns a ServiceAccount's user name.
func AccountUser(namespace, name string) string {
	return "system:serviceaccount:" + namespace + ":" + name
}

// Clients makes clients that share the operator's connections.
type Clients struct {
	config    *rest.Config
	transport http.RoundTripper
	own       dynamic.Interface
}

// NewClients returns clients for the cluster and identity of config.
func NewClients(config *rest.Config, shared *http.Client) (*Clients, error) {
	own, err := codec.NewDynamic(config, shared)
	return &Clients{config: config, transport: shared.Transport, own: own}, err
}

// As returns a client that impersonates user or, for "", the operator's own. It names no groups: the
// server adds an account's own, and naming them would need a wider grant.
func (c *Clients) As(user string) dynamic.Interface {
	if user == "" {
		return c.own
	}
	impersonating := transport.NewImpersonatingRoundTripper(transport.ImpersonationConfig{UserName: user}, c.transport)
	client, err := codec.NewDynamic(c.config, &http.Client{Transport: impersonating})
	if err != nil {
		panic(fmt.Sprintf("a configuration that NewClients accepted is now refused: %v", err))
	}
	return client
}

// CanImpersonate reports whether the operator may act as a ServiceAccount.
func (o *Operator) CanImpersonate(ctx context.Context, namespace, name string) (bool, error) {
	return o.can(ctx, Impersonate(namespace, name))
}

// Impersonate describes the right to act as a ServiceAccount.
func Impersonate(namespace, name string) authorizationv1.ResourceAttributes {
	return authorizationv1.ResourceAttributes{Verb: "impersonate", Resource: "serviceaccounts", Namespace: namespace, Name: name}
}

// ImpersonationRule spells the RBAC rule that allows acting as one ServiceAccount.
func ImpersonationRule(name string) string {
	return fmt.Sprintf(`{apiGroups: [""], resources: ["serviceaccounts"], resourceNames: [%q], verbs: ["impersonate"]}`, name)
}

// ImpersonationRefused reports whether a 403 is the operator's, rather than the impersonated account's.
func ImpersonationRefused(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot impersonate")
}
