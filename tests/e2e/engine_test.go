package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEngineFunctionsAndContext(t *testing.T) {
	ns := parallel(t)
	ns.publish("", `{{ define "greeting" }}hello {{ .instance.name }}{{ end }}
{{ $letters := dict "d" 4 "b" 2 "e" 5 "a" 1 "c" 3 }}
`+manifest("ConfigMap", "name: web", `data:
  namespace: {{ .instance.namespace }}
  optional: {{ index .instance.labels "absent" | default "dev" }}
  include: {{ include "greeting" . | upper }}
  tpl: {{ tpl "{{ .instance.name }}-1" . }}
  yaml: {{ fromYaml "a: [1]" | toYaml | quote }}
  required: {{ required "a name is needed" .instance.name }}
  sorted: {{ keys $letters | join "" }}{{ values $letters | join "" }}`))
	ns.instantiate("shop", "").ready()

	assert.JSONEq(t, ns.expand(`{
		"namespace": "$NS", "optional": "dev", "include": "HELLO SHOP", "tpl": "shop-1",
		"yaml": "a:\n- 1", "required": "shop", "sorted": "abcde12345"
	}`), ns.configMap("web").field(".data"))
}

func TestEngineFailures(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ reason, value, want string }{
		{"env is removed", `{{ env "HOME" }}`, `"env"`},
		{"expandenv is removed", `{{ expandenv "x" }}`, `"expandenv"`},
		{"getHostByName is removed", `{{ getHostByName "localhost" }}`, `"getHostByName"`},
		{"required gives its message", `{{ required "name an owner" "" }}`, "name an owner"},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := parallel(t)
			ns.publish("", configMap("web", tc.value))
			ns.instantiate("app", "").reaches("Rendered=False/TemplateExecutionFailed", tc.want)
			ns.configMap("web").assertAbsent()
		})
	}
}

func TestInstanceLabelsAreAnInput(t *testing.T) {
	ns := parallel(t)
	ns.publish(revert, configMap("web", "{{ .instance.labels.team }}"))
	app := ns.instantiate("app", "")
	app.reaches("Rendered=False/TemplateExecutionFailed", "team")

	for _, team := range []string{"red", "blue"} {
		app.patch("metadata: {labels: {team: " + team + "}}")
		ns.configMap("web").await(".data.key", team)
	}
	app.ready()
}
