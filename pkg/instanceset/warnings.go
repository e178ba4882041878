package instanceset

import (
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Warnings joins what the set's author should know about how it goes with its Template. That does not depend on the
// namespaces, so it covers an override that matches none yet. Each error carries the path of its field.
// Without revisions, the Template is taken to be of the version that the set is pinned to.
func (s *Set) Warnings(trust spec.Trust, revisions *rollout.Store) error {
	const field = "spec.templateRef"
	key := s.TemplateKey()
	if s.Template == nil {
		return messages.At(field, fmt.Errorf("the Template %s does not exist yet; the instances will wait for it", key))
	}
	errs := []error{messages.At(field, TemplateWarnings(s.Template))}
	template := s.Template
	if revisions != nil {
		var err error
		errs = append(errs, messages.At(field+".version", rollout.CheckRetired(template, s.Spec.TemplateRef)))
		if template, err = revisions.Pinned(template, s.Spec.TemplateRef); err != nil {
			return errors.Join(append(errs, messages.At(field+".version", err))...)
		}
	}
	checked, err := spec.CheckRender(template, trust)
	if err != nil {
		return errors.Join(append(errs, messages.At(field, fmt.Errorf("the Template %s needs fixing: %w", key, err)))...)
	}
	for i, o := range s.Spec.Overrides {
		errs = append(errs, checkValues(checked.Parameters, fmt.Sprintf("spec.overrides[%d].parameters", i), o.Parameters, false))
	}
	return errors.Join(append(errs, checkValues(checked.Parameters, "spec.parameters", s.Spec.Parameters, true))...)
}

// TemplateWarnings joins what makes a Template a poor one for a set.
func TemplateWarnings(template *v2alpha1.Template) error {
	key := client.ObjectKeyFromObject(template)
	var errs []error
	if template.Spec.SyncMode() == v2alpha1.SyncModeOff {
		errs = append(errs, fmt.Errorf("the Template %s has sync.mode off, so a set's objects are applied once: tenants can then change "+
			"or delete them, and no edit of the set reaches them; set its sync.mode to revert or strict", key))
	}
	if template.Spec.AppliesAsAccount() {
		errs = append(errs, fmt.Errorf("the Template %s applies as each instance's ServiceAccount, and a set's instances name none; "+
			"set its applyAs to Operator", key))
	}
	if template.Spec.InstantiableBy == v2alpha1.InstantiableByKind {
		errs = append(errs, fmt.Errorf("the Template %s has instantiableBy: Kind, so it refuses a set's instances; "+
			"set its instantiableBy to Anyone, or have the set's Template be one that renders an object of that kind", key))
	}
	return errors.Join(errs...)
}

// checkValues checks one list of values. Only a list that is complete must have the required parameters.
func checkValues(definitions parameters.Definitions, field string, values []v2alpha1.SetParameter, complete bool) error {
	given := withValues(nil, values)
	problems := definitions.Warnings(given)
	_, err := definitions.Resolve(given, nil)
	if invalid, ok := errors.AsType[*parameters.Error](err); ok {
		problems = append(problems, invalid.Problems...)
	} else if err != nil {
		return err
	}
	var errs []error
	for _, problem := range problems {
		if complete || !errors.Is(problem, parameters.ErrRequired) {
			errs = append(errs, messages.Under(field, problem.WithPath()))
		}
	}
	return errors.Join(errs...)
}
