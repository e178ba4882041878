// Package templates interprets a Template's spec: whether it is sound, and whom it serves.
package templates

import (
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/fields"
	"github.com/templateoperator/template-operator/pkg/parameters"
)

// ErrNotSupported marks a field that the API has and this release does not serve.
var ErrNotSupported = errors.New("is not supported by this release of the operator")

// Checked holds the parsed parts of a sound spec.
type Checked struct {
	Parameters parameters.Definitions
	Ignore     fields.Ignore
}

// Check reports every fault in a spec that the CRD's schema cannot see and that needs no render.
func Check(spec *v2alpha1.TemplateSpec) (Checked, error) {
	var checked Checked
	var errs []error
	add := func(field string, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %s", field, strings.ReplaceAll(err.Error(), "\n", "; ")))
		}
	}
	var err error
	checked.Parameters, err = parameters.Define(spec.Parameters)
	add("spec.parameters", err)
	if spec.Sync != nil {
		checked.Ignore, err = fields.ParseIgnore(spec.Sync.IgnoreFields)
		add("spec.sync.ignoreFields", err)
	}
	if spec.TargetNamespaces != nil {
		_, err = metav1.LabelSelectorAsSelector(spec.TargetNamespaces.Selector)
		add("spec.targetNamespaces.selector", err)
	}
	if len(errs) > 0 {
		return checked, errors.Join(errs...)
	}
	return checked, supported(spec)
}

func supported(spec *v2alpha1.TemplateSpec) error {
	switch {
	case spec.Helm != nil:
		return fmt.Errorf("spec.helm %w", ErrNotSupported)
	case len(spec.Outputs) > 0:
		return fmt.Errorf("spec.outputs %w", ErrNotSupported)
	case spec.SyncMode() == v2alpha1.SyncModeStrict:
		return fmt.Errorf("spec.sync.mode strict %w", ErrNotSupported)
	}
	return nil
}
