package parameters

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func list[T any](t *testing.T, text string) []T {
	t.Helper()
	var items []T
	require.NoError(t, yaml.UnmarshalStrict([]byte("["+text+"]"), &items))
	return items
}

func resolve(t *testing.T, declared, given string) (*Resolved, error) {
	t.Helper()
	definitions, err := Define(list[v2alpha1.TemplateParameterDefinition](t, declared))
	require.NoError(t, err)
	return definitions.Resolve(list[v2alpha1.TemplateParameter](t, given), nil)
}

func TestValuesArriveTyped(t *testing.T) {
	for _, c := range []struct {
		why, definition, value string
		want                   any
	}{
		{"without a type, text stays text", "", `"3"`, "3"},
		{"without a type, an integer is an int64", "", `1000000`, int64(1000000)},
		{"so is one inside an object", "", `{a: [9007199254740993]}`, map[string]any{"a": []any{int64(9007199254740993)}}},
		{"the empty string beats the default", "value: x", `""`, ""},
		{"text to a number", "type: number", `"3"`, int64(3)},
		{"a whole number in any spelling is an integer", "type: number", `"1e6"`, int64(1000000)},
		{"a leading zero is not octal", "type: number", `"010"`, int64(10)},
		{"a fraction", "type: number", `"0.5"`, 0.5},
		{"a number to text", "type: string", `1000000`, "1000000"},
		{"text to a bool", "type: bool", `"false"`, false},
		{"a file's final newline does no harm", "type: bool", `"True\n"`, true},
		{"JSON to an array", "type: array", `"[1, \"a\"]"`, []any{int64(1), "a"}},
		{"YAML to an object", "type: object", `"a: 1\nb: [x]\n"`, map[string]any{"a": int64(1), "b": []any{"x"}}},
		{"enum compares after conversion", "type: number, enum: [1, \"2\"]", `2`, int64(2)},
		{"a form's text matches an untyped enum", "enum: [1, 2]", `"2"`, "2"},
		{"a pattern covers each item", "type: array, pattern: '^[a-z]+$'", `[a, b]`, []any{"a", "b"}},
	} {
		resolved, err := resolve(t, "{name: p, "+c.definition+"}", "{name: p, value: "+c.value+"}")
		require.NoError(t, err, c.why)
		assert.Equal(t, c.want, resolved.Values["p"], c.why)
	}
}

func TestABoolTakesWhatParseBoolTakes(t *testing.T) {
	for want, values := range map[bool][]string{
		true:  {`"1"`, `"t"`, `"T"`, `"TRUE"`, `"true"`, `"True"`, `1`, `true`, `" tRuE "`},
		false: {`"0"`, `"f"`, `"F"`, `"FALSE"`, `"false"`, `"False"`, `0`, `false`, `"0\n"`},
	} {
		for _, value := range values {
			resolved, err := resolve(t, "{name: given, type: bool, enum: [t, f]}, {name: default, type: bool, value: "+value+"}",
				"{name: given, value: "+value+"}")
			require.NoError(t, err, value)
			assert.Equal(t, map[string]any{"given": want, "default": want}, resolved.Values, value)
		}
	}
}

func TestOptionalParametersHaveZeroValues(t *testing.T) {
	resolved, err := resolve(t, `{name: u}, {name: s, type: string, pattern: x}, {name: num, type: number},
		{name: b, type: bool}, {name: a, type: array}, {name: o, type: object}`, "")
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"u": "", "s": "", "num": "", "b": false, "a": []any{}, "o": map[string]any{}}, resolved.Values)
}

