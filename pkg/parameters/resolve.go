package parameters

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// Resolved holds the values for one render.
type Resolved struct {
	Values map[string]any
	Status []v2alpha1.ResolvedParameter
}

// Error lists every parameter that is wrong. Reason is that of the first.
type Error struct {
	Reason   string
	problems []string
}

func (e *Error) Error() string { return strings.Join(e.problems, "; ") }

func (e *Error) add(reason, name string, err error) {
	if e.Reason == "" {
		e.Reason = reason
	}
	e.problems = append(e.problems, fmt.Sprintf("parameter %q: %v", name, err))
}

// CheckShape returns an error unless the parameter gives exactly one of value and valueFrom. The CRD
// cannot say so, because CEL does not see schemaless fields.
func CheckShape(given v2alpha1.TemplateParameter) error {
	if (given.Value == nil) == (given.ValueFrom == nil) {
		return errors.New("set exactly one of value and valueFrom")
	}
	return nil
}

// Resolve lays an instance's parameters over the defaults. Its error is an *Error.
func (ds Definitions) Resolve(given []v2alpha1.TemplateParameter) (*Resolved, error) {
	values, _ := ds.Defaults()
	resolved, problems := &Resolved{Values: values}, &Error{}
	var seen []string
	for _, parameter := range given {
		d := ds.find(parameter.Name)
		reason, err := ds.check(d, parameter, seen)
		if err == nil {
			values[d.Name], err = d.literal(parameter.Value)
		}
		if err != nil {
			problems.add(reason, parameter.Name, err)
		}
		seen = append(seen, parameter.Name)
	}
	for _, d := range ds {
		if d.Required && !slices.Contains(seen, d.Name) {
			problems.add(v2alpha1.ReasonInvalidParameter, d.Name, errors.New("is required; add it to spec.parameters"))
		}
		entry := v2alpha1.ResolvedParameter{Name: d.Name}
		if d.ExposeInStatus {
			entry.Value = Text(values[d.Name])
		}
		resolved.Status = append(resolved.Status, entry)
	}
	if len(problems.problems) > 0 {
		return nil, problems
	}
	return resolved, nil
}

// check says whether a parameter may be given at all, and under which reason it would fail.
func (ds Definitions) check(d *definition, given v2alpha1.TemplateParameter, seen []string) (string, error) {
	const invalid = v2alpha1.ReasonInvalidParameter
	switch {
	case d == nil:
		return invalid, fmt.Errorf("is unknown to the Template, which declares %s", ds.names())
	case slices.Contains(seen, given.Name):
		return invalid, errors.New("is given twice")
	case d.DisableOverride:
		return v2alpha1.ReasonOverrideNotAllowed, errors.New("is fixed by the Template (disableOverride); remove it from spec.parameters")
	case CheckShape(given) != nil:
		return invalid, CheckShape(given)
	case given.DefaultValue != nil && given.ValueFrom == nil:
		return invalid, errors.New("defaultValue goes only with valueFrom")
	case given.ValueFrom != nil:
		return v2alpha1.ReasonNotSupported, errors.New("this release does not serve valueFrom")
	}
	return invalid, nil
}

func (ds Definitions) names() string {
	if len(ds) == 0 {
		return "none"
	}
	names := make([]string, len(ds))
	for i, d := range ds {
		names[i] = d.Name
	}
	return strings.Join(names, ", ")
}
