package parameters

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/parameters/schema"
)

const (
	positive = "schema: {type: integer, minimum: 1}"
	database = `schema: {type: object, required: [host], additionalProperties: false, properties: {host: {type: string, format: ipv4},
  ports: {type: array, x-kubernetes-list-type: set, items: {type: integer, format: int32}}, extra: {type: object},
  users: {type: object, additionalProperties: {type: string, anyOf: [{enum: [admin]}, {pattern: ^ro}]}}}}`
)

func TestValuesThatFitASchema(t *testing.T) {
	for _, c := range []struct {
		why, definition, value string
		want                   any
	}{
		{"a form's text", positive, `"3"`, int64(3)},
		{"a type for the schema", "type: bool, schema: {enum: [true]}", `t`, true},
		{"an integer against a fraction", "schema: {type: number, multipleOf: 0.5}", `2`, int64(2)},
		{"an array takes any items", "type: array, schema: {minItems: 1}", `[{a: 1}]`, []any{map[string]any{"a": int64(1)}}},
		{"either type", "schema: {x-kubernetes-int-or-string: true}", `50%`, "50%"},
		{"an object takes any fields", database, `"{host: 10.0.0.1, extra: {a: {}}}"`, map[string]any{"host": "10.0.0.1", "extra": map[string]any{"a": map[string]any{}}}},
	} {
		resolved, err := resolve(t, "{name: p, "+c.definition+"}", "{name: p, value: "+c.value+"}")
		require.NoError(t, err, c.why)
		assert.Equal(t, c.want, resolved.Values["p"], c.why)
	}
	unset, err := resolve(t, "{name: count, "+positive+"}, {name: db, "+database+"}", "")
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"count": "", "db": map[string]any{}}, unset.Values)
}

func TestValuesThatBreakASchema(t *testing.T) {
	for _, c := range []struct{ definition, value, want, ofSecret string }{
		{positive, `1.5`, "it must be of type integer", ""},
		{positive, `0`, "it should be greater than or equal to 1", ""},
		{"schema: {type: number, minimum: 0.5}", `0`, "it should be greater than or equal to 0.5", ""},
		{"schema: {type: object, additionalProperties: false}", `{hunter2: a}`, ".hunter2 is an unknown field", ".[redacted] is an unknown field"},
		{database, `{hunter2: a}`, ".host is required, .hunter2 is an unknown field", ".[redacted] is an unknown field, .host is required"},
		{database, `{host: hunter2, ports: [1, 1, x]}`, ".host must be of type ipv4, .ports[1] repeats an earlier item, .ports[2] must be of type integer", ""},
		{database, `{host: 10.0.0.1, ports: [3000000000]}`, ".ports[0] must be of type integer with format int32", ""},
		{
			database, `{host: 10.0.0.1, users: {hunter2: rw}}`, ".users.hunter2 must validate at least one schema (anyOf), .users.hunter2 should be one of [admin]",
			".users.[redacted] must validate at least one schema (anyOf), .users.[redacted] should be one of [admin]",
		},
	} {
		definitions, err := Define(list[v2alpha1.TemplateParameterDefinition](t, "{name: p, "+c.definition+"}"))
		require.NoError(t, err)
		_, err = definitions.Resolve(list[v2alpha1.TemplateParameter](t, "{name: p, value: "+c.value+"}"), nil)
		require.Error(t, err, c.value)
		_, faults, _ := strings.Cut(err.Error(), " does not fit the schema: ")
		assert.Equal(t, c.want, faults)

		if c.ofSecret == "" {
			c.ofSecret = c.want
		}
		_, err = definitions.Resolve(list[v2alpha1.TemplateParameter](t, "{name: p, valueFrom: {secretKeyRef: {name: a, key: b}}}"),
			func(Request) (any, error) { return c.value, nil })
		assert.EqualError(t, err, `parameter "p": the value in the Secret does not fit the schema: `+c.ofSecret)
	}
}

