// Package spec interprets a Template's spec: whether it is valid, which namespaces it serves, and what it renders.
package spec

import (
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/status/health"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Reason returns the condition reason for an error from CheckRender or a Validator. Most have none of their own, and get the one given.
func Reason(err error, otherwise string) string {
	if errors.Is(err, errNotTrusted) {
		return v2alpha1.ReasonNotTrusted
	}
	return otherwise
}

// Checked holds the parsed parts of a valid spec.
type Checked struct {
	Parameters parameters.Definitions
	Ignore     drift.Ignore
	// Health is nil without rules. It holds the invalid ones too, whose objects are then never healthy.
	Health *health.Rules
}

// CheckRender reports every fault in a spec that stops its instances from rendering, and that neither the CRD's
// schema nor a render would find. Faults in health rules, outputs, declared status and api stop no instance, so
// only a Validator reports them.
func CheckRender(template *v2alpha1.Template, trust Trust) (Checked, error) {
	spec := &template.Spec
	checked := Checked{Health: health.Compile(spec.Health)}
	var errs []error
	add := func(field string, err error) { errs = append(errs, messages.Under(field, err)) }
	var err error
	checked.Parameters, err = parameters.Define(spec.Parameters)
	add("spec.parameters", errors.Join(err, checkSources(template, nil)))
	if spec.Sync != nil {
		checked.Ignore, err = drift.ParseIgnore(spec.Sync.IgnoreFields)
		add("spec.sync.ignoreFields", err)
	}
	if spec.TargetNamespaces != nil {
		_, err = metav1.LabelSelectorAsSelector(spec.TargetNamespaces.Selector)
		add("spec.targetNamespaces.selector", err)
	}
	_, err = rollout.ParsePolicy(spec.Rollout)
	add("spec.rollout", err)
	errs = append(errs, checkPatches(spec))
	if err := errors.Join(errs...); err != nil {
		return checked, err
	}
	return checked, trust.check(template, renderNeedsPublisher)
}
