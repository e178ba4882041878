package v1alpha1

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

// The counters are the whole manager's, so they show the resyncs of these instances only if it has no others.
func TestBothKindsAreResyncedAndLeaveNoTrace(t *testing.T) {
	framework.Isolated(t, checkResyncsLeaveNoTrace)
}

func checkResyncsLeaveNoTrace(ns *framework.Namespace) {
	ns.TerminateManager()
	ns.StartManager("--resync-interval=1s", "--zap-log-level=debug")
	awaitWebhooks(ns, true)
	member(ns, "a")
	publish(ns, randomSecret)
	awaitDeployed(instantiate(ns, "sync: true"))
	awaitFleet(instantiateInCluster(ns, "sync: true"), 1)

	awaitResyncs := func() {
		for _, controller := range []string{"v1alpha1-templateinstance", "v1alpha1-clustertemplateinstance-namespace"} {
			series := fmt.Sprintf(`workqueue_adds_total{controller=%q,name=%[1]q}`, controller)
			ns.AwaitMetricGrowth(map[string]float64{series: 2, "$M_applies_skipped_total": 2}, func() {})
		}
	}
	awaitResyncs()
	requests, lines := ns.RecordRequests(), ns.RecordLog("$NS")
	awaitResyncs()
	assert.Empty(ns.T, requests().Lines())
	assert.Empty(ns.T, lines())
}

func TestChangesOfStateRepairsAndPrunesAreLoggedAndFailuresCounted(t *testing.T) {
	ns := framework.Parallel(t)
	logged := func(fragments ...string) func() []string {
		return ns.RecordLog(append(fragments, `"controller":"v1alpha1-templateinstance"`, `"namespace":"$NS"`, `"name":"app"`)...)
	}
	deployed, failed := logged("State changed", `"status":"Deployed"`), logged("State changed", `"reason":"ErrorApplyingResources"`)
	repairs, prunes := logged("Repaired an object", "ConfigMap $NS/web"), logged("Pruned an object", "ConfigMap $NS/old")
	publish(ns, manifests(configMap("web", "x"), configMap("old", "x")))
	app := instantiate(ns, "sync: true")
	awaitDeployed(app)
	ns.ConfigMap("web").Patch("data: {key: drifted}")
	ns.ConfigMap("web").Await(".data.key", "x")
	ns.AwaitMetricGrowth(map[string]float64{`$M_failures_total{controller="v1alpha1-templateinstance",reason="ErrorApplyingResources"}`: 2}, func() {
		publish(ns, manifests(configMap("web", "x"), configMap("Not_A_Name", "x")))
	})
	awaitFailure(app, "ErrorApplyingResources", "Not_A_Name")
	publish(ns, manifests(configMap("web", "x")))
	awaitDeployed(app)
	ns.Settle()

	assert.Len(t, deployed(), 2)
	assert.Len(t, failed(), 1)
	assert.Len(t, repairs(), 1)
	assert.Len(t, prunes(), 1)
}
