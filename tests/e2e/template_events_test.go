package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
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

func TestRestartAndResyncOfTemplatesWriteAndLogNothing(t *testing.T) {
	framework.Isolated(t, func(ns *framework.Namespace) {
		t, spec := ns.T, framework.Staged("maxUnavailable: 1")
		halted := ns.Publish(spec, framework.SettingsFleet("first"))
		ns.InstantiateFleet(1)
		halted.AwaitCounts(framework.AllHealthy(1))
		ns.Publish(spec, failsForInstances).Reaches(rolloutHalted)
		halted.AwaitCounts(v2alpha1.InstanceCounts{Total: 1, Updated: 1, Failed: 1})
		halted.AwaitEvents(haltedEvent)
		invalid := ns.PublishAs("invalid", twinParameters, "# nothing")
		invalid.AwaitEvents(specInvalidEvent)
		awaitResyncs := func() {
			ns.AwaitMetricGrowth(map[string]float64{
				`controller_runtime_reconcile_total{controller="template",result="requeue_after"}`:               10,
				`controller_runtime_reconcile_total{controller="webhook-configurations",result="requeue_after"}`: 5,
			}, func() {})
		}

		ns.TerminateManager()
		before := len(framework.AllRequests(t))
		ns.StartManager("--resync-interval=200ms", "--zap-log-level=debug")
		awaitResyncs()
		// The new manager has another port, so it has rewritten the webhook configurations.
		atRest := len(framework.AllRequests(t))
		templateLog, webhookLog := ns.RecordLog(`"controller":"template"`), ns.RecordLog(`"controller":"webhook-configurations"`)
		awaitResyncs()

		assert.Empty(t, templateLog())
		assert.Empty(t, webhookLog())
		requests := framework.AllRequests(t)
		assert.Empty(t, requests[before:].To("templates/status").Lines())
		assert.Empty(t, requests[atRest:].To("validatingwebhookconfigurations").Writes().Lines())
		assert.Equal(t, []string{haltedEvent}, halted.Events())
		assert.Equal(t, []string{specInvalidEvent}, invalid.Events())
	})
}

func TestDebugLogSaysWhatATemplateWaitsFor(t *testing.T) {
	framework.Isolated(t, func(ns *framework.Namespace) {
		ns.TerminateManager()
		ns.StartManager("--zap-log-level=debug")
		logged := ns.RecordLog(`"controller":"template"`, `"waitingFor":"the download of chart web"`, "$NS")
		tpl := ns.PublishChart(framework.Revert, ns.ServedChart(framework.GreetingChart))
		tpl.Reaches("Valid=True/ValidationSucceeded")
		assert.NotEmpty(ns.T, logged())
	})
}
