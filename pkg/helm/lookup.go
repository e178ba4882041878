// Package helm does for a rendered chart what Helm does in a cluster: it answers lookups, creates the
// contents of crds/ and runs hooks.
package helm

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/templateoperator/template-operator/pkg/access"
	"github.com/templateoperator/template-operator/pkg/kinds"
	"github.com/templateoperator/template-operator/pkg/render"
)

// Lookups answers a chart's calls of lookup.
type Lookups struct {
	Client dynamic.Interface
	Kinds  *kinds.Catalog
	// Only, if set, is the one namespace in which anything is found.
	Only string
}

// Find is a render.Request's Lookup. Its errors are transient: a failed lookup that passed for an empty
// one would have the chart replace a password.
func (l Lookups) Find(ctx context.Context, query render.Query) ([]byte, error) {
	kind, err := l.Kinds.Find(schema.FromAPIVersionAndKind(query.APIVersion, query.Kind))
	if errors.Is(err, kinds.ErrNotServed) {
		return nil, nil
	} else if err != nil {
		return nil, render.Transient(err)
	}
	namespace, visible := l.scope(kind, query)
	if !visible {
		return nil, nil
	}
	var found interface{ MarshalJSON() ([]byte, error) }
	resource, verb := l.Client.Resource(kind.Resource).Namespace(namespace), "get"
	if query.Name == "" {
		verb = "list"
		found, err = resource.List(ctx, metav1.ListOptions{})
	} else {
		found, err = resource.Get(ctx, query.Name, metav1.GetOptions{})
	}
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case apierrors.IsForbidden(err):
		return nil, render.Transient(fmt.Errorf("%w; grant that account the rule %s", err, access.Rule(kind.Resource.GroupResource(), verb)))
	case err != nil:
		return nil, render.Transient(err)
	}
	return found.MarshalJSON()
}

// scope returns the namespace to read in, and false if the query can find nothing.
func (l Lookups) scope(kind kinds.Kind, query render.Query) (string, bool) {
	switch {
	case !kind.Namespaced:
		return "", l.Only == ""
	case query.Namespace != "":
		return query.Namespace, l.Only == "" || l.Only == query.Namespace
	}
	return l.Only, query.Name == ""
}
