package definition

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// maxDefault keeps a long default from filling a description.
const maxDefault = 1024

// parameterSchema returns a schema under which the server neither refuses nor prunes a value that has the parameter's
// type, and that an instance would accept.
func parameterSchema(p parameters.Rules) schema {
	s := shapeOf(p)
	// A null stands for a value that is left out.
	s.Nullable = false
	if len(p.Allowed) > 0 {
		s.Enum = enumOf(p.Allowed, p.Type == "")
	}
	walk(&s, func(part *schema) {
		addPattern(part, p.Pattern)
		allowForIntegers(part)
		keepNulls(part)
	})
	s.Description = describe(p, s)
	return s
}

func shapeOf(p parameters.Rules) schema {
	if p.Shape != nil {
		return *p.Shape
	}
	switch p.Type {
	case v2alpha1.ParameterTypeString, v2alpha1.ParameterTypeNumber:
		return schema{Type: string(p.Type)}
	case v2alpha1.ParameterTypeBool:
		return schema{Type: "boolean"}
	case v2alpha1.ParameterTypeArray:
		return arrayOf(anyValue())
	case v2alpha1.ParameterTypeObject:
		return schema{Type: "object", XPreserveUnknownFields: new(true)}
	}
	return anyValue()
}

// enumOf lists each value of a parameter without a type in both of its forms, such as 3 and "3".
func enumOf(allowed []any, untyped bool) (enum []apiextensionsv1.JSON) {
	for _, value := range allowed {
		forms := []any{value}
		if text := parameters.Text(value); untyped {
			forms = append(forms, text)
			var parsed any
			if json.Unmarshal([]byte(text), &parsed) == nil && parsed != nil && parameters.Text(parsed) == text {
				forms = append(forms, parsed)
			}
		}
		for _, form := range forms {
			enum = append(enum, apiextensionsv1.JSON{Raw: object.Encode(form)})
		}
	}
	return distinct(enum)
}

// addPattern applies a parameter's pattern, which holds for every scalar in a value. The server can check only strings.
func addPattern(s *schema, pattern string) {
	switch {
	case pattern == "" || pattern == s.Pattern || (s.Type != "string" && s.Type != ""):
	case s.Pattern == "":
		s.Pattern = pattern
	default:
		s.AllOf = append(s.AllOf, schema{Pattern: pattern})
	}
}

// allowForIntegers drops the rules that the server would get wrong. To check an integer, it turns the number in a rule
// into an int64 too, and so finds that 1 is not below 1.5 or 1e30, and no multiple of 0.5.
func allowForIntegers(s *schema) {
	if overflows(s.Minimum) {
		s.Minimum = nil
	}
	if overflows(s.Maximum) {
		s.Maximum = nil
	}
	if isInexact(s.MultipleOf) {
		s.MultipleOf = nil
	}
	s.ExclusiveMinimum = s.ExclusiveMinimum && s.Minimum != nil && !isInexact(s.Minimum)
	s.ExclusiveMaximum = s.ExclusiveMaximum && s.Maximum != nil && !isInexact(s.Maximum)
	if slices.ContainsFunc(listAlternatives(*s), hasInexact) {
		setAlternatives(s, schema{})
	}
}

func overflows(number *float64) bool { return number != nil && math.Abs(*number) >= math.MaxInt64 }

// isInexact reports whether a number would change as an int64.
func isInexact(number *float64) bool {
	return number != nil && (*number != math.Trunc(*number) || overflows(number))
}

func hasInexact(s schema) (found bool) {
	walk(&s, func(part *schema) {
		found = found || isInexact(part.Minimum) || isInexact(part.Maximum) || isInexact(part.MultipleOf) ||
			slices.ContainsFunc(listAlternatives(*part), hasInexact)
	})
	return found
}

// keepNulls stops the server from pruning a null from a field that takes any value.
func keepNulls(s *schema) {
	for name, field := range s.Properties {
		field.Nullable = field.Nullable || typeOf(field) == ""
		s.Properties[name] = field
	}
	if values := valuesOf(*s); values != nil && typeOf(*values) == "" {
		values.Nullable = true
	}
	// The server allows no null in the key of a list.
	for _, name := range s.XListMapKeys {
		key := itemsOf(*s).Properties[name]
		key.Nullable = false
		itemsOf(*s).Properties[name] = key
	}
}

// describe returns what kubectl explain says of a parameter. The default is there, and not in the schema, from which the
// server would copy it to each stored object. Every user of the cluster can read this, so it names no source and no password.
func describe(p parameters.Rules, s schema) string {
	var fallback, deprecation string
	var hasPassword bool
	walk(&s, func(part *schema) { hasPassword = hasPassword || part.Format == "password" })
	switch text, isText := p.Default.(string); {
	case p.Required:
	case p.ValueFrom != nil:
		fallback = "The default is read from the Template's namespace."
	case p.Value == nil:
	case hasPassword:
		fallback = "The Template has a default."
	case isText:
		fallback = "The default is " + messages.Cut(strconv.Quote(text), maxDefault) + "."
	default:
		fallback = "The default is " + messages.Cut(parameters.Text(p.Default), maxDefault) + "."
	}
	if p.Deprecated != "" {
		deprecation = "Deprecated: " + p.Deprecated
	}
	return paragraphs(cmp.Or(p.Description, s.Description), fallback, deprecation)
}

func paragraphs(texts ...string) string {
	for i, text := range texts {
		texts[i] = strings.TrimSpace(text)
	}
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}
