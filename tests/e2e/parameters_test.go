package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestParameterValues(t *testing.T) {
	ns := framework.Parallel(t)
	cases := []struct{ reason, name, definition, value, expression, want string }{
		{"the default stands in", "plain", "value: fallback", "", ".", "fallback"},
		{"an empty string overrides", "empty", "value: fallback", `""`, ".", ""},
		{"with no type, as written", "untyped", "", `["3", 3, {a: true}]`, "toJson .", `["3",3,{"a":true}]`},
		{"a number converts", "count", "type: number", `"3"`, "toJson .", "3"},
		{"a bool converts", "flag", "type: bool", `"false"`, "toJson .", "false"},
		{"JSON converts", "list", "type: array", `'[1, "a"]'`, "toJson .", `[1,"a"]`},
		{"YAML converts", "settings", "type: object", `"a: 1"`, "toJson .", `{"a":1}`},
		{"integers stay integers", "large", "", "1000000", `printf "%v %T" . .`, "1000000 int64"},
		{"all 64 bits arrive", "huge", "type: number", `"9007199254740993"`, ".", "9007199254740993"},
		{"a fraction stays one", "ratio", "type: number", `"0.5"`, "toJson .", "0.5"},
		{"integers inside a structure", "nested", "type: object", `"a: [1000000]"`, "index .a 0", "1000000"},
		{"a default converts too", "converted", `type: number, value: "7"`, "", "toJson .", "7"},
		{"a string takes a number's text", "text", "type: string", "1000000", "toJson .", `"1000000"`},
		{"zero overrides", "zero", "value: 5", "0", ".", "0"},
		{"false overrides", "disabled", "value: true", "false", ".", "false"},
		{"a number serves as text", "port", "", "80", `list (eq . "80") (ne . "80") (printf "%s" .) (b64enc .)`, "[true false 80 ODA=]"},
		{"a bool serves as text", "debug", "", "true", `list (eq . "true") (upper .)`, "[true TRUE]"},
		{"no string", "noString", "type: string", "", "toJson .", `""`},
		{"no type", "noType", "", "", "toJson .", `""`},
		{"no number", "noNumber", "type: number", "", "toJson .", `""`},
		{"no bool", "noBool", "type: bool", "", "toJson .", "false"},
		{"no array", "noArray", "type: array", "", "toJson .", "[]"},
		{"no object", "noObject", "type: object", "", "toJson .", "{}"},
		{"within enum and pattern", "size", "description: The size, enum: [s, m], pattern: '^[a-z]$'", "m", ".", "m"},
	}
	definitions, values, data := "parameters:\n", "parameters:\n", "data:\n"
	for _, tc := range cases {
		definitions += "- {name: " + tc.name + ", " + tc.definition + "}\n"
		if tc.value != "" {
			values += "- {name: " + tc.name + ", value: " + tc.value + "}\n"
		}
		data += "  " + tc.name + ": {{ range list .parameters." + tc.name + " }}{{ " + tc.expression + " | quote }}{{ end }}\n"
	}
	ns.Publish(definitions, framework.Manifest("ConfigMap", "name: values", data))
	ns.Instantiate("app", values).Ready()

	for _, tc := range cases {
		assert.Equal(t, tc.want, ns.ConfigMap("values").Field(".data."+tc.name), tc.reason)
	}
}

func TestABoolTakesItsShortFormsFromEverywhere(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.SecretWithKey("switch", "T\n"))
	ns.PublishEcho("", "literal, type: bool, value: true", "preset, type: bool, value: '1'", "read, type: bool", "fallback, type: bool")
	spec := framework.Sourced("name: literal, value: '0'", framework.FromSecretKey("read", "switch"),
		framework.FromSecretKey("fallback", "missing")+", defaultValue: t")

	admin := ns.Actor("$NS-admin", "system:masters")
	ns.Settle()
	require.NoError(t, admin.Apply(framework.InstanceManifest("app", spec)))
	assert.Empty(t, *admin.Warnings)

	app := ns.Instance("app")
	app.Ready()
	for parameter, want := range map[string]string{"literal": "false", "preset": "true", "read": "true", "fallback": "true"} {
		app.Echoes(parameter, want)
	}
}

func TestAllBadParametersAreReportedAtOnce(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(`parameters:
  - {name: replicas, type: number, value: 1}
  - {name: owner, required: true, value: a default does not count}
  - {name: size, enum: [s, m], value: s}
  - {name: host, pattern: '^[a-z]+$', value: web}
  - {name: twin, value: a}
  - {name: literal, value: a}`, framework.ConfigMap("web", "'{{ .parameters.replicas }}'"))

	app := ns.Instantiate("app", `parameters:
  - {name: replicas, value: two}
  - {name: size, value: xl}
  - {name: host, value: Web_1}
  - {name: twin, value: a}
  - {name: twin, value: b}
  - {name: literal, value: a, defaultValue: b}
  - {name: surplus, value: x}`)
	app.Reaches("ParametersValid=False/InvalidParameter", "replicas", "owner", "size", "host", "twin", "literal", "surplus")
	ns.ConfigMap("web").AssertAbsent()

	ns.Instantiate("app", "parameters: [{name: replicas, value: 2}, {name: owner, value: me}]").Ready()
	assert.Equal(t, "2", ns.ConfigMap("web").Field(".data.key"))
}

func TestLockedParameterCannotBeOverridden(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish("parameters: [{name: image, value: approved, disableOverride: true}]", framework.ConfigMap("web", "{{ .parameters.image }}"))

	ns.Instantiate("app", "parameters: [{name: image, value: mine}]").Reaches("ParametersValid=False/OverrideNotAllowed", "image")
	ns.ConfigMap("web").AssertAbsent()
}

func TestParameterNeedsExactlyOneOfValueAndValueFrom(t *testing.T) {
	ns := framework.Serial(t)
	ns.Publish("parameters: [{name: first}, {name: second}]", framework.ConfigMaps("web"))

	// The webhook would refuse this spec, but saw nothing that was stored before the operator came.
	ns.StopManager()
	app := ns.Instantiate("app", `parameters:
  - {name: first}
  - {name: second, value: x, valueFrom: {configMapKeyRef: {name: a, key: b}}}`)
	ns.StartManager()

	app.Reaches("ParametersValid=False/InvalidParameter", "first", "second", "valueFrom")
	ns.ConfigMap("web").AssertAbsent()
}
