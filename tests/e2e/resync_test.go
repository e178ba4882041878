package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
)

const comparedObjects = "$M_applies_skipped_total"

// The second half leaves an instance that keeps failing, which the first could not tell from a trace.
func TestResyncReconcilesInFullAndLeavesNoTrace(t *testing.T) {
	framework.Isolated(t, func(ns *framework.Namespace) {
		assertResyncOfInstancesLeavesNoTrace(ns)
		assertRestartAndResyncOfTemplatesWriteAndLogNothing(framework.Serial(ns.T))
	})
}

func assertResyncOfInstancesLeavesNoTrace(ns *framework.Namespace) {
	ns.TerminateManager()
	ns.StartManager("--resync-interval=1s", "--zap-log-level=debug")
	password := framework.Manifest("Secret", "name: login", "stringData: {key: {{ randAlphaNum 24 }} }")
	ns.Deploy(framework.StrictMode, framework.ConfigMaps("web")+password)
	framework.NewNamespace(ns.T).Deploy(framework.Frozen, framework.ConfigMaps("web"))
	ns.Template("app").AwaitCounts(framework.AllHealthy(1))

	// The Templates' last status writes and a new manager's second discovery come on timers of their own. They
	// come once, whereas a trace of the resync would spoil every try.
	framework.Eventually(ns.T, func() error {
		requests, lines := framework.RecordAllRequests(ns.T), ns.RecordLog()
		// Three resyncs compare both objects three times.
		ns.AwaitMetricGrowth(map[string]float64{comparedObjects: 6}, func() {})
		if traces := append(requests().Lines(), lines()...); len(traces) > 0 {
			return fmt.Errorf("the manager has sent or logged %q", traces)
		}
		return nil
	})
}

func assertRestartAndResyncOfTemplatesWriteAndLogNothing(ns *framework.Namespace) {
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
			`controller_runtime_reconcile_total{controller="template",result="requeue_after"}`:               20,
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
}
