// Package definition makes the CustomResourceDefinition of a kind that a Template publishes, and checks objects against
// it. It makes no requests.
package definition

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/fields"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// Input holds everything that a CRD depends on.
type Input struct {
	Template *v2alpha1.Template
	// Plan is the Template's declared status with any included fields. Without it, only the Template's own fields count.
	Plan *fields.Plan
	// Kept holds the other revisions that are kept.
	Kept []*v2alpha1.TemplateSpec
	// Served is the CRD as it is in the cluster, or nil.
	Served *apiextensionsv1.CustomResourceDefinition
	// Stored returns the spec of each stored object, and nil for one that has none. It is called at most once, and only
	// if the CRD would otherwise lose a field of Served, or newly require one. If it is nil, there are no objects.
	Stored func() ([]map[string]any, error)
}

// Build returns the CRD to apply. It returns Check's error, if there is one, and ErrTypeChanged for a Template that
// gives a served field another type.
func Build(in Input) (*apiextensionsv1.CustomResourceDefinition, error) {
	kind, publishes := typedkind.Of(in.Template)
	if !publishes {
		return nil, errors.New("the Template has no spec.api, so it publishes no kind")
	}
	if err := Check(in.Template, in.Plan); err != nil {
		return nil, err
	}
	root, err := in.rootSchema()
	if err != nil {
		return nil, err
	}
	root.Description = cmp.Or(in.Template.Spec.Description, fmt.Sprintf("%s is published by Template %s.", kind.GVK.Kind, kind.Template))
	crd := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{
			Name:        kind.CRDName(),
			Labels:      map[string]string{typedkind.LabelPublished: "true"},
			Annotations: map[string]string{typedkind.AnnotationTemplate: kind.Template.String()},
		},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: kind.GVK.Group,
			Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{
				Plural: kind.Plural, Singular: strings.ToLower(kind.GVK.Kind), Kind: kind.GVK.Kind, ListKind: kind.GVK.Kind + "List",
			},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: kind.GVK.Version, Served: true, Storage: true,
				Schema:                   &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: root},
				Subresources:             &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
				AdditionalPrinterColumns: columns(in.Template.Spec.API.Columns, root.Properties["status"]),
			}},
		},
	}
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	return crd, nil
}

func (in Input) rootSchema() (*schema, error) {
	served := rootOf(in.Served).DeepCopy()
	servedSpec := served.Properties["spec"]
	delete(servedSpec.Properties, typedkind.InstanceKey)

	var readErr error
	stored := sync.OnceValue(func() (specs []any) {
		specs, readErr = in.storedSpecs()
		return specs
	})
	spec, err := specSchema(&in.Template.Spec, in.Kept, servedSpec, stored)
	if err != nil {
		return nil, err
	}
	spec.Properties[typedkind.InstanceKey] = instanceOptionsSchema()

	root := &schema{Type: "object"}
	if len(spec.Required)+len(spec.AllOf) > 0 {
		root.Required = []string{"spec"}
	} else {
		// Server-side apply leaves a null when it removes the last value, and the server refuses a null that has no default.
		spec.Default = &apiextensionsv1.JSON{Raw: []byte("{}")}
	}
	root.Properties = properties{
		"apiVersion": {Type: "string"}, "kind": {Type: "string"}, "metadata": {Type: "object"},
		"spec": spec, "status": in.statusSchema(served.Properties["status"]),
	}
	return root, readErr
}

func (in Input) storedSpecs() ([]any, error) {
	if in.Served == nil || in.Stored == nil {
		return nil, nil
	}
	stored, err := in.Stored()
	if err != nil {
		return nil, fmt.Errorf("reading the objects of %s: %w", in.Served.Name, err)
	}
	specs := make([]any, len(stored))
	for i, spec := range stored {
		specs[i] = spec
	}
	return specs, nil
}

// IsServed reports whether a CRD in the cluster has all that Build has put in wanted. What others have added to its
// metadata and its names does not matter.
func IsServed(wanted, served *apiextensionsv1.CustomResourceDefinition) bool {
	return served != nil && reflect.DeepEqual(ownPart(wanted), ownPart(served))
}

// ownPart returns plain values, since the API server spells the JSON in a schema in a way of its own.
func ownPart(crd *apiextensionsv1.CustomResourceDefinition) (values any) {
	names := crd.Spec.Names
	names.ShortNames, names.Categories = nil, nil
	part := []any{crd.Labels[typedkind.LabelPublished], crd.Annotations[typedkind.AnnotationTemplate], crd.Spec.Group, crd.Spec.Scope, names, crd.Spec.Versions}
	_ = json.Unmarshal(object.Encode(part), &values) // It has just been encoded.
	return values
}
