package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOneEventForEachPassThatDidSomething(t *testing.T) {
	ns := parallel(t)
	const applied, pruned, failed = "Normal/Applied", "Normal/Pruned", "Warning/TemplateExecutionFailed"
	ns.publish(revert, configMaps("a", "b", "c")).reaches("Valid=True/ValidationSucceeded")
	app := ns.instantiate("app", "")
	app.awaitEvents(applied)

	app.touch()
	ns.settle()
	assert.Equal(t, []string{applied}, app.events(), "a quiet pass has no Event")

	ns.configMap("a").patch("data: {key: drifted}")
	app.awaitEvents(applied, applied)

	ns.publish(revert, configMaps("a"))
	app.awaitEvents(applied, applied, pruned)

	ns.publish(revert, `{{ fail "broken" }}`)
	app.awaitEvents(applied, applied, pruned, failed)

	ns.settle()
	assert.Equal(t, []string{applied, applied, pruned, failed}, app.events())
}

// A repair leaves the instance as it was, and the recorder folds Events that differ only in their note.
func TestEachRepairHasItsOwnEvent(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, configMaps("first", "second"))
	for _, name := range []string{"first", "second"} {
		ns.configMap(name).patch("data: {key: drifted}")
		ns.configMap(name).await(".data.key", "rendered")
	}

	app.awaitEvents("Normal/Applied", "Normal/Applied", "Normal/Applied")
	notes := ns.kubectl("get", "events", "--output=custom-columns=:.message")
	assert.Contains(t, notes, ns.expand("repaired ConfigMap $NS/first"))
	assert.Contains(t, notes, ns.expand("repaired ConfigMap $NS/second"))
}
