// Package parameters merges a Template's parameter definitions with an instance's values, and converts
// each to its declared type.
package parameters

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/parameters/schema"
)

// Definitions are a Template's parameters, checked and ready to take values.
type Definitions []definition

type definition struct {
	v2alpha1.TemplateParameterDefinition
	enum    []any
	pattern *regexp.Regexp
	schema  *schema.Schema
	// fallback is the converted default, or the type's zero.
	fallback any
	// discreet keeps a literal value out of messages.
	discreet bool
}

// Define checks a Template's parameters, and reports every fault in them.
func Define(declared []v2alpha1.TemplateParameterDefinition) (Definitions, error) {
	var definitions Definitions
	var errs []error
	owners := map[string]string{}
	for _, spec := range declared {
		d, err := define(spec)
		if err = cmp.Or(claimNames(spec, owners), err); err != nil {
			errs = append(errs, EntryError{Parameter: spec.Name, Err: err}.WithPath())
		}
		definitions = append(definitions, d)
	}
	return definitions, errors.Join(errs...)
}

func define(spec v2alpha1.TemplateParameterDefinition) (definition, error) {
	d := definition{TemplateParameterDefinition: spec}
	err := CheckDefault(spec)
	if err == nil && spec.Schema != nil {
		d.schema, err = schema.Compile(spec.Schema, spec.Type)
	}
	d.Type = TypeOf(spec)
	d.fallback = zero(d.Type)
	if err != nil {
		return d, err
	}
	if spec.Pattern != "" {
		if d.pattern, err = regexp.Compile(spec.Pattern); err != nil {
			return d, fmt.Errorf("pattern: %w", err)
		}
	}
	for _, raw := range spec.Enum {
		value, err := definition{TemplateParameterDefinition: d.TemplateParameterDefinition, schema: d.schema}.literal(&raw)
		if err != nil {
			return d, fmt.Errorf("enum entry %w", err)
		}
		d.enum = append(d.enum, value)
	}
	if spec.Value != nil {
		if d.fallback, err = d.literal(spec.Value); err != nil {
			return d, fmt.Errorf("default %w", err)
		}
	}
	return d, nil
}

// CheckDefault returns an error if a definition has two defaults. As with CheckShape, the CRD cannot say so.
func CheckDefault(spec v2alpha1.TemplateParameterDefinition) error {
	if spec.Value != nil && spec.ValueFrom != nil {
		return errors.New("set value or valueFrom, not both")
	}
	return nil
}

// TypeOf returns the type that a parameter's values are converted to: its own, or else that of its schema.
func TypeOf(spec v2alpha1.TemplateParameterDefinition) v2alpha1.ParameterType {
	if spec.Type == "" && spec.Schema != nil {
		if compiled, err := schema.Compile(spec.Schema, ""); err == nil {
			return compiled.Type()
		}
	}
	return spec.Type
}

// Defaults returns each parameter's literal default, and the names of those that have none.
func (ds Definitions) Defaults() (values map[string]any, missing []string) {
	values = make(map[string]any, len(ds))
	for _, d := range ds {
		values[d.Name] = d.fallback
		if d.Value == nil {
			missing = append(missing, d.Name)
		}
	}
	return values, missing
}

// Discreet returns definitions whose errors show no value, for readers who may not see the instance.
func (ds Definitions) Discreet() Definitions {
	ds = slices.Clone(ds)
	for i := range ds {
		ds[i].discreet = true
	}
	return ds
}

// Rules is a parameter's definition, with its values converted to its type.
type Rules struct {
	v2alpha1.TemplateParameterDefinition
	// Shape is the caller's own copy of the schema, or nil.
	Shape *apiextensionsv1.JSONSchemaProps
	// Allowed holds the entries of the enum.
	Allowed []any
	// Default is the literal default, or the type's zero.
	Default any
}

// Rules returns each parameter's rules, for a caller that states them in another form.
func (ds Definitions) Rules() []Rules {
	rules := make([]Rules, len(ds))
	for i, d := range ds {
		rules[i] = Rules{TemplateParameterDefinition: d.TemplateParameterDefinition, Allowed: d.enum, Default: d.fallback}
		if d.schema != nil {
			rules[i].Shape = d.schema.Props()
		}
	}
	return rules
}

func (d definition) literal(raw *apiextensionsv1.JSON) (any, error) {
	value, err := decode(raw)
	if err != nil {
		return nil, fmt.Errorf("is not JSON: %w", err)
	}
	accepted, err := d.accept(value, d.discreet)
	switch {
	case err == nil:
		return accepted, nil
	case d.discreet:
		return nil, fmt.Errorf("the value %w", err)
	}
	return nil, fmt.Errorf("%s %w", show(value), err)
}

// accept converts a value and checks it. Like convert's, its error leaves the value out, and the keys of a secret one too.
func (d definition) accept(value any, secret bool) (any, error) {
	value, err := convert(value, d.Type)
	if err != nil {
		return nil, err
	}
	allowed := func(entry any) bool {
		// Without a type, 3 and "3" print alike, and a console form can only send the second.
		return reflect.DeepEqual(entry, value) || (d.Type == "" && Text(entry) == Text(value))
	}
	if len(d.enum) > 0 && !slices.ContainsFunc(d.enum, allowed) {
		shown := make([]string, len(d.enum))
		for i, entry := range d.enum {
			shown[i] = show(entry)
		}
		return nil, fmt.Errorf("is not one of %s", strings.Join(shown, ", "))
	}
	if d.pattern != nil && slices.ContainsFunc(scalars(value), func(text string) bool { return !d.pattern.MatchString(text) }) {
		return nil, fmt.Errorf("does not match the pattern %s", d.Pattern)
	}
	if d.schema != nil {
		if err := d.schema.Check(value, secret); err != nil {
			return nil, err
		}
	}
	return value, nil
}

// scalars returns the text of a value or, for an array or object, of every scalar in it.
func scalars(value any) []string {
	switch value := value.(type) {
	case map[string]any:
		return scalars(slices.Collect(maps.Values(value)))
	case []any:
		var texts []string
		for _, item := range value {
			texts = append(texts, scalars(item)...)
		}
		return texts
	}
	return []string{Text(value)}
}

// show formats a value for a message.
func show(value any) string {
	const most = 60
	if text, ok := value.(string); ok {
		if runes := []rune(text); len(runes) > most {
			text = string(runes[:most]) + "…"
		}
		return fmt.Sprintf("%q", text)
	}
	if runes := []rune(string(object.Encode(value))); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return string(object.Encode(value))
}
