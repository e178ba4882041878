package definition

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type (
	schema     = apiextensionsv1.JSONSchemaProps
	properties = map[string]schema
)

const intOrString = "integer or string"

// rootOf returns the schema of a CRD's objects, which is empty if there is none.
func rootOf(crd *apiextensionsv1.CustomResourceDefinition) *schema {
	if crd == nil || len(crd.Spec.Versions) == 0 || crd.Spec.Versions[0].Schema == nil || crd.Spec.Versions[0].Schema.OpenAPIV3Schema == nil {
		return &schema{}
	}
	return crd.Spec.Versions[0].Schema.OpenAPIV3Schema
}

// anyValue returns a schema that takes and keeps every value.
func anyValue() schema { return schema{XPreserveUnknownFields: new(true)} }

func arrayOf(items schema) schema {
	return schema{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &items}}
}

func mapOf(values schema) schema {
	return schema{Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &values}}
}

// typeOf returns "" for a schema that takes any type. An integer is a number with a bound.
func typeOf(s schema) string {
	switch {
	case s.XIntOrString:
		return intOrString
	case s.Type == "integer":
		return "number"
	}
	return s.Type
}

// hasType reports whether a value that was decoded from JSON has a type that typeOf names.
func hasType(value any, name string) bool {
	var own string
	switch value.(type) {
	case string:
		own = "string"
	case int64, float64:
		own = "number"
	case bool:
		own = "boolean"
	case []any:
		own = "array"
	case map[string]any:
		own = "object"
	}
	return name == "" || name == own || (name == intOrString && (own == "string" || own == "number"))
}

func keepsUnknownFields(s schema) bool {
	return s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields
}

// itemsOf returns the schema of an array's items, or nil.
func itemsOf(s schema) *schema {
	if s.Items == nil {
		return nil
	}
	return s.Items.Schema
}

// valuesOf returns the schema of a map's values, or nil.
func valuesOf(s schema) *schema {
	if s.AdditionalProperties == nil {
		return nil
	}
	return s.AdditionalProperties.Schema
}

// otherFieldsOf returns the schema of the fields that an object does not list, or nil if the server prunes them.
func otherFieldsOf(s schema) *schema {
	if valuesOf(s) == nil && keepsUnknownFields(s) {
		return &schema{XPreserveUnknownFields: new(true), Nullable: true}
	}
	return valuesOf(s)
}

// fieldOf returns the schema of an object's field, or nil if the server prunes it.
func fieldOf(s schema, name string) *schema {
	if field, listed := s.Properties[name]; listed {
		return &field
	}
	return otherFieldsOf(s)
}

// walk calls visit for a schema, and before that for those of its fields and items at any depth.
func walk(s *schema, visit func(*schema)) {
	if s == nil {
		return
	}
	for name, field := range s.Properties {
		walk(&field, visit)
		s.Properties[name] = field
	}
	walk(itemsOf(*s), visit)
	walk(valuesOf(*s), visit)
	visit(s)
}

// alternativesOf returns a schema that has only the allOf, anyOf, oneOf and not of another.
func alternativesOf(s schema) schema {
	return schema{AllOf: s.AllOf, AnyOf: s.AnyOf, OneOf: s.OneOf, Not: s.Not}
}

func listAlternatives(s schema) []schema {
	list := slices.Concat(s.AllOf, s.AnyOf, s.OneOf)
	if s.Not != nil {
		list = append(list, *s.Not)
	}
	return list
}

func setAlternatives(s *schema, from schema) {
	s.AllOf, s.AnyOf, s.OneOf, s.Not = from.AllOf, from.AnyOf, from.OneOf, from.Not
}
