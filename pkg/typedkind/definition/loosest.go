package definition

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// loosest returns a schema that takes every value that one of a field's forms takes. current is its form in the Template
// as it is now, and may be nil, as may served. It returns nil if every form has had to yield.
func loosest(current *schema, earlier []schema, served *schema) *schema {
	served, earlier = cmp.Or(served, &schema{}), withoutYielding(current, earlier, served)
	forms := earlier
	if current != nil {
		forms = append([]schema{*current}, earlier...)
	}
	if len(forms) == 0 {
		return nil
	}
	merged := loosestRules(forms)
	if slices.ContainsFunc(forms, func(form schema) bool { return typeOf(form) != typeOf(forms[0]) }) {
		merged.Type, merged.XIntOrString, merged.XPreserveUnknownFields = "", false, new(true)
		setAlternatives(merged, schema{})
		return merged
	}
	// within merges one part of each form. part returns nil for a form that does not have it.
	within := func(part func(schema) *schema) *schema {
		var own *schema
		if current != nil {
			own = part(*current)
		}
		var others []schema
		for _, form := range earlier {
			if other := part(form); other != nil {
				others = append(others, *other)
			}
		}
		return loosest(own, others, part(*served))
	}
	if all(forms, func(form schema) bool { return itemsOf(form) != nil }) {
		merged.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: within(itemsOf)}
	}
	switch isMap := func(form schema) bool { return valuesOf(form) != nil }; {
	case all(forms, isMap):
		merged.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: within(valuesOf)}
	case slices.ContainsFunc(forms, isMap):
		// A CRD cannot both list an object's fields and describe the others.
		merged.XPreserveUnknownFields = new(true)
	default:
		mergeFields(merged, current, forms, within)
	}
	return merged
}

// withoutYielding leaves out the earlier forms whose type differs from the current one. Without a current form, the
// served one decides, and then the first that has a type.
func withoutYielding(current *schema, earlier []schema, served *schema) []schema {
	if current != nil && typeOf(*current) == "" {
		return earlier
	}
	earlier = slices.Clone(earlier)
	if current == nil {
		earlier = slices.DeleteFunc(earlier, func(form schema) bool { return len(typeChanges(&form, served, "")) > 0 })
	}
	typeName := typeOf(*cmp.Or(current, &schema{}))
	return slices.DeleteFunc(earlier, func(form schema) bool {
		typeName = cmp.Or(typeName, typeOf(form))
		return typeOf(form) != "" && typeOf(form) != typeName
	})
}

func mergeFields(merged, current *schema, forms []schema, within func(part func(schema) *schema) *schema) {
	merged.Properties = properties{}
	for _, form := range forms {
		for name := range form.Properties {
			if _, done := merged.Properties[name]; done {
				continue
			}
			field := within(func(s schema) *schema { return fieldOf(s, name) })
			if field == nil {
				continue
			}
			if current != nil && fieldOf(*current, name) == nil {
				field.Description = paragraphs("Only earlier revisions of the Template take this field.", field.Description)
			}
			merged.Properties[name] = *field
		}
	}
}

// loosestRules merges all but the fields and items. It drops a rule that has no simple loosest form.
func loosestRules(forms []schema) *schema {
	first := forms[0]
	merged := &schema{
		Title: first.Title, Description: first.Description, Example: first.Example, ExternalDocs: first.ExternalDocs,
		Type:         cmp.Or(shared(forms, func(s schema) string { return s.Type }), typeOf(first)),
		XIntOrString: first.XIntOrString,
		Nullable:     slices.ContainsFunc(forms, func(s schema) bool { return s.Nullable }),
		Format:       shared(forms, func(s schema) string { return s.Format }),
		MultipleOf:   shared(forms, func(s schema) *float64 { return s.MultipleOf }),
		XMapType:     shared(forms, func(s schema) *string { return s.XMapType }),
		Pattern:      anyPattern(forms),

		Minimum:       bound(forms, slices.Min, func(s schema) *float64 { return s.Minimum }),
		Maximum:       bound(forms, slices.Max, func(s schema) *float64 { return s.Maximum }),
		MinLength:     bound(forms, slices.Min, func(s schema) *int64 { return s.MinLength }),
		MaxLength:     bound(forms, slices.Max, func(s schema) *int64 { return s.MaxLength }),
		MinItems:      bound(forms, slices.Min, func(s schema) *int64 { return s.MinItems }),
		MaxItems:      bound(forms, slices.Max, func(s schema) *int64 { return s.MaxItems }),
		MinProperties: bound(forms, slices.Min, func(s schema) *int64 { return s.MinProperties }),
		MaxProperties: bound(forms, slices.Max, func(s schema) *int64 { return s.MaxProperties }),
	}
	if merged.XIntOrString {
		merged.Type = ""
	}
	merged.ExclusiveMinimum = merged.Minimum != nil && all(forms, func(s schema) bool { return s.ExclusiveMinimum || *s.Minimum > *merged.Minimum })
	merged.ExclusiveMaximum = merged.Maximum != nil && all(forms, func(s schema) bool { return s.ExclusiveMaximum || *s.Maximum < *merged.Maximum })
	if slices.ContainsFunc(forms, keepsUnknownFields) {
		merged.XPreserveUnknownFields = new(true)
	}
	list := shared(forms, func(s schema) schema { return schema{XListType: s.XListType, XListMapKeys: s.XListMapKeys} })
	merged.XListType, merged.XListMapKeys = list.XListType, list.XListMapKeys
	setAlternatives(merged, shared(forms, alternativesOf))
	for _, name := range first.Required {
		if all(forms, func(s schema) bool { return slices.Contains(s.Required, name) }) {
			merged.Required = append(merged.Required, name)
		}
	}
	if all(forms, func(s schema) bool { return len(s.Enum) > 0 }) {
		for _, form := range forms {
			merged.Enum = append(merged.Enum, form.Enum...)
		}
		merged.Enum = distinct(merged.Enum)
	}
	return merged
}

// anyPattern returns a pattern that matches what the pattern of any form matches.
func anyPattern(forms []schema) string {
	patterns := make([]string, len(forms))
	for i, form := range forms {
		patterns[i] = form.Pattern
	}
	patterns = distinct(patterns)
	switch {
	case len(patterns) == 1:
		return patterns[0]
	// A \Q that is left open would quote the closing parenthesis too.
	case slices.ContainsFunc(patterns, func(pattern string) bool { return pattern == "" || strings.Contains(pattern, `\Q`) }):
		return ""
	}
	return "(?:" + strings.Join(patterns, ")|(?:") + ")"
}

// bound picks one of the forms' bounds, or returns nil if a form has none.
func bound[T any](forms []schema, pick func([]T) T, of func(schema) *T) *T {
	bounds := make([]T, len(forms))
	for i, form := range forms {
		if of(form) == nil {
			return nil
		}
		bounds[i] = *of(form)
	}
	return new(pick(bounds))
}

// shared returns a rule if every form has the same one, and otherwise its zero value.
func shared[T any](forms []schema, of func(schema) T) (rule T) {
	if all(forms, func(form schema) bool { return reflect.DeepEqual(of(form), of(forms[0])) }) {
		return of(forms[0])
	}
	return rule
}

func all(forms []schema, holds func(schema) bool) bool {
	return !slices.ContainsFunc(forms, func(form schema) bool { return !holds(form) })
}

// distinct removes each item that has the same JSON as an earlier one.
func distinct[T any](items []T) []T {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		key := string(object.Encode(item))
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}
