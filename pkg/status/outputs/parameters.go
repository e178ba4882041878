package outputs

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/parameters"
)

// Parameters is what a reconcile knows of an instance's parameters.
type Parameters struct {
	known map[string]any
	// secret names those that were read from Secrets, and unrecorded those whose values cannot be known.
	secret, unrecorded []string
}

// Resolved returns the parameters of a reconcile that resolved them.
func Resolved(resolved *parameters.Resolved) Parameters {
	return Parameters{known: resolved.Values, secret: fromSecrets(resolved.Status)}
}

// Recorded returns the parameters of a reconcile that resolved nothing, as on a frozen instance. It trusts
// only status.resolvedParameters.
func Recorded(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance, status *v2alpha1.TemplateInstanceStatus) Parameters {
	p := Parameters{known: map[string]any{}}
	// The status of a frozen instance has the names that the parameters had when it was applied.
	aliases := parameters.AliasesOf(template)
	for _, name := range fromSecrets(status.ResolvedParameters) {
		p.secret = append(p.secret, aliases.Current(name))
	}
	applied := status.ResolvedTemplateRef != nil && status.ResolvedTemplateRef.Generation == template.Generation
	for _, definition := range template.Spec.Parameters {
		name := definition.Name
		i := slices.IndexFunc(status.ResolvedParameters, func(entry v2alpha1.ResolvedParameter) bool { return aliases.Current(entry.Name) == name })
		switch {
		case i >= 0 && status.ResolvedParameters[i].Truncated:
			p.unrecorded = append(p.unrecorded, name)
		case i >= 0 && status.ResolvedParameters[i].Value != "":
			p.known[name] = retype(status.ResolvedParameters[i].Value, definition, instance)
		case i >= 0 && applied && definition.ExposeInStatus && !slices.Contains(p.secret, name):
			// A hidden value looks like an empty one, and only the Template that was applied tells which it is.
			p.known[name] = ""
		default:
			p.unrecorded = append(p.unrecorded, name)
		}
	}
	return p
}

func fromSecrets(entries []v2alpha1.ResolvedParameter) (names []string) {
	for _, entry := range entries {
		if parameters.FromSecret(entry.ValueFrom) && !entry.UsedDefault {
			names = append(names, entry.Name)
		}
	}
	return names
}

// retype turns recorded text back into a value. Without a declared type, a literal with that text shows
// what the type was.
func retype(text string, definition v2alpha1.TemplateParameterDefinition, instance *v2alpha1.TemplateInstance) any {
	literal := definition.Value
	for _, given := range instance.Spec.Parameters {
		if given.Name == definition.Name || slices.Contains(definition.Aliases, given.Name) {
			literal = given.Value
		}
	}
	for _, raw := range []*apiextensionsv1.JSON{literal, {Raw: object.Encode(text)}} {
		typed, err := parameters.Define([]v2alpha1.TemplateParameterDefinition{{Name: definition.Name, Type: parameters.TypeOf(definition), Value: raw}})
		if defaults, _ := typed.Defaults(); err == nil && raw != nil && parameters.Text(defaults[definition.Name]) == text {
			return defaults[definition.Name]
		}
	}
	return text
}
