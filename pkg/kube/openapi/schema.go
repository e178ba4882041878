// Package openapi reads the schemas of the cluster's kinds, and fits objects to them.
package openapi

import (
	"path"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Schema is the part of an OpenAPI schema that decides what a value may hold. A nil Schema allows anything.
type Schema struct {
	Type       string             `json:"type"`
	Nullable   bool               `json:"nullable"`
	Default    any                `json:"default"`
	Properties map[string]*Schema `json:"properties"`
	Additional *additional        `json:"additionalProperties"`
	Items      *Schema            `json:"items"`

	// A built-in kind refers to other schemas, either directly or as the only member of AllOf.
	Ref   string     `json:"$ref"`
	AllOf []*Schema  `json:"allOf"`
	OneOf []struct{} `json:"oneOf"`

	IntOrString     bool     `json:"x-kubernetes-int-or-string"`
	PreserveUnknown bool     `json:"x-kubernetes-preserve-unknown-fields"`
	Embedded        bool     `json:"x-kubernetes-embedded-resource"`
	ListType        string   `json:"x-kubernetes-list-type"`
	ListKeys        []string `json:"x-kubernetes-list-map-keys"`
	PatchStrategy   string   `json:"x-kubernetes-patch-strategy"`
	PatchKey        string   `json:"x-kubernetes-patch-merge-key"`

	Kinds []struct {
		Kind string `json:"kind"`
	} `json:"x-kubernetes-group-version-kind"`

	// target is the schema that this one refers to.
	target *Schema
}

// additional is a map's additionalProperties, which is a schema or a boolean.
type additional struct{ schema *Schema }

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (a *additional) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '{' {
		return decoder.SkipValue()
	}
	return json.UnmarshalDecode(decoder, &a.schema)
}

// walk visits s and every schema that is written inside it.
func (s *Schema) walk(visit func(*Schema)) {
	if s == nil {
		return
	}
	for _, property := range s.Properties {
		property.walk(visit)
	}
	if s.Additional != nil {
		s.Additional.schema.walk(visit)
	}
	s.Items.walk(visit)
	visit(s)
}

// link finds the target of a reference among the named schemas.
func (s *Schema) link(named map[string]*Schema) {
	if len(s.AllOf) == 1 && s.AllOf[0] != nil {
		s.Ref = s.AllOf[0].Ref
	}
	s.target = named[path.Base(s.Ref)]
	s.Ref, s.AllOf = "", nil
}

func (s *Schema) resolved() *Schema {
	if s != nil && s.target != nil {
		return s.target
	}
	return s
}

// allowsNull reports whether the value is nullable, or may be of any type.
func (s *Schema) allowsNull() bool {
	if s == nil || s.Nullable {
		return true
	}
	s = s.resolved()
	return s.Type == "" && !s.IntOrString && len(s.OneOf) == 0
}

// field returns the schema of a map's value, and whether the map may have that key.
func (s *Schema) field(key string) (schema *Schema, known bool) {
	if property, declared := s.Properties[key]; declared {
		return property, true
	}
	if s.Additional != nil {
		return s.Additional.schema, true
	}
	return nil, s.PreserveUnknown || len(s.Properties) == 0
}

// listKeys reports whether server-side apply needs a list's entries to be unique, and by which fields. In a
// set there are none, and the whole value counts.
func (s *Schema) listKeys() (keys []string, unique bool) {
	switch {
	case s.ListType != "":
		return s.ListKeys, s.ListType != "atomic"
	case s.PatchKey != "":
		keys = []string{s.PatchKey}
	}
	return keys, strings.HasPrefix(s.PatchStrategy, "merge")
}
