package admission

import (
	"context"
	"errors"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/typedkind"
	"github.com/templateoperator/template-operator/pkg/typedkind/definition"
)

// refusalForKind says how a Template would break the objects of its kind, or is empty. It holds for every author.
func (a *Authors) refusalForKind(ctx context.Context, template, before *v2alpha1.Template) (string, error) {
	kind, publishes := typedkind.Of(template)
	if !publishes {
		return a.refusalOfRemoval(ctx, before)
	}
	served, err := a.ownCRD(ctx, kind)
	if served == nil {
		return "", err
	}
	refusal := typeChange(template, served)
	if refusal != "" && before.Spec.API == nil {
		return fmt.Sprintf("%s; or, if the kind has no objects, delete CustomResourceDefinition %s, which was published earlier", refusal, served.Name), nil
	}
	// The last edit may have yet to reach the CRD. If it never will, since it changed a type itself, this one may undo that.
	if refusal == "" && typeChange(before, served) == "" {
		pending, _ := definition.Build(definition.Input{Template: before}) // A spec that makes no CRD has published no type.
		refusal = typeChange(template, pending)
	}
	return refusal, nil
}

// typeChange says which of a CRD's fields a Template gives another type, or is empty. The CRD may be nil. Status reports
// the Template's other faults.
func typeChange(template *v2alpha1.Template, crd *apiextensionsv1.CustomResourceDefinition) string {
	if _, err := definition.Build(definition.Input{Template: template, Served: crd}); errors.Is(err, definition.ErrTypeChanged) {
		return v2alpha1.ReasonTypeChanged + ": " + err.Error()
	}
	return ""
}

// refusalOfRemoval is for a Template that is going to have no spec.api.
func (a *Authors) refusalOfRemoval(ctx context.Context, before *v2alpha1.Template) (string, error) {
	kind, published := typedkind.Of(before)
	if !published {
		return "", nil
	}
	if served, err := a.ownCRD(ctx, kind); served == nil {
		return "", err
	}
	objects, err := a.Dynamic.Resource(kind.Resource()).List(ctx, metav1.ListOptions{Limit: 1})
	switch {
	case isOutOfReach(err):
		return "", nil
	case err != nil:
		return "", fmt.Errorf("listing %s: %w", kind.CRDName(), err)
	case len(objects.Items) == 0:
		return "", nil
	}
	return fmt.Sprintf("spec.api cannot be removed while the kind %s has objects; delete them first: kubectl get %s -A lists them", kind.GVK.Kind, kind.CRDName()), nil
}

// ownCRD returns a kind's CRD, or nil if there is none that its Template has published.
func (a *Authors) ownCRD(ctx context.Context, kind typedkind.Kind) (*apiextensionsv1.CustomResourceDefinition, error) {
	whole, err := a.Dynamic.Resource(crdResource).Get(ctx, kind.CRDName(), metav1.GetOptions{})
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(whole.Object, crd)
	}
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading CustomResourceDefinition %s: %w", kind.CRDName(), err)
	}
	if published, _ := typedkind.OfCRD(crd); published != kind {
		return nil, nil
	}
	return crd, nil
}

var crdResource = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

// warningForKind is for a Template whose kind nobody can use.
func warningForKind(template *v2alpha1.Template) error {
	if api := template.Spec.API; api != nil && template.Spec.InstantiableBy == v2alpha1.InstantiableBySets {
		return fmt.Errorf("under instantiableBy: Sets, every %s stops with %s; set it to Kind or Anyone", api.Kind, v2alpha1.ReasonNotInstantiable)
	}
	return nil
}
