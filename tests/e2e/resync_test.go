package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

const comparedObjects = "$M_applies_skipped_total"

func TestResyncReconcilesInFullAndLeavesNoTrace(t *testing.T) {
	framework.Isolated(t, func(ns *framework.Namespace) {
		ns.TerminateManager()
		ns.StartManager("--resync-interval=1s", "--zap-log-level=debug")
		password := framework.Manifest("Secret", "name: login", "stringData: {key: {{ randAlphaNum 24 }} }")
		ns.Deploy(framework.StrictMode, framework.ConfigMaps("web")+password)
		framework.NewNamespace(ns.T).Deploy(framework.Frozen, framework.ConfigMaps("web"))
		ns.Template("app").AwaitCounts(framework.AllHealthy(1))

		// Three resyncs compare both objects three times, which outlasts the Templates' last status writes.
		awaitResyncs := func() {
			start := ns.AwaitMetric(comparedObjects, func(float64) bool { return true })
			ns.AwaitMetric(comparedObjects, func(now float64) bool { return now >= start+6 })
		}
		awaitResyncs()
		requests, lines := framework.RecordAllRequests(ns.T), ns.RecordLog()
		awaitResyncs()
		assert.Empty(ns.T, requests().Lines())
		assert.Empty(ns.T, lines())
	})
}
