package e2e

import (
	"fmt"
	"testing"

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
	})
}
