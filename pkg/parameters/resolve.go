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
	// Untrusted names the parameters that the instance or a source supplied and that are not raw.
	Untrusted []string
	// Secrets holds every text that was read from a Secret, for masking.
	Secrets []string
	// Fallbacks says, for each defaultValue that was used, why.
	Fallbacks []string
	Warnings  Warnings
}

// Request asks for the value of one source.
type Request struct {
	From *v2alpha1.ValueFrom
	// AsList asks for a list from a path that may match several values, even if it matches one.
	AsList bool
	// FromTemplate says that the Template names the source, and not the instance.
	FromTemplate bool
}

// Read returns a source's value. Any error but a *SourceError is returned by Resolve as it is.
type Read func(Request) (any, error)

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
// *Error. It reads every source whatever the others give, but no default that the instance overrides. With a nil
// read, it checks only what needs none.
func (ds Definitions) Resolve(given []v2alpha1.TemplateParameter, read Read) (*Resolved, error) {
	values, _ := ds.Defaults()
	r := &resolution{Resolved: Resolved{Values: values, Warnings: ds.Warnings(given)}, read: read, entries: map[string]v2alpha1.ResolvedParameter{}}
	givenAs := map[*definition]string{}
	for _, parameter := range given {
		d := ds.find(parameter.Name)
		if reason, err := ds.check(d, parameter, givenAs[d]); err != nil {
			r.problems.add(reason, parameter.Name, err)
		} else {
			r.take(d, parameter, false)
		}
		givenAs[d] = parameter.Name
	}
	for i, d := range ds {
		switch {
		case givenAs[&ds[i]] != "":
		case d.Required:
			r.problems.add(v2alpha1.ReasonInvalidParameter, d.Name, ErrRequired)
		case d.ValueFrom != nil:
			r.take(&d, v2alpha1.TemplateParameter{Name: d.Name, ValueFrom: d.ValueFrom.DeepCopy()}, true)
		}
		entry := r.entries[d.Name]
		entry.Name = d.Name
		if d.ExposeInStatus && (entry.UsedDefault || !FromSecret(entry.ValueFrom)) {
			text := Text(values[d.Name])
			entry.Value, entry.Truncated = messages.Cut(text, maxExposed), len(text) > maxExposed
		}
		r.Status = append(r.Status, entry)
	}
	switch {
	case r.interrupted != nil:
		return nil, r.interrupted
	case len(r.problems.Problems) > 0:
		return nil, &r.problems
	}
	return &r.Resolved, nil
}

// resolution holds the data of one call of Resolve.
type resolution struct {
	Resolved
	read     Read
	entries  map[string]v2alpha1.ResolvedParameter
	problems Error
	// interrupted is an error of read that says nothing about its source.
	interrupted error
}

// take gives a parameter a value other than its literal default. Such a value is untrusted even if the Template names
// its source, since whoever can edit that source need not be the Template's author.
func (r *resolution) take(d *definition, given v2alpha1.TemplateParameter, fromTemplate bool) {
	entry := v2alpha1.ResolvedParameter{ValueFrom: given.ValueFrom, FromTemplate: fromTemplate}
	var err error
	switch {
	case given.ValueFrom == nil:
		r.Values[d.Name], err = d.literal(given.Value)
	case r.read != nil:
		value, readErr := r.read(Request{From: given.ValueFrom, AsList: d.Type == v2alpha1.ParameterTypeArray, FromTemplate: fromTemplate})
		if readErr != nil && !errors.As(readErr, new(*SourceError)) {
			r.interrupted = readErr
			break
		}
		r.Values[d.Name], err = r.fromSource(d, given, value, readErr, &entry)
	}
	if err != nil && fromTemplate {
		err = &TemplateSourceError{Err: err, Overridable: !d.DisableOverride}
	}
	if err != nil {
		r.problems.add(v2alpha1.ReasonInvalidParameter, given.Name, err)
	} else if !d.Raw {
		r.Untrusted = append(r.Untrusted, d.Name)
	}
	r.entries[d.Name] = entry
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
	secret := FromSecret(given.ValueFrom)
	accepted, err := d.accept(value, secret || entry.FromTemplate)
	if secret {
		r.Secrets = slices.Concat(r.Secrets, scalars(value), scalars(accepted))
	}
	switch {
	case err == nil:
		return accepted, nil
	case entry.FromTemplate:
		// The reader of the message may not be able to see the Template, and so look up its source.
		return nil, fmt.Errorf("the value of %s %w", DescribeSource(given.ValueFrom), err)
	case secret:
		return nil, fmt.Errorf("the value in the Secret %w", err)
	}
	return nil, fmt.Errorf("%s %w", show(value), err)
}

// DescribeSource names a source in a message.
func DescribeSource(from *v2alpha1.ValueFrom) string {
	switch ref := from.ObjectFieldRef; {
	case from.SecretKeyRef != nil:
		return fmt.Sprintf("key %q of Secret %s", from.SecretKeyRef.Key, from.SecretKeyRef.Name)
	case from.ConfigMapKeyRef != nil:
		return fmt.Sprintf("key %q of ConfigMap %s", from.ConfigMapKeyRef.Key, from.ConfigMapKeyRef.Name)
	case ref.Name == "":
		return fmt.Sprintf("%s in the list of kind %s", ref.JSONPath, ref.Kind)
	default:
		return fmt.Sprintf("%s in %s %s", ref.JSONPath, ref.Kind, ref.Name)
	}
}

// check says whether a parameter may be given at all, and under which reason it would fail. earlier is the name under
// which it has been given already, if it has.
func (ds Definitions) check(d *definition, given v2alpha1.TemplateParameter, earlier string) (string, error) {
	const invalid = v2alpha1.ReasonInvalidParameter
	switch {
	case d == nil:
		return invalid, fmt.Errorf("is unknown to the Template, which declares %s", ds.names())
	case earlier == given.Name:
		return invalid, errors.New("is given twice")
	case earlier != "":
		return invalid, fmt.Errorf("is given twice, since %q is another name for it; keep one entry, and call it %q", earlier, d.Name)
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
