package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// greedy asks at once for more than the kernel lets a worker map. Memory that is granted, as in tests/faults, is
// slow to touch on a busy machine, and could meet the short time limit of this suite first.
const greedy = `{{ repeat 2000000000 "x" | len }}`

func TestRunawayTemplateFailsOnlyItsOwnInstance(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ reason, runaway, want string }{
		{"an endless loop", `{{ range 9000000000000000000 }}{{ end }}`, "--render-timeout"},
		{"too much memory", greedy, "--render-memory"},
		{"recursion", `{{ include "again" . }}`, "recursion"},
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

			ns.instantiate("app", "").ready()
			ns.configMap("web").assertAlive()
		})
	}
}

func TestRenderThatHitALimitIsNotRetried(t *testing.T) {
	ns := parallel(t)
	// Each attempt hits one of two limits at random, so a retry would soon change the message.
	ns.publish(revert, `{{ if randInt 0 2 }}{{ range 2000 }}# {{ repeat 1000 "x" }}{{ end }}{{ else }}{{ range until 601 }}`+
		"\n"+configMaps("'cm-{{ . }}'")+"{{ end }}{{ end }}")
	app := ns.instantiate("app", "")
	const failed = "Rendered=False/TemplateExecutionFailed"
	first := message(app.reaches(failed, "--max-").Conditions, "Rendered")

	// Two ways to name the same Template: a new generation, and so a pass, with the same inputs.
	for _, namespace := range slices.Repeat([]string{"$NS", "null"}, 4) {
		app.patch("spec: {templateRef: {namespace: " + namespace + "}}")
		assert.Equal(t, first, message(app.reaches(failed).Conditions, "Rendered"))
	}
}

func TestRunawayDryRunFailsTheTemplate(t *testing.T) {
	ns := parallel(t)
	ns.publish("", greedy).reaches("Valid=False/ValidationFailed", "--render-memory")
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
