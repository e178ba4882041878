package parameters

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// Aliases holds, for each former name of a Template's parameters, the name that the parameter has now.
type Aliases map[string]string

// AliasesOf returns a Template's aliases, or nil. One that is a parameter's name too, which Define reports, is left out.
func AliasesOf(template *v2alpha1.Template) Aliases {
	var aliases Aliases
	for _, definition := range template.Spec.Parameters {
		for _, alias := range definition.Aliases {
			if aliases == nil {
				aliases = Aliases{}
			}
			aliases[alias] = definition.Name
		}
	}
	for _, definition := range template.Spec.Parameters {
		delete(aliases, definition.Name)
	}
	return aliases
}

// Current returns the name that a parameter has now, given that or a former one.
func (a Aliases) Current(name string) string {
	if current, renamed := a[name]; renamed {
		return current
	}
	return name
}

// claimNames notes a parameter's name and aliases in owners, and returns an error if one of them is taken.
func claimNames(spec v2alpha1.TemplateParameterDefinition, owners map[string]string) error {
	for i, name := range append([]string{spec.Name}, spec.Aliases...) {
		switch owner, taken := owners[name]; {
		case !taken:
			owners[name] = spec.Name
		case i == 0 && owner == name:
			return errors.New("is declared twice")
		case i == 0:
			return fmt.Errorf("is also an alias of parameter %q; remove that alias, or rename this parameter", owner)
		default:
			return fmt.Errorf("its alias %q already stands for parameter %q; remove the alias", name, owner)
		}
	}
	return nil
}

// Warnings has an entry for each parameter that is given under an alias, and for each deprecated one that is given.
type Warnings []EntryError

// Texts returns each warning as one line.
func (w Warnings) Texts() []string { return texts(w) }

// Warnings returns what the author of these values should change, although the Template accepts it.
func (ds Definitions) Warnings(given []v2alpha1.TemplateParameter) (warnings Warnings) {
	for _, parameter := range given {
		d := ds.find(parameter.Name)
		if d == nil {
			continue
		}
		if d.Name != parameter.Name {
			warnings = append(warnings, EntryError{Parameter: parameter.Name, Err: fmt.Errorf("has been renamed; call it %q", d.Name)})
		}
		if d.Deprecated != "" {
			// The API server drops a warning that has a control character.
			words := strings.FieldsFunc(d.Deprecated, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
			warnings = append(warnings, EntryError{Parameter: parameter.Name, Err: errors.New("is deprecated: " + strings.Join(words, " "))})
		}
	}
	return warnings
}

// find returns the parameter with a name or an alias, or nil.
func (ds Definitions) find(name string) *definition {
	if i := slices.IndexFunc(ds, func(d definition) bool { return d.Name == name || slices.Contains(d.Aliases, name) }); i >= 0 {
		return &ds[i]
	}
	return nil
}
