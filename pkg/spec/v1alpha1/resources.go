// Package v1alpha1 turns a v1alpha1 Template, an instance's parameters and a namespace into
// the engine's input. It does no I/O, so the manager and the command line share it.
package v1alpha1

import (
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Error is a failure with the reason that an instance reports for it.
type Error struct {
	Reason string
	Err    error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Resources is what a Template gives in one namespace. Its objects are Manifests, then those of the two
// renders, then the copies of Mappings.
type Resources struct {
	Manifests []manifest.Document
	// GoTemplate and Chart are nil if the Template has none.
	GoTemplate *render.Request
	Chart      *Chart
	Mappings   []Mapping
}

// New returns the resources for a namespace, of which it reads the name, labels and annotations. It fails
// with an *Error.
func New(template *v1alpha1.Template, given []v1alpha1.Parameter, namespace metav1.Object, limits render.Limits) (*Resources, error) {
	values, err := resolve(template, given, namespace)
	if err != nil {
		return nil, &Error{v1alpha1.ReasonReplaceParameters, err}
	}
	s := &substitution{values: values, limit: limits.TextBytes}
	resources := &template.Resources
	result := &Resources{Mappings: mappings(resources.ResourceMappings)}
	for i, raw := range resources.Manifests {
		documents, err := s.manifest(raw.Raw)
		if err != nil {
			err.Err = messages.Fieldf(fmt.Sprintf("resources.manifests[%d]", i), "%w", err.Err)
			return nil, err
		}
		for _, document := range documents {
			document.Number = i + 1
			result.Manifests = append(result.Manifests, document)
		}
	}
	if resources.GoTemplate != "" {
		result.GoTemplate = &render.Request{
			Body: resources.GoTemplate, RootParameters: true, Parameters: values.root(), Untrusted: values.given,
			Instance: render.Instance{Namespace: namespace.GetName()},
		}
	}
	if resources.Helm != nil {
		s.forChart = true
		if result.Chart, err = s.chart(template.Name, resources.Helm); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func (s *substitution) manifest(raw []byte) ([]manifest.Document, *Error) {
	var tree any
	if err := utiljson.Unmarshal(raw, &tree); err != nil {
		return nil, &Error{v1alpha1.ReasonParsingManifests, err}
	}
	tree, err := s.walk(tree, true)
	if err != nil {
		return nil, &Error{v1alpha1.ReasonReplaceParameters, err}
	}
	documents, err := manifest.Parse(object.Encode(tree), 0)
	if positioned, ok := errors.AsType[*manifest.PositionError](err); ok {
		// The position is in a text that the user has never seen.
		err = positioned.Err
	}
	if err != nil {
		return nil, &Error{v1alpha1.ReasonParsingManifests, err}
	}
	return documents, nil
}

// GoTemplateError gives its reason to a failure of Resources.GoTemplate.
func GoTemplateError(err error) *Error {
	if injection := (*render.InjectionError)(nil); errors.As(err, &injection) {
		return &Error{v1alpha1.ReasonReplaceParameters, fmt.Errorf("a line break in the value of %s changes the structure of the "+
			"rendered YAML; remove it, or have the Template pass the value through quote", strings.Join(injection.Parameters, ", "))}
	}
	if render.IsMalformed(err) {
		return &Error{v1alpha1.ReasonParsingGoTemplate, err}
	}
	return &Error{v1alpha1.ReasonRenderingGoTemplate, err}
}
