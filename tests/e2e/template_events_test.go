package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	specInvalidEvent      = "Warning/SpecInvalid"
	validationFailedEvent = "Warning/ValidationFailed"
	haltedEvent           = "Warning/Halted"
	completeEvent         = "Normal/Complete"

	twinParameters = "parameters: [{name: twin}, {name: twin}]"
)

func TestTemplateGetsAnEventAndALogLineWhenItTurnsInvalid(t *testing.T) {
	ns := framework.Parallel(t)
	logged := ns.RecordLog("State changed", `"controller":"template"`, "$NS")
	tpl := ns.Publish("", "# nothing")
	tpl.Reaches("Valid=True/ValidationSucceeded")

	ns.AwaitMetricGrowth(map[string]float64{`$M_failures_total{controller="template",reason="SpecInvalid"}`: 1}, func() {
		ns.Publish(twinParameters, "# nothing")
	})
	tpl.AwaitEvents(specInvalidEvent)
	assert.Contains(t, ns.Kubectl("get", "events", "--output=custom-columns=:.message"), `parameter "twin": is declared twice`)

	ns.Publish(twinParameters, "# still invalid").Reaches("Valid=False/SpecInvalid")
	ns.Publish("", "# nothing").Reaches("Valid=True/ValidationSucceeded")
	ns.Publish("", `{{ fail "broken" }}`).Reaches("Valid=False/ValidationFailed")
	tpl.AwaitEvents(specInvalidEvent, validationFailedEvent)

	lines := logged()
	require.Len(t, lines, 4, "one line for each change of state")
	for i, want := range []string{"True/ValidationSucceeded", "False/SpecInvalid", "True/ValidationSucceeded", "False/ValidationFailed"} {
		assert.Contains(t, lines[i], `"Valid":"`+want+`"`)
	}
}

func TestRolloutGetsAnEventWhenItHaltsAndWhenItCompletes(t *testing.T) {
	ns := framework.Parallel(t)
	spec := framework.Staged("maxUnavailable: 1")
	ns.Publish(spec, framework.SettingsFleet("unused")).Reaches(rolloutComplete)
	tpl := ns.Publish(spec, framework.SettingsFleet("first"))
	tpl.Reaches(rolloutComplete)
	ns.InstantiateFleet(2)
	tpl.AwaitCounts(framework.AllHealthy(2))
	assert.Empty(t, tpl.Events(), "no instance has had to move")

	ns.Publish(spec, failsForInstances).Reaches(rolloutHalted)
	tpl.AwaitEvents(haltedEvent)
	assert.Contains(t, ns.Kubectl("events", "--for=templates.templates.v2.stakater.com/app"), ns.Expand("$NS/app-000 is Failed"))

	ns.Publish(spec, framework.SettingsFleet("second")).Reaches(rolloutComplete)
	tpl.AwaitEvents(haltedEvent, completeEvent)
}

// failsForInstances passes the dry run, so its Template stays valid.
const failsForInstances = `{{ if ne .instance.name "dry-run" }}{{ fail "broken" }}{{ end }}`
