package e2e

import (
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
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("first", "second"))
	for _, name := range []string{"first", "second"} {
		ns.ConfigMap(name).Patch("data: {key: drifted}")
		ns.ConfigMap(name).Await(".data.key", "rendered")
	}

	app.AwaitEvents("Normal/Applied", "Normal/Applied", "Normal/Applied")
	notes := ns.Kubectl("get", "events", "--output=custom-columns=:.message")
	assert.Contains(t, notes, ns.Expand("repaired ConfigMap $NS/first"))
	assert.Contains(t, notes, ns.Expand("repaired ConfigMap $NS/second"))
}
