package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestOneEventForEachReconcileThatDidSomething(t *testing.T) {
	ns := framework.Parallel(t)
	const applied, pruned, failed = "Normal/Applied", "Normal/Pruned", "Warning/TemplateExecutionFailed"
	ns.Publish(framework.Revert, framework.ConfigMaps("a", "b", "c")).Reaches("Valid=True/ValidationSucceeded")
	app := ns.Instantiate("app", "")
	app.AwaitEvents(applied)

	app.Touch()
	ns.Settle()
	assert.Equal(t, []string{applied}, app.Events(), "a quiet reconcile has no Event")

	ns.ConfigMap("a").Patch("data: {key: drifted}")
	app.AwaitEvents(applied, applied)

	ns.Publish(framework.Revert, framework.ConfigMaps("a"))
	app.AwaitEvents(applied, applied, pruned)

	ns.Publish(framework.Revert, `{{ fail "broken" }}`)
	app.AwaitEvents(applied, applied, pruned, failed)

	ns.Settle()
	assert.Equal(t, []string{applied, applied, pruned, failed}, app.Events())
}

// A repair leaves the instance as it was, and the recorder folds Events that differ only in their note.
func TestEachRepairHasItsOwnEvent(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert, framework.ConfigMaps("first", "second"))
	app := ns.Instantiate("app", "")
	app.Ready()
	for _, name := range []string{"first", "second"} {
		ns.ConfigMap(name).Patch("data: {key: drifted}")
		ns.ConfigMap(name).Await(".data.key", "rendered")
	}

	app.AwaitEvents("Normal/Applied", "Normal/Applied", "Normal/Applied")
	notes := ns.Kubectl("get", "events", "--output=custom-columns=:.message")
	assert.Contains(t, notes, ns.Expand("repaired ConfigMap $NS/first"))
	assert.Contains(t, notes, ns.Expand("repaired ConfigMap $NS/second"))
}

func TestARepeatedFailureIsCountedAndMakesNoNewEvent(t *testing.T) {
	ns := framework.Parallel(t)
	const failed = "Warning/ApplyFailed"
	requests := ns.RecordRequests()
	ns.Publish(framework.Revert, framework.RejectedConfigMap("first")).Reaches("Valid=True/ValidationSucceeded")
	app := ns.Instance("app")
	ns.AwaitMetricGrowth(map[string]float64{`$M_failures_total{controller="templateinstance",reason="ApplyFailed"}`: 4}, func() {
		ns.Instantiate("app", "")
	})
	framework.Eventually(t, func() error {
		if tries := len(requests().To("configmaps").Writes()); tries < 4 {
			return fmt.Errorf("the apply was tried only %d times", tries)
		}
		return nil
	})
	app.Touch()
	ns.Settle()
	assert.Equal(t, []string{failed}, app.Events())

	ns.Publish(framework.Revert, framework.RejectedConfigMap("second"))
	app.AwaitEvents(failed, failed)
}

func TestAnInstanceGetsAnEventEachTimeItTurnsDegraded(t *testing.T) {
	ns := framework.Parallel(t)
	const applied, degraded = "Normal/Applied", "Warning/Degraded"
	ns.Publish(framework.Revert, framework.Deployment("name: web", "web", 2, framework.OneContainer)).Reaches("Valid=True/ValidationSucceeded")
	app, web := ns.Instantiate("app", ""), ns.Object("Deployment", "web")
	app.Ready()

	stallDeployment(web)
	app.AwaitEvents(applied, degraded)
	assert.Contains(t, ns.Kubectl("get", "events", "--output=custom-columns=:.message"), "Progress deadline exceeded")
	app.Touch()
	ns.Settle()
	assert.Equal(t, []string{applied, degraded}, app.Events())

	playDeployment(web, 2)
	app.Reaches(isHealthy)
	stallDeployment(web)
	app.AwaitEvents(applied, degraded, degraded)
}
