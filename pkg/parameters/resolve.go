package parameters

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// maxExposed keeps one large source from taking all the room in a status.
const maxExposed = 32 << 10

// Resolved holds the values for one render.
type Resolved struct {
	Values map[string]any
	Status []v2alpha1.ResolvedParameter
	// Untrusted names the parameters that the instance supplied and that are not raw.
	Untrusted []string
	// Secrets holds every text that was read from a Secret, for masking.
	Secrets []string
	// Fallbacks says, for each defaultValue that was used, why.
	Fallbacks []string
}

// Read returns a source's value. asList asks for a list from a path that may match several values.
// Any error but a *SourceError is returned by Resolve as it is.
type Read func(from *v2alpha1.ValueFrom, asList bool) (any, error)

// CheckShape returns an error unless the parameter gives exactly one of value and valueFrom. The CRD
// cannot say so, because CEL does not see schemaless fields.
func CheckShape(given v2alpha1.TemplateParameter) error {
	if (given.Value == nil) == (given.ValueFrom == nil) {
		return errors.New("set exactly one of value and valueFrom")
	}
	return nil
}

// FromSecret reports whether a source reads a Secret.
func FromSecret(from *v2alpha1.ValueFrom) bool {
	return from != nil && (from.SecretKeyRef != nil || (from.ObjectFieldRef != nil && from.ObjectFieldRef.Kind == "Secret"))
}

// Resolve merges an instance's parameters with the defaults, and reports what is wrong with them as an
// *Error. It reads every source whatever the others give. With a nil read, it checks only what needs none.
func (ds Definitions) Resolve(given []v2alpha1.TemplateParameter, read Read) (*Resolved, error) {
	values, _ := ds.Defaults()
	resolved, problems := &Resolved{Values: values}, &Error{}
	entries := map[string]v2alpha1.ResolvedParameter{}
	var interrupted error
	for _, parameter := range given {
		d := ds.find(parameter.Name)
		_, repeated := entries[parameter.Name]
		entry := v2alpha1.ResolvedParameter{Name: parameter.Name, ValueFrom: parameter.ValueFrom}
		reason, err := ds.check(d, parameter, repeated)
		switch {
		case err != nil:
		case parameter.ValueFrom == nil:
			values[d.Name], err = d.literal(parameter.Value)
		case read != nil:
			value, readErr := read(parameter.ValueFrom, d.Type == v2alpha1.ParameterTypeArray)
			if readErr != nil && !errors.As(readErr, new(*SourceError)) {
				interrupted = readErr
				break
			}
			values[d.Name], err = resolved.fromSource(d, parameter, value, readErr, &entry)
		}
		if err != nil {
			problems.add(reason, parameter.Name, err)
		} else if !d.Raw {
			resolved.Untrusted = append(resolved.Untrusted, d.Name)
		}
		entries[parameter.Name] = entry
	}
	for _, d := range ds {
		entry, supplied := entries[d.Name]
		if d.Required && !supplied {
			problems.add(v2alpha1.ReasonInvalidParameter, d.Name, ErrRequired)
		}
		entry.Name = d.Name
		if d.ExposeInStatus && (entry.UsedDefault || !FromSecret(entry.ValueFrom)) {
			text := Text(values[d.Name])
			entry.Value, entry.Truncated = messages.Cut(text, maxExposed), len(text) > maxExposed
		}
		resolved.Status = append(resolved.Status, entry)
	}
	switch {
	case interrupted != nil:
		return nil, interrupted
	case len(problems.Problems) > 0:
		return nil, problems
	}
	return resolved, nil
}

// fromSource turns what a source gave, or failed to give, into the parameter's value.
func (r *Resolved) fromSource(d *definition, given v2alpha1.TemplateParameter, value any, err error, entry *v2alpha1.ResolvedParameter) (any, error) {
	if source := (*SourceError)(nil); errors.As(err, &source) {
		if source.Fallback == "" || given.DefaultValue == nil {
			return nil, err
		}
		entry.UsedDefault, entry.FallbackReason = true, source.Fallback
		r.Fallbacks = append(r.Fallbacks, fmt.Sprintf("%q (%s)", d.Name, source.Fallback))
		if value, err = d.literal(given.DefaultValue); err != nil {
			return nil, fmt.Errorf("%w, and its defaultValue %w", source.Err, err)
		}
		return value, nil
	}
	accepted, err := d.accept(value)
	if FromSecret(given.ValueFrom) {
		r.Secrets = slices.Concat(r.Secrets, scalars(value), scalars(accepted))
		if err != nil {
			return nil, fmt.Errorf("the value in the Secret %w", err)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s %w", show(value), err)
	}
	return accepted, nil
}

// check says whether a parameter may be given at all, and under which reason it would fail.
func (ds Definitions) check(d *definition, given v2alpha1.TemplateParameter, repeated bool) (string, error) {
	const invalid = v2alpha1.ReasonInvalidParameter
	switch {
	case d == nil:
		return invalid, fmt.Errorf("is unknown to the Template, which declares %s", ds.names())
	case repeated:
		return invalid, errors.New("is given twice")
	case d.DisableOverride:
		return v2alpha1.ReasonOverrideNotAllowed, errors.New("is fixed by the Template (disableOverride); remove it from spec.parameters")
	case given.Value != nil && given.ValueFrom == nil && given.DefaultValue != nil:
		return invalid, errors.New("defaultValue goes only with valueFrom")
	}
	return invalid, CheckShape(given)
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
