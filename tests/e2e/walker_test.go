package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKindIsTrackedBeforeItsFirstApply(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, configMaps("web"))
	ns.settle()
	sent := ns.record()

	ns.publish(revert, configMaps("web")+manifest("Secret", "name: login", ""))
	app.ready()

	writes := sent().writes()
	before := writes[:max(0, slices.Index(writes.lines(), "patch secrets/login"))]
	assert.NotEmpty(t, before.to("templateinstances"), "the annotation comes first: %v", writes.lines())
	assert.NotEmpty(t, before.to("templateinstances/status"), "so does the status: %v", writes.lines())
	assert.Contains(t, app.field(annotation("tracked-gvks")), "/v1/Secret")
}

func TestPruneAndTeardownAfterStatusIsWiped(t *testing.T) {
	ns := serial(t)
	other := ns.sibling("b")
	ns.publish(revert+anywhere, configMaps("kept", "old")+manifest("Secret", "name: last-of-its-kind", ""))
	pruned, deleted := ns.instantiate("app", ""), other.instantiate("app", "")
	pruned.ready()
	deleted.ready()
	kept := ns.configMap("kept").uid()

	ns.stopManager()
	pruned.patchStatus("status: null")
	deleted.patchStatus("status: null")
	assert.Empty(t, pruned.field(".status.trackedGVKs"))
	ns.publish(revert+anywhere, configMaps("kept"))
	deleted.delete()
	ns.startManager()

	assert.Equal(t, []string{"ConfigMap/kept"}, listedResources(pruned.ready()))
	assert.Equal(t, kept, ns.configMap("kept").uid())
	deleted.awaitGone()
	other.configMap("kept").assertAbsent()
	for _, tenant := range []*namespace{ns, other} {
		tenant.configMap("old").assertAbsent()
		tenant.object("Secret", "last-of-its-kind").assertAbsent()
	}
}

func TestWipedStatusIsRebuilt(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, configMaps("a", "b"))

	app.patchStatus("status: null")
	assert.Equal(t, []string{"ConfigMap/a", "ConfigMap/b"}, listedResources(app.ready()))
}
