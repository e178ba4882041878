package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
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
		{"too many objects", "{{ range until 601 }}\n" + framework.ConfigMaps("'cm-{{ . }}'") + "{{ end }}", "--max-objects"},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Publish(framework.Revert+framework.Anywhere+"parameters: [{name: runaway, value: false}]",
				`{{ define "again" }}{{ include "again" . }}{{ end }}`+"\n"+framework.ConfigMaps("web")+
					"{{ if .parameters.runaway }}"+tc.runaway+"{{ end }}").Reaches("Valid=True/ValidationSucceeded")
			sent := ns.RecordRequests()
			app := ns.Instantiate("app", "parameters: [{name: runaway, value: true}]")

			ns.Sibling("b").Instantiate("neighbour", "").Ready()
			app.Reaches("Rendered=False/TemplateExecutionFailed", tc.want)
			assert.Empty(t, sent().To("configmaps").Lines(), "limits are checked before any write")

			ns.Instantiate("app", "").Ready()
			ns.ConfigMap("web").AssertAlive()
		})
	}
}

func TestRenderThatHitALimitIsNotRetried(t *testing.T) {
	ns := framework.Parallel(t)
	// Each attempt hits one of two limits at random, so a retry would soon change the message.
	ns.Publish(framework.Revert, `{{ if randInt 0 2 }}{{ range 2000 }}# {{ repeat 1000 "x" }}{{ end }}{{ else }}{{ range until 601 }}`+
		"\n"+framework.ConfigMaps("'cm-{{ . }}'")+"{{ end }}{{ end }}")
	app := ns.Instantiate("app", "")
	const failed = "Rendered=False/TemplateExecutionFailed"
	first := framework.Message(app.Reaches(failed, "--max-").Conditions, "Rendered")

	// Two ways to name the same Template: a new generation, and so a reconcile, with the same inputs.
	for _, namespace := range slices.Repeat([]string{"$NS", "null"}, 4) {
		app.Patch("spec: {templateRef: {namespace: " + namespace + "}}")
		assert.Equal(t, first, framework.Message(app.Reaches(failed).Conditions, "Rendered"))
	}
}

func TestRunawayDryRunFailsTheTemplate(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish("", greedy).Reaches("Valid=False/ValidationFailed", "--render-memory")
}

func TestLimitFollowsItsFlag(t *testing.T) {
	ns := framework.Serial(t)
	ns.StopManager()
	ns.StartManager("--max-objects=2")

	app := ns.Deploy(framework.Revert, framework.ConfigMaps("a", "b"))
	ns.Publish(framework.Revert, framework.ConfigMaps("a", "c", "d"))
	app.Reaches("Rendered=False/TemplateExecutionFailed", "--max-objects")
	ns.ConfigMap("b").AssertAlive()
	ns.ConfigMap("c").AssertAbsent()
}
