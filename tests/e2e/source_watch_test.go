package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/controlplane"
)

func (ns *namespace) onItsSecrets(r controlplane.Request) bool {
	return r.Resource == "secrets" && r.Namespace == ns.name
}

func TestSourceIsFollowedFromBeforeItExists(t *testing.T) {
	ns := parallel(t)
	ns.publishEcho(revert, "v")
	app := ns.instantiate("app", sourced(fromSecretKey("v", "late")))
	lenient := ns.instantiate("lenient", sourced(fromSecretKey("v", "late")+orDefault))
	status := app.reaches("ParametersValid=False/ParameterResolutionFailed", "late")
	assert.Contains(t, summaries(status.Conditions), "ParameterWatchesActive=True/WatchesActive")
	lenient.echoes("v", `"fallback"`)

	for _, value := range []string{"first", "second"} {
		ns.apply(secretWithKey("late", value))
		app.echoes("v", `"`+value+`"`)
		lenient.echoes("v", `"`+value+`"`)
	}
	assert.Empty(t, lenient.ready().ResolvedParameters[0].FallbackReason)

	ns.object("Secret", "late").delete()
	lenient.echoes("v", `"fallback"`)
	app.reaches("ParametersValid=False/ParameterResolutionFailed", "late")
	assert.Equal(t, `"second"`, ns.configMap("app").field(".data.v"), "a failed pass leaves the objects alone")
	assert.ElementsMatch(t, []string{"list secrets/late", "watch secrets/late"}, allRequests(t).where(ns.onItsSecrets).lines(),
		"two instances share one watch, on that name alone, and nothing polls")
}

func TestOneSecretKeyRefWatchesOneSecret(t *testing.T) {
	ns := parallel(t)
	ns.apply(secretWithKey("wanted", "x"))
	ns.publishEcho(revert, "v")
	ns.instantiate("app", sourced(fromSecretKey("v", "wanted"))).ready()
	ns.awaitOpenWatches(1, ns.onItsSecrets)

	for _, r := range allRequests(t).to("secrets") {
		switch r.Namespace {
		case ns.name:
			assert.Equal(t, "metadata.name=wanted", r.Query.Get("fieldSelector"))
		case "":
			assert.NotEmpty(t, r.Query.Get("labelSelector"), "nothing reads all the cluster's Secrets")
		}
	}
}

func TestSourceWatchGoesWithItsLastUser(t *testing.T) {
	ns := parallel(t)
	ns.apply(secretWithKey("shared", "first"))
	ns.publishEcho(revert, "v")
	spec := sourced(fromSecretKey("v", "shared"))
	deleted, edited, last := ns.instantiate("deleted", spec), ns.instantiate("edited", spec), ns.instantiate("last", spec)
	for _, app := range []instance{deleted, edited, last} {
		app.ready()
	}
	ns.awaitOpenWatches(1, ns.onItsSecrets)

	deleted.remove()
	status := ns.instantiate("edited", sourced("name: v, value: literal")).ready()
	assert.Empty(t, message(status.Conditions, "ParameterWatchesActive"), "no source, no condition")
	ns.apply(secretWithKey("shared", "second"))
	last.echoes("v", `"second"`)

	last.remove()
	ns.awaitOpenWatches(0, ns.onItsSecrets)
}

func TestBlockedTeardownReleasesSourceWatches(t *testing.T) {
	ns := parallel(t)
	ns.apply(secretWithKey("source", "x"))
	ns.publishEcho(revert, "v")
	app := ns.instantiate("app", sourced(fromSecretKey("v", "source")))
	app.ready()
	defer ns.refuseDeletion("app")()
	ns.awaitOpenWatches(1, ns.onItsSecrets)

	app.delete()
	app.reaches("Deleting=False/DeletionBlocked")
	ns.awaitOpenWatches(0, ns.onItsSecrets)
}

