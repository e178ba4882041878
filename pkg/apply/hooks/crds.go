package hooks

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

// CRDs creates the contents of a chart's crds/ folders. They get no marks, so every instance shares them
// and none updates or deletes them.
type CRDs struct {
	Client dynamic.Interface
	Kinds  *discovery.Catalog
	// Namespace takes the namespaced objects that name none.
	Namespace string
	// Others asks for the objects that are not CRDs too. No cache knows of those, so each costs a request.
	Others bool
}

// Needed reports whether Ensure could have anything to do for a render, without decoding its CRDs.
func (c CRDs) Needed(rendered *render.Result) bool {
	return c.Others || slices.ContainsFunc(rendered.DefinedKinds(), c.lacks)
}

// Missing returns the CRDs that Ensure would create.
func (c CRDs) Missing(documents []manifest.Document) (missing []*unstructured.Unstructured) {
	for _, document := range documents {
		if u := document.Object; u.GroupVersionKind().GroupKind() == object.CRD && !c.served(u) {
			missing = append(missing, u)
		}
	}
	return missing
}

// Ensure creates what is missing. It returns a *Pending until the new kinds are served.
func (c CRDs) Ensure(ctx context.Context, documents []manifest.Document) error {
	var pending error
	for _, document := range documents {
		u := document.Object
		isCRD := u.GroupVersionKind().GroupKind() == object.CRD
		if (isCRD && c.served(u)) || (!isCRD && !c.Others) {
			continue
		}
		if err := c.create(ctx, u); err != nil {
			return fmt.Errorf("%s, from the chart's crds/: %w", object.IDOf(u), err)
		}
		if isCRD && pending == nil {
			pending = &Pending{Message: fmt.Sprintf("the chart's CRD %s is not Established yet", u.GetName())}
		}
	}
	return pending
}

func (c CRDs) served(crd *unstructured.Unstructured) bool {
	defined, _ := discovery.DefinedBy(crd)
	return !c.lacks(defined.GVK.GroupKind())
}

// lacks reports whether the cluster has a kind in no version.
func (c CRDs) lacks(kind schema.GroupKind) bool {
	_, err := c.Kinds.Nearest(kind.WithVersion(""))
	return err != nil
}

func (c CRDs) create(ctx context.Context, u *unstructured.Unstructured) error {
	kind, err := c.Kinds.Find(u.GroupVersionKind())
	if err != nil {
		return err
	}
	if !kind.Namespaced {
		u.SetNamespace("")
	} else if u.GetNamespace() == "" {
		u.SetNamespace(c.Namespace)
	}
	_, err = c.Client.Resource(kind.Resource).Namespace(u.GetNamespace()).Create(ctx, u, metav1.CreateOptions{FieldManager: object.FieldManager})
	switch {
	case apierrors.IsAlreadyExists(err):
		return nil
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w; install it by hand, or grant that account the rule %s", err, rbac.Rule(kind.Resource.GroupResource(), "create"))
	}
	return err
}
