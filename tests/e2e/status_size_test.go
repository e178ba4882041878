package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestReadyDoesNotOutliveAFailingEditWithLargeParameters(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.ConfigMap("source", "small"))
	spec, given := framework.Revert+"parameters:\n- {name: size, value: small, exposeInStatus: true}\n", []string{}
	for i := range 50 {
		spec += fmt.Sprintf("- {name: p%d, exposeInStatus: true}\n", i)
		given = append(given, framework.FromConfigMapKey(fmt.Sprint("p", i), "source"))
	}
	ns.Publish(spec, framework.ConfigMap("out", "'{{ len .parameters.p0 }}'"))
	app := ns.Instantiate("app", framework.Sourced(given...))
	app.Ready()

	ns.Apply(framework.ConfigMap("source", strings.Repeat("x", 32_000)))
	ns.ConfigMap("out").Await(".data.key", "32000")
	ns.Publish(spec, framework.RejectedConfigMap("out"))
	status := app.Reaches("Ready=False/ApplyFailed")

	assert.Equal(t, "small", status.ResolvedParameters[0].Value, "the longest values go first")
	assert.Contains(t, app.Field(".status.resolvedParameters[*].truncated"), "true")
	assert.Len(t, status.ResolvedParameters, 51)
}

func TestStatusFitsBesideALargeSpec(t *testing.T) {
	ns := framework.Parallel(t)
	const spec = framework.Revert + `parameters: [{name: ballast}]
outputs: [{name: out, from: {apiVersion: v1, kind: ConfigMap, name: out}, fields: [{name: key, jsonPath: "{.data.key}"}]}]`
	ns.Publish(spec, framework.ConfigMap("out", `{{ repeat 200000 "x" }}`))
	app := ns.Instantiate("app", framework.Sourced("name: ballast, value: "+strings.Repeat("x", 1_400_000)))
	app.Ready()
	app.Reaches("OutputsResolved=False/OutputResolutionFailed", "too large to store")

	// JSON takes six bytes for each of these characters, and two conditions hold the message.
	ns.Publish(spec, `{{ fail (repeat 30000 "<") }}`)
	app.Reaches("Ready=False/TemplateExecutionFailed", "<<<")
}

func TestTemplateStatusFitsBesideALargeSpec(t *testing.T) {
	ns := framework.Parallel(t)
	ballast := "parameters: [{name: ballast, value: " + strings.Repeat("x", 1_545_000) + "}]"
	ns.Publish(ballast, "# nothing").Reaches("Valid=True/ValidationSucceeded")
	ns.Publish(ballast, `{{ fail (repeat 30000 "<") }}`).Reaches("Valid=False/ValidationFailed", "<<<")
}
