package fields

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestCompileNamesEachFault(t *testing.T) {
	for spec, fault := range map[string]string{
		"include: ./fields.yaml":                                             "template-operator build",
		"fields: [{path: a.b}, {path: a}]":                                   "path a holds a value and is also the parent of a.b",
		"fields: [{path: a..b}]":                                             "fields[0] (a..b): path must be",
		"fields: [{path: a, type: date}]":                                    `type "date" is not one of`,
		"fields: [{path: a, type: bool, value: maybe}]":                      `"maybe" is not a bool`,
		"fields: [{path: a, when: [{field: spec.a}]}]":                       "when[0]: it has no operator",
		"fields: [{path: a, or: [{field: sepc.a, exists: true}]}]":           "must start with one of",
		"fields: [{path: a, when: [{field: spec.a, regex: '('}]}]":           "when[0].regex: error parsing regexp",
		"fields: [{path: a, when: [{field: spec.a, lessThan: few}]}]":        `"few" is not a number`,
		"fields: [{path: a, when: [{field: spec.a, equals: [a]}]}]":          "must be a string, a number or a boolean",
		"fields: [" + strings.Repeat("{path: a},", 201) + "]":                "the limit is 200",
		"external: [{name: a.b, url: 'http://a'}]":                           "name must be",
		"external: [{name: a, url: 'http://a'}, {name: a, url: 'http://a'}]": "another check has that name",
		"external: [{name: a, url: 'ftp://a'}]":                              "must start with http://",
		"external: [{name: a, url: 'http://a', interval: soon}]":             "not a positive duration",
		"external: [{name: a, url: 'http://a', timeout: 1m}]":                "above the limit of 30s",
		"external: [{name: a, url: 'http://{{ .external.a.body }}'}]":        "only those listed before it",
	} {
		_, err := Compile(specOf(t, spec), nil)
		assert.ErrorContains(t, err, fault, spec)
	}
}

func TestSyntaxCheckFindsWhatCannotRun(t *testing.T) {
	for spec, problem := range map[string]string{
		"fields: [{path: a, value: '{{ if }}'}]":                             `field "a": value: missing value for if`,
		"fields: [{path: a, when: [{field: '{{ nope }}', exists: true}]}]":   `when[0]: function "nope" not defined`,
		"fields: [{path: a, or: [{field: spec.a, equals: '{{ uuidv4 }}'}]}]": "it would never settle",
		"fields: [{path: a, value: '{{ randAlphaNum 3 }}'}]":                 "it would never settle",
		"external: [{name: a, url: 'http://{{ env \"HOME\" }}'}]":            `check "a": url: function "env" not defined`,
	} {
		plan, err := Compile(specOf(t, spec), nil)
		require.NoError(t, err)
		assert.Contains(t, strings.Join(Evaluate(*plan.SyntaxCheck()).Problems, "\n"), problem, spec)
	}
}

func TestIncludedFieldsComeFirst(t *testing.T) {
	included, err := ParseInclude([]byte("fields:\n  - {path: a, value: included}\n"))
	require.NoError(t, err)
	plan, err := Compile(specOf(t, "fields: [{path: a, value: inline}]"), included)
	require.NoError(t, err)
	assert.Equal(t, []v2alpha1.StatusField{{Path: "a", Value: "included"}, {Path: "a", Value: "inline"}}, plan.Fields)

	_, err = Compile(specOf(t, "fields: [{path: a.b}]"), included)
	assert.ErrorContains(t, err, "is also the parent")
}

func TestParseIncludeExplainsBadFiles(t *testing.T) {
	for text, fault := range map[string]string{
		"":                               `a list under the key "fields"`,
		"- path: a":                      `a list under the key "fields"`,
		"fields: [":                      "not one YAML document",
		"fields: []\n---\nfields: []":    "not one YAML document",
		"fields: []\nexternal: []":       `unknown field "external"`,
		"fields: [{path: a, value: 1}]":  "must be a string, so quote it",
		"#" + strings.Repeat("x", 1<<20): "larger than 1 MiB",
	} {
		_, err := ParseInclude([]byte(text))
		assert.ErrorContains(t, err, fault, clip(text))
	}
}

// FuzzInclude covers all that the manager itself does with a ConfigMap's text, and the syntax check.
func FuzzInclude(f *testing.F) {
	f.Add("fields: [{path: a.b, type: int, value: '{{ with .spec }}{{ index $.children \"a\" 0 }}{{ end }}'}]")
	f.Add("fields: [{path: a, when: &w [{field: 'spec.a[*]', in: [1, x], regex: a+}], or: *w}]")
	f.Fuzz(func(t *testing.T, text string) {
		included, err := ParseInclude([]byte(text))
		if err != nil {
			return
		}
		if plan, err := Compile(nil, included); err == nil {
			assert.Len(t, plan.Fields, len(included))
			assert.Empty(t, Evaluate(*plan.SyntaxCheck()).Fields)
		}
	})
}
