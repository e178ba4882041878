package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// onItsSecrets picks the requests about the Secrets of a namespace.
func onItsSecrets(ns *framework.Namespace) func(controlplane.Request) bool {
	return func(r controlplane.Request) bool { return r.Resource == "secrets" && r.Namespace == ns.Name }
}

func TestSourceIsFollowedFromBeforeItExists(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishEcho(framework.Revert, "v")
	app := ns.Instantiate("app", framework.Sourced(framework.FromSecretKey("v", "late")))
	lenient := ns.Instantiate("lenient", framework.Sourced(framework.FromSecretKey("v", "late")+framework.OrDefault))
	status := app.Reaches("ParametersValid=False/ParameterResolutionFailed", "late")
	assert.Contains(t, framework.Summaries(status.Conditions), "ParameterWatchesActive=True/WatchesActive")
	lenient.Echoes("v", `"fallback"`)

	for _, value := range []string{"first", "second"} {
		ns.Apply(framework.SecretWithKey("late", value))
		app.Echoes("v", `"`+value+`"`)
		lenient.Echoes("v", `"`+value+`"`)
	}
	assert.Empty(t, lenient.Ready().ResolvedParameters[0].FallbackReason)

	ns.Object("Secret", "late").Delete()
	lenient.Echoes("v", `"fallback"`)
	app.Reaches("ParametersValid=False/ParameterResolutionFailed", "late")
	assert.Equal(t, `"second"`, ns.ConfigMap("app").Field(".data.v"), "a failed reconcile leaves the objects alone")
	assert.ElementsMatch(t, []string{"list secrets/late", "watch secrets/late"}, framework.AllRequests(t).Where(onItsSecrets(ns)).Lines(),
		"two instances share one watch, on that name alone, and nothing polls")
}

func TestOneSecretKeyRefWatchesOneSecret(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.SecretWithKey("wanted", "x"))
	ns.PublishEcho(framework.Revert, "v")
	ns.Instantiate("app", framework.Sourced(framework.FromSecretKey("v", "wanted"))).Ready()
	ns.AwaitOpenWatches(1, onItsSecrets(ns))

	for _, r := range framework.AllRequests(t).To("secrets") {
		switch r.Namespace {
		case ns.Name:
			assert.Equal(t, "metadata.name=wanted", r.Query.Get("fieldSelector"))
		case "":
			assert.NotEmpty(t, r.Query.Get("labelSelector"), "nothing reads all the cluster's Secrets")
		}
	}
}

func TestSourceWatchGoesWithItsLastUser(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.SecretWithKey("shared", "first"))
	ns.PublishEcho(framework.Revert, "v")
	spec := framework.Sourced(framework.FromSecretKey("v", "shared"))
	deleted, edited, last := ns.Instantiate("deleted", spec), ns.Instantiate("edited", spec), ns.Instantiate("last", spec)
	for _, app := range []framework.Instance{deleted, edited, last} {
		app.Ready()
	}
	ns.AwaitOpenWatches(1, onItsSecrets(ns))

	deleted.Remove()
	status := ns.Instantiate("edited", framework.Sourced("name: v, value: literal")).Ready()
	assert.Empty(t, framework.Message(status.Conditions, "ParameterWatchesActive"), "no source, no condition")
	ns.Apply(framework.SecretWithKey("shared", "second"))
	last.Echoes("v", `"second"`)

	last.Remove()
	ns.AwaitOpenWatches(0, onItsSecrets(ns))
}

func TestBlockedTeardownClosesSourceWatches(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.SecretWithKey("source", "x"))
	ns.PublishEcho(framework.Revert, "v")
	app := ns.Instantiate("app", framework.Sourced(framework.FromSecretKey("v", "source")))
	app.Ready()
	defer ns.RefuseDeletion("app")()
	ns.AwaitOpenWatches(1, onItsSecrets(ns))

	app.Delete()
	app.Reaches("Deleting=False/DeletionBlocked")
	ns.AwaitOpenWatches(0, onItsSecrets(ns))
}

