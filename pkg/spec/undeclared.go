package spec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/reads"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// undeclaredReads joins a warning for each key of .parameters that one of a Template's texts reads, and that no
// parameter has as its name. With onlyAliases, it covers only the keys that are former names.
func undeclaredReads(template *v2alpha1.Template, onlyAliases bool) error {
	aliases := parameters.AliasesOf(template)
	var warnings []error
	check := func(path, body string) {
		for _, read := range reads.Parameters(body) {
			problem := "which the Template does not declare; correct the name, or add it to spec.parameters"
			if name, isAlias := aliases[read.Name]; isAlias {
				problem = fmt.Sprintf("which is only an alias; read it as %q", name)
			} else if onlyAliases || slices.ContainsFunc(template.Spec.Parameters, func(p v2alpha1.TemplateParameterDefinition) bool { return p.Name == read.Name }) {
				continue
			}
			text := fmt.Sprintf("%s: line %d reads the parameter %q, %s", path, read.Line, read.Name, problem)
			warnings = append(warnings, messages.At(path, render.AtLine(read.Line, text)))
		}
	}
	check(BodyPath(template), source(template).Body)
	for i, patch := range patches(template.Spec.Helm) {
		check(fmt.Sprintf("spec.helm.patches[%d].patch", i), patch.Template)
	}
	return errors.Join(warnings...)
}
