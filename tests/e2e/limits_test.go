package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRunawayTemplateFailsOnlyItsOwnInstance(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ reason, runaway, want string }{
		{"an endless loop", `{{ range 9000000000000000000 }}{{ end }}`, "--render-timeout"},
		{"a string that doubles", `{{ $s := "x" }}{{ range 40 }}{{ $s = print $s $s }}{{ end }}`, "--render-memory"},
		{"recursion", `{{ include "again" . }}`, "again"},
		{"too much text", `{{ range 2000 }}# {{ repeat 1000 "x" }}{{ end }}`, "--max-rendered-size"},
		{"too many objects", "{{ range until 601 }}\n" + configMaps("'cm-{{ . }}'") + "{{ end }}", "--max-objects"},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := parallel(t)
			ns.publish(revert+anywhere+"parameters: [{name: runaway, value: false}]",
				`{{ define "again" }}{{ include "again" . }}{{ end }}`+"\n"+configMaps("web")+
					"{{ if .parameters.runaway }}"+tc.runaway+"{{ end }}").reaches("Valid=True/ValidationSucceeded")
			sent := ns.record()
			app := ns.instantiate("app", "parameters: [{name: runaway, value: true}]")

			ns.sibling("b").instantiate("neighbour", "").ready()
			app.reaches("Rendered=False/TemplateExecutionFailed", tc.want)
			assert.Empty(t, sent().to("configmaps").lines(), "limits are checked before any write")

			// Each attempt would leave an Event.
			app.awaitEvents("Warning/TemplateExecutionFailed")
			app.touch()
			ns.settle()
			assert.Len(t, app.events(), 1, "the same inputs are not tried again")

			ns.instantiate("app", "").ready()
			ns.configMap("web").assertAlive()
		})
	}
}

func TestRunawayDryRunFailsTheTemplate(t *testing.T) {
	ns := parallel(t)
	ns.publish("", `{{ $s := "x" }}{{ range 40 }}{{ $s = print $s $s }}{{ end }}`).reaches("Valid=False/ValidationFailed", "--render-memory")
}

func TestLimitFollowsItsFlag(t *testing.T) {
	ns := serial(t)
	ns.stopManager()
	ns.startManager("--max-objects=2")

	app := ns.deploy(revert, configMaps("a", "b"))
	ns.publish(revert, configMaps("a", "c", "d"))
	app.reaches("Rendered=False/TemplateExecutionFailed", "--max-objects")
	ns.configMap("b").assertAlive()
	ns.configMap("c").assertAbsent()
}