func TestBadValuesAreRefused(t *testing.T) {
	bomb := "a: &a " + strings.Repeat("x", 1<<16) + `\nb: [` + strings.Repeat("*a,", 100) + "]"
	for _, c := range []struct{ definition, value, want string }{
		{"type: number", `two`, `"two" is not a number`},
		{"type: number", `"0x10"`, `is not a number`},
		{"type: number", `"NaN"`, `is not a number`},
		{"type: number", `"99999999999999999999"`, `is too large`},
		{"type: bool", `"yes"`, `"yes" is not a bool`},
		{"type: bool", `2`, `2 is not a bool`},
		{"type: bool", `""`, `"" is not a bool`},
		{"type: string", `[a]`, `["a"] is not a string`},
		{"type: array", `"a: 1"`, `is not an array`},
		{"type: object", `"{"`, `is not an object: it is neither JSON nor one YAML document`},
		{"type: object", `"a: 1\n---\nb: 2"`, `one YAML document`},
		{"type: object", `"` + bomb + `"`, `aliases expand it`},
		{"type: array", `"&a [*a]"`, `is not an array`},
		{"enum: [a, b]", `c`, `"c" is not one of "a", "b"`},
		{"pattern: '^a$'", `"a\nb"`, `does not match the pattern ^a$`},
	} {
		_, err := resolve(t, "{name: p, "+c.definition+"}", "{name: p, value: "+c.value+"}")
		assert.ErrorContains(t, err, `parameter "p": `, c.want)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestEveryBadParameterIsReportedAtOnce(t *testing.T) {
	_, err := resolve(t,
		`{name: fixed, disableOverride: true}, {name: needed, required: true, value: x}, {name: twice}, {name: neither}, {name: both}, {name: stray}`,
		`{name: fixed, value: 1}, {name: typo, value: 1}, {name: twice, value: 1}, {name: twice, value: 2}, {name: neither},
		 {name: both, value: "", valueFrom: {secretKeyRef: {name: a, key: b}}}, {name: stray, value: 1, defaultValue: 2}`)
	var problems *Error
	require.ErrorAs(t, err, &problems)
	assert.Equal(t, v2alpha1.ReasonOverrideNotAllowed, problems.Reason)
	for name, want := range map[string]string{
		"fixed": "is fixed", "typo": "is unknown", "twice": "is given twice", "neither": "set exactly one",
		"both": "set exactly one", "stray": "defaultValue goes only", "needed": "is required",
	} {
		assert.ErrorContains(t, err, fmt.Sprintf("parameter %q: %s", name, want))
	}
}

func TestDefineReportsEveryFault(t *testing.T) {
	_, err := Define(list[v2alpha1.TemplateParameterDefinition](t, `{name: a}, {name: a}, {name: b, type: number, value: x},
		{name: c, pattern: "("}, {name: d, type: bool, enum: [maybe]}, {name: e, enum: [1], value: 2}`))
	for _, want := range []string{`"a": is declared twice`, `"b": default "x" is not a number`, `"c": pattern:`, `"d": enum entry`, `"e": default 2 is not one of 1`} {
		assert.ErrorContains(t, err, want)
	}
}

func TestOnlyExposedValuesReachStatus(t *testing.T) {
	resolved, err := resolve(t, `{name: hidden, value: x}, {name: shown, value: [1], exposeInStatus: true}`, "")
	require.NoError(t, err)
	assert.Equal(t, []v2alpha1.ResolvedParameter{{Name: "hidden"}, {Name: "shown", Value: "[1]"}}, resolved.Status)
}

func TestATemplatesSourceIsADefault(t *testing.T) {
	const source, ofTemplate = "valueFrom: {secretKeyRef: {name: s, key: k}}", true
	for _, c := range []struct {
		why, definition, given string
		want                   any
		reads                  []bool
		fault                  string
		onlySources            bool
	}{
		{why: "it is converted", definition: "type: number", want: int64(731), reads: []bool{ofTemplate}},
		{why: "a value overrides it", given: "{name: p, value: own}", want: "own"},
		{why: "so does a source", given: "{name: p, " + source + "}", want: "731", reads: []bool{!ofTemplate}},
		{why: "it does not stand in for a required value", definition: "required: true", fault: "is required"},
		{why: "enum applies", definition: "enum: [a]", reads: []bool{ofTemplate}, fault: `key "k" of Secret s is not one of "a"`, onlySources: true},
		{why: "the instance is wrong too", definition: "type: bool", given: "{name: q, value: 1}", reads: []bool{ofTemplate}, fault: "is not a bool"},
	} {
		definitions, err := Define(list[v2alpha1.TemplateParameterDefinition](t, "{name: p, "+source+", "+c.definition+"}"))
		require.NoError(t, err, c.why)
		var reads []bool
		resolved, err := definitions.Resolve(list[v2alpha1.TemplateParameter](t, c.given), func(request Request) (any, error) {
			reads = append(reads, request.FromTemplate)
			return "731", nil
		})
		assert.Equal(t, c.reads, reads, c.why)
		assert.Equal(t, c.onlySources, OnlyTemplateSources(err), c.why)
		if c.fault != "" {
			require.ErrorContains(t, err, c.fault, c.why)
			assert.NotContains(t, err.Error(), "731", c.why)
			continue
		}
		require.NoError(t, err, c.why)
		assert.Equal(t, c.want, resolved.Values["p"], c.why)
		assert.Equal(t, []string{"p"}, resolved.Untrusted, c.why)
	}

	_, err := resolve(t, "{name: p, type: number, "+source+"}", "")
	assert.NoError(t, err, "without a reader, the source is passed over")
}
