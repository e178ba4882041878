package parameters

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestAnAliasStandsForItsParameter(t *testing.T) {
	definitions, err := Define(list[v2alpha1.TemplateParameterDefinition](t, `
{name: replicas, aliases: [size, count], type: number, required: true, exposeInStatus: true},
{name: password, aliases: [pw], exposeInStatus: true, deprecated: "use\n login"},
{name: script, aliases: [code], raw: true}, {name: image, aliases: [img], disableOverride: true}, {name: unset, deprecated: gone}`))
	require.NoError(t, err)
	resolve := func(given string) (*Resolved, error) {
		return definitions.Resolve(list[v2alpha1.TemplateParameter](t, given), func(Request) (any, error) { return "hunter2", nil })
	}
	const fromSecret = "valueFrom: {secretKeyRef: {name: db, key: key}}"

	byAlias, err := resolve(`{name: size, value: "3"}, {name: pw, ` + fromSecret + `}, {name: code, value: x}`)
	require.NoError(t, err)
	byName, err := resolve(`{name: replicas, value: "3"}, {name: password, ` + fromSecret + `}, {name: script, value: x}`)
	require.NoError(t, err)
	assert.Equal(t, []string{
		`parameter "size": has been renamed; call it "replicas"`, `parameter "pw": has been renamed; call it "password"`,
		`parameter "pw": is deprecated: use login`, `parameter "code": has been renamed; call it "script"`,
	}, byAlias.Warnings.Texts())
	assert.Equal(t, []string{`parameter "password": is deprecated: use login`}, byName.Warnings.Texts())
	byAlias.Warnings, byName.Warnings = nil, nil
	assert.Equal(t, byName, byAlias, "the values, the status, what is untrusted and what is masked")

	for given, want := range map[string]string{
		`{name: size, value: 1}, {name: replicas, value: 1}`: `parameter "replicas": is given twice, since "size" is another name for it; keep one entry, and call it "replicas"`,
		`{name: size, value: 1}, {name: count, value: 1}`:    `parameter "count": is given twice, since "size" is another name for it; keep one entry, and call it "replicas"`,
		`{name: size, value: 1}, {name: img, value: mine}`:   `parameter "img": is fixed by the Template (disableOverride); remove it from spec.parameters`,
		`{name: size, value: two}`:                           `parameter "size": "two" is not a number`,
	} {
		_, err := resolve(given)
		assert.EqualError(t, err, want)
	}
}

func TestAnAliasMeansOneParameter(t *testing.T) {
	for declared, want := range map[string]string{
		`{name: a}, {name: b, aliases: [a]}`:               `parameter "b": its alias "a" already stands for parameter "a"`,
		`{name: b, aliases: [a]}, {name: a}`:               `parameter "a": is also an alias of parameter "b"`,
		`{name: a, aliases: [x]}, {name: b, aliases: [x]}`: `parameter "b": its alias "x" already stands for parameter "a"`,
		`{name: a, aliases: [a]}`:                          `parameter "a": its alias "a" already stands for parameter "a"`,
	} {
		_, err := Define(list[v2alpha1.TemplateParameterDefinition](t, declared))
		assert.ErrorContains(t, err, want)
	}
}
