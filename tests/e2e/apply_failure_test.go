package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOneRejectedObjectDoesNotStopTheRest(t *testing.T) {
	ns := parallel(t)
	rest := deployment("name: later-stage", "web", 1, oneContainer)
	ns.publish(revert, configMaps("a")+rejectedConfigMap("bad")+configMaps("c")+rest)
	app := ns.instantiate("app", "")

	status := app.reaches("Applied=False/ApplyFailed", "bad", "not a key!")
	assert.Equal(t, []string{"ConfigMap/bad"}, failedResources(status))
	assert.EqualValues(t, 4, status.RenderedCount)
	ns.configMap("a").assertAlive()
	ns.configMap("c").assertAlive()
	ns.object("Deployment", "later-stage").assertAlive()

	ns.publish(revert, configMaps("a", "bad", "c")+rest)
	assert.Empty(t, failedResources(app.ready()))
}

func TestBadEditChangesNothingInItsNamespace(t *testing.T) {
	ns := parallel(t)
	other := ns.sibling("b")
	app := ns.deploy(revert, configMaps("a", "bad", "c", "far, namespace: $NS-b"))

	good := configMap("a", "second") + configMap("c", "second") + configMap("far, namespace: $NS-b", "second")
	ns.publish(revert, good+rejectedConfigMap("bad")+configMaps("added"))
	status := app.reaches("Applied=False/ApplyFailed", "bad")
	assert.Contains(t, failedResources(status), "ConfigMap/bad")
	other.configMap("far").await(".data.key", "second")
	ns.settle()
	for _, name := range []string{"a", "bad", "c"} {
		assert.Equal(t, "rendered", ns.configMap(name).field(".data.key"), name)
	}
	ns.configMap("added").assertAbsent()

	ns.publish(revert, good+configMap("bad", "second"))
	app.ready()
	for _, name := range []string{"a", "bad", "c"} {
		assert.Equal(t, "second", ns.configMap(name).field(".data.key"), name)
	}
}

func TestSeveralChangesAreDryRunFirst(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, configMaps("a", "b", "same"))
	ns.settle()
	sent := ns.record()

	ns.publish(revert, configMap("a", "second")+configMap("b", "second")+configMaps("same"))
	app.ready()
	lines := sent().to("configmaps").lines()
	require.Len(t, lines, 4)
	assert.ElementsMatch(t, []string{"patch configmaps/a (dry run)", "patch configmaps/b (dry run)"}, lines[:2])
	assert.ElementsMatch(t, []string{"patch configmaps/a", "patch configmaps/b"}, lines[2:])
}

func TestUnknownKindFailsUntilItIsInstalled(t *testing.T) {
	ns := parallel(t)
	ns.grant(widgetGroup, "widgets")
	ns.publish(revert, manifest("Widget", "name: web", "")+configMaps("web"))
	app := ns.instantiate("app", "")

	status := app.reaches("Applied=False/ApplyFailed", "Widget")
	assert.Equal(t, []string{"Widget/web"}, failedResources(status))
	ns.configMap("web").assertAlive()

	ns.installWidgets()
	app.ready()
	ns.object("Widget", "web").assertAlive()
}

func TestObjectInATerminatingNamespaceIsSkipped(t *testing.T) {
	ns := parallel(t)
	doomed := ns.sibling("b")
	letGo := doomed.configMap("blocker").hold()
	defer letGo()
	app := ns.deploy(revert, configMaps("near", "far, namespace: $NS-b"))

	ns.object("Namespace", doomed.name).delete()
	doomed.configMap("far").awaitGone()
	ns.publish(revert, configMap("near", "second")+configMap("far, namespace: $NS-b", "second"))

	assert.Empty(t, failedResources(app.ready()))
	assert.Equal(t, "second", ns.configMap("near").field(".data.key"))
	assert.NotContains(t, app.events(), "Warning/ApplyFailed")
}

func TestNameThatNoObjectCanHaveWedgesNothing(t *testing.T) {
	ns := parallel(t)
	impossible := configMaps("web", "feature/login", "far, namespace: a/b")
	ns.publish(revert, impossible)
	app := ns.instantiate("app", "")
	app.reaches("Applied=False/ApplyFailed", "feature/login", "a/b")

	ns.publish(revert, configMaps("web"))
	assert.Equal(t, []string{"ConfigMap/web"}, listedResources(app.ready()))

	ns.publish(revert, impossible)
	app.reaches("Applied=False/ApplyFailed", "feature/login")
	app.remove()
}
