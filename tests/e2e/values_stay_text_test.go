package e2e

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestLineBreakInAValueAddsNoStructure(t *testing.T) {
	t.Parallel()
	const extraObject = "x\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: extra}"
	bare := framework.ConfigMap("out", "{{ .parameters.v }}")
	literal := func(value string) string { return "name: v, value: " + strconv.Quote(value) }
	for _, tc := range []struct{ reason, body, parameter string }{
		{"an object", bare, literal(extraObject)},
		{"a key", bare, literal("x\n  extra: y")},
		{"a key after a carriage return", bare, literal("x\r  extra: y")},
		{"a list item", framework.Manifest("ServiceAccount", "name: out", "secrets:\n- name: {{ .parameters.v }}"), literal("x\n- name: extra")},
		{"inside an object", framework.ConfigMap("out", "{{ .parameters.v.a }}"), "name: v, value: {a: " + strconv.Quote(extraObject) + "}"},
		{"from a ConfigMap", bare, framework.FromConfigMapKey("v", "source")},
		{"from a Secret", bare, framework.FromSecretKey("v", "source")},
		{"from a list", framework.ConfigMap("out", "{{ first .parameters.v }}"), framework.FromObjectField("v", "ConfigMap", "namespace: $NS", ".data.key")},
		{"from a default", bare, framework.FromSecretKey("v", "absent") + ", defaultValue: " + strconv.Quote(extraObject)},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Apply(framework.ConfigMap("source", strconv.Quote(extraObject)) + framework.SecretWithKey("source", extraObject))
			ns.Publish(framework.Frozen+"parameters: [{name: v}]", tc.body)
			sent := ns.RecordRequests()

			status := ns.Instantiate("app", framework.Sourced(tc.parameter)).Reaches("ParametersValid=False/InvalidParameter", `"v"`, "raw: true")
			assert.Empty(t, status.RenderedResources)
			assert.Empty(t, sent().Writes().To("configmaps").Lines())
		})
	}
}

func TestSourceThatGainsALineBreakChangesNothing(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.ConfigMap("source", "plain"))
	body := framework.ConfigMap("out", "{{ .parameters.v }}")
	ns.Publish(framework.Revert+"parameters: [{name: v}]", body)
	app := ns.Instantiate("app", framework.Sourced(framework.FromConfigMapKey("v", "source")))
	app.Ready()

	ns.Apply(framework.ConfigMap("source", `"x\n  extra: added"`))
	app.Reaches("ParametersValid=False/InvalidParameter", "raw: true")
	assert.JSONEq(t, `{"key": "plain"}`, ns.ConfigMap("out").Field(".data"))

	// Following the advice is enough.
	ns.Publish(framework.Revert+"parameters: [{name: v, raw: true}]", body)
	app.Ready()
	assert.JSONEq(t, `{"key": "x", "extra": "added"}`, ns.ConfigMap("out").Field(".data"))
}

func TestHonestLineBreaksJustWork(t *testing.T) {
	ns := framework.Parallel(t)
	const block = "-----BEGIN CERTIFICATE-----\nQUJD\nREVG\n-----END CERTIFICATE-----\n"
	ns.Apply(framework.SecretWithKey("source", block))
	ns.Publish(`parameters: [{name: pem}, {name: json}, {name: word}, {name: own, value: "a: x\nb: z"}]`, framework.Manifest("ConfigMap", "name: out", `data:
  indented: |{{ .parameters.pem | nindent 4 }}
  quoted: {{ .parameters.pem | quote }}
  type: {{ printf "%T %d" .parameters.pem (len .parameters.pem) }}
  json: {{ (mustFromJson .parameters.json).name }}
  {{ printf "first: %s\n  second: %s" .parameters.word .parameters.word }}
  {{- .parameters.own | nindent 2 }}`))

	ns.Instantiate("app", framework.Sourced(framework.FromSecretKey("pem", "source"), `name: json, value: "{\n  \"name\": \"shop\"\n}"`, "name: word, value: hello")).Ready()
	out := ns.ConfigMap("out")
	for key, want := range map[string]string{
		"indented": block, "quoted": block, "type": "string " + strconv.Itoa(len(block)),
		"json": "shop", "first": "hello", "second": "hello", "a": "x", "b": "z",
	} {
		assert.Equal(t, want, out.Field(".data."+key), key)
	}
}
