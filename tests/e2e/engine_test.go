package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestEngineFunctionsAndContext(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish("", `{{ define "greeting" }}hello {{ .instance.name }}{{ end }}
{{ $letters := dict "d" 4 "b" 2 "e" 5 "a" 1 "c" 3 }}
`+framework.Manifest("ConfigMap", "name: web", `data:
  namespace: {{ .instance.namespace }}
  optional: {{ index .instance.labels "absent" | default "dev" }}
  include: {{ include "greeting" . | upper }}
  tpl: {{ tpl "{{ .instance.name }}-1" . }}
  yaml: {{ fromYaml "a: [1]" | toYaml | quote }}
  required: {{ required "a name is needed" .instance.name }}
  sorted: {{ keys $letters | join "" }}{{ values $letters | join "" }}`))
	ns.Instantiate("shop", "").Ready()

	assert.JSONEq(t, ns.Expand(`{
		"namespace": "$NS", "optional": "dev", "include": "HELLO SHOP", "tpl": "shop-1",
		"yaml": "a:\n- 1", "required": "shop", "sorted": "abcde12345"
	}`), ns.ConfigMap("web").Field(".data"))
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
			ns := framework.Parallel(t)
			ns.Publish("", framework.ConfigMap("web", tc.value))
			ns.Instantiate("app", "").Reaches("Rendered=False/TemplateExecutionFailed", tc.want)
			ns.ConfigMap("web").AssertAbsent()
		})
	}
}

func TestInstanceLabelsAreAnInput(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert, framework.ConfigMap("web", "{{ .instance.labels.team }}"))
	app := ns.Instantiate("app", "")
	app.Reaches("Rendered=False/TemplateExecutionFailed", "team")

	for _, team := range []string{"red", "blue"} {
		app.Patch("metadata: {labels: {team: " + team + "}}")
		ns.ConfigMap("web").Await(".data.key", team)
	}
	app.Ready()
}
