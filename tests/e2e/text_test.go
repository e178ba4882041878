package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/pkg/render/manifest"
	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	// oddLine holds the characters that JSON takes as they are, and a YAML parser changes or refuses.
	oddLine = "a\u0085b \u007f\u0080\u009f\ufeff\ufffe\uffff\U0001F600\U0010FFFFz"
	// oddText adds those that both must escape.
	oddText = oddLine + "\x00\x1b\t\r\n \u2028 x\u2029y \"\\u2028"
)

// storeOddText creates the ConfigMap "source" without an apply, and returns the spec of an instance that reads it.
func storeOddText(ns *framework.Namespace) string {
	ns.T.Helper()
	require.NoError(ns.T, framework.Cluster.Client.Create(ns.T.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: "source"}, Data: map[string]string{"text": oddText, "line": oddLine},
	}))
	return framework.Sourced(
		framework.FromObjectField("text", "ConfigMap", "name: source", ".data.text"),
		framework.FromObjectField("line", "ConfigMap", "name: source", ".data.line"))
}

func dataOf(o framework.Object) map[string]string {
	o.NS.T.Helper()
	var configMap corev1.ConfigMap
	require.NoError(o.NS.T, o.Read(&configMap))
	return configMap.Data
}

func TestTextArrivesAsWritten(t *testing.T) {
	ns := framework.Parallel(t)
	spec := storeOddText(ns)
	ns.Publish(framework.Revert+"parameters: [{name: text}, {name: line}]", framework.Manifest("ConfigMap", "name: out", `data:
  quote: {{ .parameters.text | quote }}
  json: {{ .parameters.text | toJson }}
  {{- dict "yaml" .parameters.text "lines" "a\nb\u2028c" | toYaml | nindent 2 }}
  bare: {{ .parameters.line }}
  single: {{ .parameters.line | squote }}
  block: |-{{ .parameters.line | nindent 4 }}`))
	ns.Instantiate("app", spec).Ready()

	assert.Equal(t, map[string]string{
		"quote": oddText, "json": oddText, "yaml": oddText, "lines": "a\nb\u2028c", "bare": oddLine, "single": oddLine, "block": oddLine,
	}, dataOf(ns.ConfigMap("out")))
}

func TestTextArrivesAsWrittenThroughAChart(t *testing.T) {
	framework.ForBothSDKs(t, func(ns *framework.Namespace, sdk string) {
		const data = "data:\n  quote: {{ quote .Values.text }}\n  json: {{ toJson .Values.text }}\n  bare: {{ .Values.line }}"
		spec := storeOddText(ns)
		ns.PublishChart(framework.Revert+"parameters: [{name: text}, {name: line}]", sdk+framework.ValuesTemplate("{{ toYaml .parameters }}")+
			ns.ServedChart(framework.ChartFiles{
				"templates/out.yaml":  framework.Manifest("ConfigMap", "name: out", data),
				"templates/hook.yaml": framework.Manifest("ConfigMap", "name: hook, annotations: {helm.sh/hook: pre-install}", data),
			}))
		status := ns.Instantiate("app", spec).Ready()

		assert.Len(ns.T, status.RenderedResources, 1, "the hook is no ordinary object")
		for _, name := range []string{"out", "hook"} {
			assert.Equal(ns.T, map[string]string{"quote": oddText, "json": oddText, "bare": oddLine}, dataOf(ns.ConfigMap(name)), name)
		}
	})
}

func TestKeysArriveAsWrittenAndAreShownSo(t *testing.T) {
	ns := framework.Parallel(t)
	ns.InstallWidgets()
	ns.Grant(framework.WidgetGroup, "widgets")
	long := strings.Repeat("k", 2000)
	render := func(value string) string {
		return framework.Manifest("Widget", "name: one", fmt.Sprintf("spec: {{- dict %+q %q %q %+q | toYaml | nindent 2 }}", oddText, value, long, oddText))
	}
	want := map[string]any{oddText: "first", long: oddText}
	ns.Deploy(framework.Revert, render("first"))
	assert.Equal(t, want, ns.Object("Widget", "one").Get().Object["spec"])

	rendered := ns.CLI(framework.TemplateManifest("app", "", render("first")), "render -n $NS -f -").Exits(0)
	documents, err := manifest.Parse([]byte(rendered.Stdout), 0)
	require.NoError(t, err)
	require.Len(t, documents, 1)
	assert.Equal(t, want, documents[0].Object.Object["spec"])

	ns.Diff(framework.Revert, render("second"), "").Exits(1, `"a\Nb \x7F\x80`, ": second")
}

func TestYAMLParameterKeepsItsText(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert+"parameters: [{name: v, type: object}]", framework.ConfigMap("out", "{{ .parameters.v.text | quote }}"))
	require.NoError(t, framework.Cluster.Client.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: "source"}, StringData: map[string]string{"key": "text: '" + oddLine + "'"},
	}))
	ns.Instantiate("app", framework.Sourced(framework.FromSecretKey("v", "source"))).Ready()
	assert.Equal(t, oddLine, dataOf(ns.ConfigMap("out"))["key"])
}