func TestFreezingClosesSourceWatches(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.SecretWithKey("source", "first"))
	ns.PublishEcho(framework.Frozen, "v")
	app := ns.Instantiate("app", framework.Sourced(framework.FromSecretKey("v", "source")))
	assert.Empty(t, framework.Message(app.Reaches("Synced=False/Frozen").Conditions, "ParameterWatchesActive"))
	ns.AwaitOpenWatches(0, onItsSecrets(ns))

	ns.Apply(framework.SecretWithKey("source", "second"))
	ns.Settle()
	assert.Equal(t, `"first"`, ns.ConfigMap("app").Field(".data.v"))

	ns.PublishEcho(framework.Revert, "v")
	app.Echoes("v", `"second"`)
	ns.AwaitOpenWatches(1, onItsSecrets(ns))

	ns.PublishEcho(framework.Frozen, "v")
	ns.AwaitOpenWatches(0, onItsSecrets(ns))
}

func TestSourceChangeThatLeavesTheValueAloneSendsNothing(t *testing.T) {
	ns := framework.Parallel(t)
	other := ns.Sibling("b")
	ns.Apply(framework.SecretWithKey("source", "same"))
	other.Apply(framework.ConfigMap("listed", "same"))
	ns.PublishEcho(framework.Revert, "one", "all")
	app := ns.Instantiate("app", framework.Sourced(framework.FromSecretKey("one", "source"), framework.FromObjectField("all", "ConfigMap", "namespace: $NS-b", ".items[*].data.key")))
	app.Ready()
	ns.Settle()
	sent := ns.RecordRequests()

	ns.Object("Secret", "source").Patch("stringData: {other: entry}")
	other.ConfigMap("listed").Touch()
	other.Apply(framework.Manifest("ConfigMap", "name: keyless", ""))
	ns.Settle()
	assert.Empty(t, sent().Lines())

	ns.Apply(framework.SecretWithKey("source", "changed"))
	app.Echoes("one", `"changed"`)
	assert.Equal(t, []string{"patch configmaps/app"}, sent().To("configmaps").Lines())
}

func TestSourceThatMayNotBeWatchedIsPolled(t *testing.T) {
	ns := framework.Parallel(t)
	ns.InstallWidgets()
	ns.Grant(framework.WidgetGroup, "widgets", "get")
	ns.PublishEcho(framework.Revert, "v")
	app := ns.Instantiate("app", framework.Sourced(framework.FromObjectField("v", "Widget", "name: source", ".spec.size")+framework.OrDefault))
	app.Reaches("ParameterWatchesActive=False/Polling", "widgets."+framework.WidgetGroup, "Forbidden", "2s")
	assert.EqualValues(t, "SourceNotFound", app.Ready().ResolvedParameters[0].FallbackReason)

	for _, size := range []string{"1", "2"} {
		ns.Apply(framework.Manifest("Widget", "name: source", "spec: {size: "+size+"}"))
		app.Echoes("v", size)
	}

	ns.Grant(framework.WidgetGroup, "widgets", "list", "watch")
	app.Reaches("ParameterWatchesActive=True/WatchesActive")
	ns.Apply(framework.Manifest("Widget", "name: source", "spec: {size: 3}"))
	app.Echoes("v", "3")
}

func TestSourceWhoseDefinitionComesAndGoes(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant(framework.WidgetGroup, "widgets", "get", "list", "watch")
	ns.PublishEcho(framework.Revert, "v")
	app := ns.Instantiate("app", framework.Sourced(framework.FromObjectField("v", "Widget", "name: source", ".spec.size")+framework.OrDefault))
	listing := ns.Instantiate("listing", framework.Sourced(framework.FromObjectField("v", "Widget", "namespace: $NS", ".items[*].spec.size")))
	awaitAbsence := func() {
		t.Helper()
		app.Echoes("v", `"fallback"`)
		app.Reaches("ParameterWatchesActive=False/Polling", "Widget")
		assert.EqualValues(t, "SourceNotFound", app.Ready().ResolvedParameters[0].FallbackReason)
		listing.Reaches("ParametersValid=False/ParameterResolutionFailed", "install its CRD")
	}
	awaitAbsence()

	for _, size := range []string{"1", "2"} {
		ns.InstallWidgets()
		ns.Apply(framework.Manifest("Widget", "name: source", "spec: {size: "+size+"}"))
		app.Echoes("v", size)
		listing.Echoes("v", "["+size+"]")
		app.Reaches("ParameterWatchesActive=True/WatchesActive")

		ns.Object("CustomResourceDefinition", framework.WidgetCRD).Remove()
		awaitAbsence()
		ns.AwaitOpenWatches(0, ns.OnWidgets)
	}
}
