package e2e

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLineBreakInAValueAddsNoStructure(t *testing.T) {
	t.Parallel()
	const extraObject = "x\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: extra}"
	bare := configMap("out", "{{ .parameters.v }}")
	literal := func(value string) string { return "name: v, value: " + strconv.Quote(value) }
	for _, tc := range []struct{ reason, body, parameter string }{
		{"an object", bare, literal(extraObject)},
		{"a key", bare, literal("x\n  extra: y")},
		{"a key after a carriage return", bare, literal("x\r  extra: y")},
		{"a list item", manifest("ServiceAccount", "name: out", "secrets:\n- name: {{ .parameters.v }}"), literal("x\n- name: extra")},
		{"inside an object", configMap("out", "{{ .parameters.v.a }}"), "name: v, value: {a: " + strconv.Quote(extraObject) + "}"},
		{"from a ConfigMap", bare, fromConfigMapKey("v", "source")},
		{"from a Secret", bare, fromSecretKey("v", "source")},
		{"from a list", configMap("out", "{{ first .parameters.v }}"), fromObjectField("v", "ConfigMap", "namespace: $NS", ".data.key")},
		{"from a default", bare, fromSecretKey("v", "absent") + ", defaultValue: " + strconv.Quote(extraObject)},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := parallel(t)
			ns.apply(configMap("source", strconv.Quote(extraObject)) + secretWithKey("source", extraObject))
			ns.publish(frozen+"parameters: [{name: v}]", tc.body)
			sent := ns.record()

			status := ns.instantiate("app", sourced(tc.parameter)).reaches("ParametersValid=False/InvalidParameter", `"v"`, "raw: true")
			assert.Empty(t, status.RenderedResources)
			assert.Empty(t, sent().writes().to("configmaps").lines())
		})
	}
}

func TestSourceThatGainsALineBreakChangesNothing(t *testing.T) {
	ns := parallel(t)
	ns.apply(configMap("source", "plain"))
	body := configMap("out", "{{ .parameters.v }}")
	ns.publish(revert+"parameters: [{name: v}]", body)
	app := ns.instantiate("app", sourced(fromConfigMapKey("v", "source")))
	app.ready()

	ns.apply(configMap("source", `"x\n  extra: added"`))
	app.reaches("ParametersValid=False/InvalidParameter", "raw: true")
	assert.JSONEq(t, `{"key": "plain"}`, ns.configMap("out").field(".data"))

	// Following the advice is enough.
	ns.publish(revert+"parameters: [{name: v, raw: true}]", body)
	app.ready()
	assert.JSONEq(t, `{"key": "x", "extra": "added"}`, ns.configMap("out").field(".data"))
}

func TestHonestLineBreaksJustWork(t *testing.T) {
	ns := parallel(t)
	const block = "-----BEGIN CERTIFICATE-----\nQUJD\nREVG\n-----END CERTIFICATE-----\n"
	ns.apply(secretWithKey("source", block))
	ns.publish(`parameters: [{name: pem}, {name: json}, {name: word}, {name: own, value: "a: x\nb: z"}]`, manifest("ConfigMap", "name: out", `data:
  indented: |{{ .parameters.pem | nindent 4 }}
  quoted: {{ .parameters.pem | quote }}
  type: {{ printf "%T %d" .parameters.pem (len .parameters.pem) }}
  json: {{ (mustFromJson .parameters.json).name }}
  {{ printf "first: %s\n  second: %s" .parameters.word .parameters.word }}
  {{- .parameters.own | nindent 2 }}`))

	ns.instantiate("app", sourced(fromSecretKey("pem", "source"), `name: json, value: "{\n  \"name\": \"shop\"\n}"`, "name: word, value: hello")).ready()
	out := ns.configMap("out")
	for key, want := range map[string]string{
		"indented": block, "quoted": block, "type": "string " + strconv.Itoa(len(block)),
		"json": "shop", "first": "hello", "second": "hello", "a": "x", "b": "z",
	} {
		assert.Equal(t, want, out.field(".data."+key), key)
	}
}
