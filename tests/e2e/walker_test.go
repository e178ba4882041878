package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestKindIsTrackedBeforeItsFirstApply(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("web"))
	ns.Settle()
	sent := ns.RecordRequests()

	ns.Publish(framework.Revert, framework.ConfigMaps("web")+framework.Manifest("Secret", "name: login", ""))
	app.Ready()

	writes := sent().Writes()
	before := writes[:max(0, slices.Index(writes.Lines(), "patch secrets/login"))]
	assert.NotEmpty(t, before.To("templateinstances"), "the annotation comes first: %v", writes.Lines())
	assert.NotEmpty(t, before.To("templateinstances/status"), "so does the status: %v", writes.Lines())
	assert.Contains(t, app.Field(framework.Annotation("tracked-gvks")), "/v1/Secret")
}

func TestPruneAndTeardownAfterStatusIsWiped(t *testing.T) {
	ns := framework.Serial(t)
	other := ns.Sibling("b")
	ns.Publish(framework.Revert+framework.Anywhere, framework.ConfigMaps("kept", "old")+framework.Manifest("Secret", "name: last-of-its-kind", ""))
	pruned, deleted := ns.Instantiate("app", ""), other.Instantiate("app", "")
	pruned.Ready()
	deleted.Ready()
	kept := ns.ConfigMap("kept").UID()

	ns.StopManager()
	pruned.PatchStatus("status: null")
	deleted.PatchStatus("status: null")
	assert.Empty(t, pruned.Field(".status.trackedGVKs"))
	ns.Publish(framework.Revert+framework.Anywhere, framework.ConfigMaps("kept"))
	deleted.Delete()
	ns.StartManager()

	assert.Equal(t, []string{"ConfigMap/kept"}, framework.ListedResources(pruned.Ready()))
	assert.Equal(t, kept, ns.ConfigMap("kept").UID())
	deleted.AwaitGone()
	other.ConfigMap("kept").AssertAbsent()
	for _, tenant := range []*framework.Namespace{ns, other} {
		tenant.ConfigMap("old").AssertAbsent()
		tenant.Object("Secret", "last-of-its-kind").AssertAbsent()
	}
}

func TestWipedStatusIsRebuilt(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("a", "b"))

	app.PatchStatus("status: null")
	assert.Equal(t, []string{"ConfigMap/a", "ConfigMap/b"}, framework.ListedResources(app.Ready()))
}
