package spec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/reads"
	"github.com/templateoperator/template-operator/pkg/status/fields"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// undeclaredReads joins a warning for each key of .parameters that one of a Template's texts reads, and that no
// parameter has as its name, and for each key that the context lacks. With onlyAliases, it covers only former names.
// plan is nil if the Template declares no status.
func undeclaredReads(template *v2alpha1.Template, plan *fields.Plan, onlyAliases bool) error {
	aliases := parameters.AliasesOf(template)
	// problemWith ends a sentence that says who reads a key, or is empty.
	problemWith := func(key reads.Key) string {
		switch name, isAlias := aliases[key.Name]; {
		case isAlias && !key.OfContext:
			return fmt.Sprintf("reads the parameter %q, which is only an alias; read it as %q", key.Name, name)
		case onlyAliases:
			return ""
		case key.OfContext:
			return fmt.Sprintf("reads %q from the context, which has only parameters, instance and namespace; correct the name", key.Name)
		case slices.ContainsFunc(template.Spec.Parameters, func(p v2alpha1.TemplateParameterDefinition) bool { return p.Name == key.Name }):
			return ""
		}
		return fmt.Sprintf("reads the parameter %q, which the Template does not declare; correct the name, or add it to spec.parameters", key.Name)
	}
	var warnings []error
	check := func(path, body string) {
		for _, read := range reads.Parameters(body) {
			if problem := problemWith(read.Key); problem != "" {
				warnings = append(warnings, messages.At(path, render.AtLine(read.Line, fmt.Sprintf("%s: line %d %s", path, read.Line, problem))))
			}
		}
	}
	check(BodyPath(template), source(template).Body)
	for i, patch := range patches(template.Spec.Helm) {
		check(fmt.Sprintf("spec.helm.patches[%d].patch", i), patch.Template)
	}
	if plan != nil {
		for _, name := range plan.Parameters() {
			if problem := problemWith(reads.Key{Name: name}); problem != "" {
				warnings = append(warnings, messages.At("spec.status", errors.New("spec.status: a field or check "+problem)))
			}
		}
	}
	return errors.Join(warnings...)
}
