package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestOneRejectedObjectDoesNotStopTheRest(t *testing.T) {
	ns := framework.Parallel(t)
	rest := framework.Deployment("name: later-stage", "web", 1, framework.OneContainer)
	ns.Publish(framework.Revert, framework.ConfigMaps("a")+framework.RejectedConfigMap("bad")+framework.ConfigMaps("c")+rest)
	app := ns.Instantiate("app", "")

	status := app.Reaches("Applied=False/ApplyFailed", "bad", "not a key!")
	assert.Equal(t, []string{"ConfigMap/bad"}, framework.FailedResources(status))
	assert.EqualValues(t, 4, status.RenderedCount)
	ns.ConfigMap("a").AssertAlive()
	ns.ConfigMap("c").AssertAlive()
	ns.Object("Deployment", "later-stage").AssertAlive()

	ns.Publish(framework.Revert, framework.ConfigMaps("a", "bad", "c")+rest)
	assert.Empty(t, framework.FailedResources(app.Ready()))
}

func TestBadEditChangesNothingInItsNamespace(t *testing.T) {
	ns := framework.Parallel(t)
	other := ns.Sibling("b")
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("a", "bad", "c", "far, namespace: $NS-b"))

	good := framework.ConfigMap("a", "second") + framework.ConfigMap("c", "second") + framework.ConfigMap("far, namespace: $NS-b", "second")
	ns.Publish(framework.Revert, good+framework.RejectedConfigMap("bad")+framework.ConfigMaps("added"))
	status := app.Reaches("Applied=False/ApplyFailed", "bad")
	assert.Contains(t, framework.FailedResources(status), "ConfigMap/bad")
	other.ConfigMap("far").Await(".data.key", "second")
	ns.Settle()
	for _, name := range []string{"a", "bad", "c"} {
		assert.Equal(t, "rendered", ns.ConfigMap(name).Field(".data.key"), name)
	}
	ns.ConfigMap("added").AssertAbsent()

	ns.Publish(framework.Revert, good+framework.ConfigMap("bad", "second"))
	app.Ready()
	for _, name := range []string{"a", "bad", "c"} {
		assert.Equal(t, "second", ns.ConfigMap(name).Field(".data.key"), name)
	}
}

func TestSeveralChangesAreDryRunFirst(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("a", "b", "same"))
	ns.Settle()
	sent := ns.RecordRequests()

	ns.Publish(framework.Revert, framework.ConfigMap("a", "second")+framework.ConfigMap("b", "second")+framework.ConfigMaps("same"))
	app.Ready()
	lines := sent().To("configmaps").Lines()
	require.Len(t, lines, 4)
	assert.ElementsMatch(t, []string{"patch configmaps/a (dry run)", "patch configmaps/b (dry run)"}, lines[:2])
	assert.ElementsMatch(t, []string{"patch configmaps/a", "patch configmaps/b"}, lines[2:])
}

func TestUnknownKindFailsUntilItIsInstalled(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant(framework.WidgetGroup, "widgets")
	ns.Publish(framework.Revert, framework.Manifest("Widget", "name: web", "")+framework.ConfigMaps("web"))
	app := ns.Instantiate("app", "")

	status := app.Reaches("Applied=False/ApplyFailed", "Widget")
	assert.Equal(t, []string{"Widget/web"}, framework.FailedResources(status))
	ns.ConfigMap("web").AssertAlive()

	ns.InstallWidgets()
	app.Ready()
	ns.Object("Widget", "web").AssertAlive()
}

func TestObjectInATerminatingNamespaceIsSkipped(t *testing.T) {
	ns := framework.Parallel(t)
	doomed := ns.Sibling("b")
	removeFinalizer := doomed.ConfigMap("blocker").Hold()
	defer removeFinalizer()
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("near", "far, namespace: $NS-b"))

	ns.Object("Namespace", doomed.Name).Delete()
	doomed.ConfigMap("far").AwaitGone()
	ns.Publish(framework.Revert, framework.ConfigMap("near", "second")+framework.ConfigMap("far, namespace: $NS-b", "second"))

	assert.Empty(t, framework.FailedResources(app.Ready()))
	assert.Equal(t, "second", ns.ConfigMap("near").Field(".data.key"))
	ns.Settle()
	assert.NotContains(t, app.Events(), "Warning/ApplyFailed")
}

func TestNameThatNoObjectCanHaveBlocksNothing(t *testing.T) {
	ns := framework.Parallel(t)
	impossible := framework.ConfigMaps("web", "feature/login", "far, namespace: a/b")
	ns.Publish(framework.Revert, impossible)
	app := ns.Instantiate("app", "")
	app.Reaches("Applied=False/ApplyFailed", "feature/login", "a/b")

	ns.Publish(framework.Revert, framework.ConfigMaps("web"))
	assert.Equal(t, []string{"ConfigMap/web"}, framework.ListedResources(app.Ready()))

	ns.Publish(framework.Revert, impossible)
	app.Reaches("Applied=False/ApplyFailed", "feature/login")
	app.Remove()
}