func TestTheWorkOfASchemaIsBounded(t *testing.T) {
	const slow = "would take too long to check"
	many := func(count int, item string) string { return "[" + strings.Repeat(item+",", count) + "]" }
	for _, c := range []struct{ why, schema, value, want string }{
		{"a long list of a usual shape", "{type: array, items: {type: object, required: [a], properties: {a: {type: string, pattern: '^[a-z]{1,63}$'}}}}", many(1000, "{a: shop}"), ""},
		{"a long text", "{type: string, pattern: '^[a-z]+$'}", strings.Repeat("a", 1<<20), ""},
		{"too many parts", "{type: array}", many(2001, "1"), "has more than 2000 items and fields"},
		{"missing fields", "{type: array, items: {type: object, required: " + many(50, "a") + "}}", many(2000, "{}"), slow},
		{"alternatives", "{type: array, items: {type: string, anyOf: " + many(50, "{minLength: 5}") + "}}", many(2000, "a"), slow},
		{"a pattern on a long text", "{type: string, pattern: '[ab]{1,1000}c'}", strings.Repeat("a", 1<<20), slow},
		{"a long key in every fault", "{type: object, additionalProperties: {type: array, items: {type: integer}}}", `'{"` + strings.Repeat("k", 1<<16) + `": ` + many(1000, "true")[:5000] + "]}'", slow},
		{"levels", strings.Repeat("{type: array, items: ", 20) + "{type: string}" + strings.Repeat("}", 20), "[]", "has more than 20 levels"},
		{"patterns", "{type: string, pattern: '" + strings.Repeat("a{1000}", 50) + "'}", "a", "its patterns are too large"},
	} {
		definitions, err := Define(list[v2alpha1.TemplateParameterDefinition](t, "{name: p, schema: "+c.schema+"}"))
		if err == nil {
			_, err = definitions.Resolve(list[v2alpha1.TemplateParameter](t, "{name: p, value: "+c.value+"}"), nil)
		}
		if c.want == "" {
			assert.NoError(t, err, c.why)
		} else {
			assert.ErrorContains(t, err, c.want, c.why)
		}
	}
}

func TestASchemaCoversEveryOrigin(t *testing.T) {
	const from = "valueFrom: {configMapKeyRef: {name: present, key: a}}"
	definitions, err := Define(list[v2alpha1.TemplateParameterDefinition](t,
		"{name: read, "+positive+"}, {name: fallback, "+positive+"}, {name: preset, "+from+", "+positive+"}"))
	require.NoError(t, err)
	given := list[v2alpha1.TemplateParameter](t, "{name: read, "+from+"}, {name: fallback, defaultValue: 0, valueFrom: {configMapKeyRef: {name: absent, key: a}}}")
	_, err = definitions.Resolve(given, func(request Request) (any, error) {
		if request.From.ConfigMapKeyRef.Name == "absent" {
			return nil, &SourceError{Err: errors.New("it is missing"), Fallback: v2alpha1.FallbackReasonSourceNotFound}
		}
		return "0", nil
	})
	for _, origin := range []string{`parameter "read": "0"`, "its defaultValue 0", `key "a" of ConfigMap present`} {
		assert.ErrorContains(t, err, origin+" does not fit the schema")
	}
}

func TestSchemasThatAreRefused(t *testing.T) {
	for definition, want := range map[string]string{
		"value: 0, " + positive:                                                 "default 0 does not fit the schema",
		"type: string, " + positive:                                             "schema.type: integer contradicts the parameter's type, string",
		"type: array, schema: {x-kubernetes-int-or-string: true}":               "contradicts the parameter's type, array",
		"schema: {minimum: 1}":                                                  "schema.type: Required value",
		"schema: {type: int, minimum: 1}":                                       "schema.type: Unsupported value",
		"schema: {type: integer, minimun: 1}":                                   "schema.minimun: is not a keyword",
		"schema: {type: integer, minimum: one}":                                 `schema.minimum: cannot be "one"`,
		"schema: {type: integer, minimum: 0.5}":                                 "schema.minimum: must be a whole number",
		"schema: {type: number, multipleOf: 0}":                                 "schema.multipleOf: must be above 0",
		"schema: {type: string, minimum: 1}":                                    "schema.minimum: has no effect on the type string",
		"schema: {type: string, format: emial}":                                 `knows no format "emial"`,
		"schema: {type: string, pattern: '('}":                                  "schema.pattern: Invalid value: must be a valid regular expression",
		"schema: {type: array, items: string}":                                  "schema.items: must be a schema",
		"schema: {type: array, items: {type: string, anyOf: [{max: 1}]}}":       "schema.items.anyOf[0].max: is not a keyword",
		"schema: {type: object, additionalProperties: {$ref: a}}":               "schema.additionalProperties.$ref: is not a keyword",
		"schema: {type: object, properties: {a: {minimum: 1}}}":                 "schema.properties[a].type: Required value",
		"schema: {type: object, properties: {a: {type: string, default: x}}}":   "schema.properties[a].default: is not supported; give the parameter a value",
		"schema: {type: integer, x-kubernetes-validations: [{rule: self > 1}]}": "schema.x-kubernetes-validations: is not supported",
	} {
		_, err := Define(list[v2alpha1.TemplateParameterDefinition](t, "{name: p, "+definition+"}"))
		assert.ErrorContains(t, err, want, definition)
	}
}

func TestASchemaIsCompiledOnce(t *testing.T) {
	compile := func() *schema.Schema {
		compiled, err := schema.Compile(list[v2alpha1.TemplateParameterDefinition](t, "{name: p, schema: {minimum: 1}}")[0].Schema, v2alpha1.ParameterTypeNumber)
		require.NoError(t, err)
		return compiled
	}
	first := compile()
	assert.Same(t, first, compile())
	assert.Equal(t, v2alpha1.ParameterTypeNumber, first.Type())
}