func TestFreezingReleasesSourceWatches(t *testing.T) {
	ns := parallel(t)
	ns.apply(secretWithKey("source", "first"))
	ns.publishEcho(frozen, "v")
	app := ns.instantiate("app", sourced(fromSecretKey("v", "source")))
	assert.Empty(t, message(app.reaches("Synced=False/Frozen").Conditions, "ParameterWatchesActive"))
	ns.awaitOpenWatches(0, ns.onItsSecrets)

	ns.apply(secretWithKey("source", "second"))
	ns.settle()
	assert.Equal(t, `"first"`, ns.configMap("app").field(".data.v"))

	ns.publishEcho(revert, "v")
	app.echoes("v", `"second"`)
	ns.awaitOpenWatches(1, ns.onItsSecrets)

	ns.publishEcho(frozen, "v")
	ns.awaitOpenWatches(0, ns.onItsSecrets)
}

func TestSourceChangeThatLeavesTheValueAloneSendsNothing(t *testing.T) {
	ns := parallel(t)
	other := ns.sibling("b")
	ns.apply(secretWithKey("source", "same"))
	other.apply(configMap("listed", "same"))
	ns.publishEcho(revert, "one", "all")
	app := ns.instantiate("app", sourced(fromSecretKey("one", "source"), fromObjectField("all", "ConfigMap", "namespace: $NS-b", ".items[*].data.key")))
	app.ready()
	ns.settle()
	sent := ns.record()

	ns.object("Secret", "source").patch("stringData: {other: entry}")
	other.configMap("listed").touch()
	other.apply(manifest("ConfigMap", "name: keyless", ""))
	ns.settle()
	assert.Empty(t, sent().lines())

	ns.apply(secretWithKey("source", "changed"))
	app.echoes("one", `"changed"`)
	assert.Equal(t, []string{"patch configmaps/app"}, sent().to("configmaps").lines())
}

func TestSourceThatMayNotBeWatchedIsPolled(t *testing.T) {
	ns := parallel(t)
	ns.installWidgets()
	ns.grant(widgetGroup, "widgets", "get")
	ns.publishEcho(revert, "v")
	app := ns.instantiate("app", sourced(fromObjectField("v", "Widget", "name: source", ".spec.size")+orDefault))
	app.reaches("ParameterWatchesActive=False/Polling", "widgets."+widgetGroup, "Forbidden", "2s")
	assert.EqualValues(t, "SourceNotFound", app.ready().ResolvedParameters[0].FallbackReason)

	for _, size := range []string{"1", "2"} {
		ns.apply(manifest("Widget", "name: source", "spec: {size: "+size+"}"))
		app.echoes("v", size)
	}

	ns.grant(widgetGroup, "widgets", "list", "watch")
	app.reaches("ParameterWatchesActive=True/WatchesActive")
	ns.apply(manifest("Widget", "name: source", "spec: {size: 3}"))
	app.echoes("v", "3")
}

func TestSourceWhoseDefinitionComesAndGoes(t *testing.T) {
	ns := parallel(t)
	ns.grant(widgetGroup, "widgets", "get", "list", "watch")
	ns.publishEcho(revert, "v")
	app := ns.instantiate("app", sourced(fromObjectField("v", "Widget", "name: source", ".spec.size")+orDefault))
	listing := ns.instantiate("listing", sourced(fromObjectField("v", "Widget", "namespace: $NS", ".items[*].spec.size")))
	awaitAbsence := func() {
		t.Helper()
		app.echoes("v", `"fallback"`)
		app.reaches("ParameterWatchesActive=False/Polling", "Widget")
		assert.EqualValues(t, "SourceNotFound", app.ready().ResolvedParameters[0].FallbackReason)
		listing.reaches("ParametersValid=False/ParameterResolutionFailed", "install its CRD")
	}
	awaitAbsence()

	for _, size := range []string{"1", "2"} {
		ns.installWidgets()
		ns.apply(manifest("Widget", "name: source", "spec: {size: "+size+"}"))
		app.echoes("v", size)
		listing.echoes("v", "["+size+"]")
		app.reaches("ParameterWatchesActive=True/WatchesActive")

		ns.object("CustomResourceDefinition", widgetCRD).remove()
		awaitAbsence()
		ns.awaitOpenWatches(0, ns.onWidgets)
	}
}
