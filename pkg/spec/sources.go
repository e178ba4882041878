package spec

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/parameters/sources"
)

// FindKind looks up a kind, as a discovery.Catalog does.
type FindKind func(schema.GroupVersionKind) (discovery.Kind, error)

// checkSources reports the faults in the valueFrom of a Template's parameters, and reads none of them. A kind that is
// not found is no fault, since its CRD may be yet to come. With a nil find, no kind is checked.
func checkSources(template *v2alpha1.Template, find FindKind) error {
	var errs []error
	for _, definition := range template.Spec.Parameters {
		if definition.ValueFrom == nil {
			continue
		}
		source, err := sources.ParseInTemplate(definition.ValueFrom, template.Namespace)
		if err == nil && find != nil {
			if kind, findErr := find(source.GVK); findErr == nil {
				err = source.CheckKind(kind)
			}
		}
		if err != nil {
			errs = append(errs, parameters.EntryError{Parameter: definition.Name, Err: fmt.Errorf("valueFrom: %w", err)}.WithPath())
		}
	}
	return errors.Join(errs...)
}
