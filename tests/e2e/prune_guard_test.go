package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	halfAtMost   = revert + "prune: {maxPercent: 50}\n"
	pruneBlocked = "Synced=False/PruneBlocked"
)

func TestLargePruneWaitsForApproval(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(halfAtMost, configMaps("a", "b", "c", "d"))

	// What the change adds does not make its deletions a smaller share.
	kept := configMap("a", "changed") + configMaps("e", "f", "g")
	ns.publish(halfAtMost, kept)
	app.reaches(pruneBlocked, "3 of 4 objects", "maxPercent of 50", "ConfigMap $NS/b")
	assert.Equal(t, "changed", ns.configMap("a").field(".data.key"))
	app.touch()
	ns.settle()
	status := app.reaches(pruneBlocked)
	assert.EqualValues(t, "Ready", status.Phase)
	assert.Len(t, status.RenderedResources, 7)
	assert.Contains(t, app.events(), "Warning/PruneBlocked")

	_, command, found := strings.Cut(message(status.Conditions, "Synced"), "run: kubectl ")
	require.True(t, found)
	ns.kubectl(strings.Fields(command)...)
	assert.Len(t, app.reaches("Synced=True/SyncActive").RenderedResources, 4)
	ns.configMap("b").assertAbsent()

	ns.publish(halfAtMost, configMaps("a"))
	app.reaches(pruneBlocked, "3 of 4 objects", "ConfigMap $NS/e")
	ns.configMap("e").assertAlive()

	ns.publish(halfAtMost, kept)
	app.reaches("Synced=True/SyncActive")
	app.remove()
	ns.configMap("e").assertAbsent()
}

func TestPruneWithinTheLimitOrOfKeptObjectsNeedsNoApproval(t *testing.T) {
	ns := parallel(t)
	orphan := configMaps("kept, annotations: {$P/deletion-policy: Orphan}")
	app := ns.deploy(halfAtMost, configMaps("a", "b", "c")+orphan)

	ns.publish(halfAtMost, configMaps("a"))
	assert.Equal(t, []string{"ConfigMap/a"}, listedResources(app.ready()))
	ns.configMap("kept").assertReleased(app)
}

func TestAStrictParentDecidesWhetherItsChildsPruneCanBeApproved(t *testing.T) {
	ns := parallel(t)
	children := manifest("TemplateInstance", "name: child", "spec: {templateRef: {name: app}}")
	ns.publish(halfAtMost, configMaps("a", "b", "c"))
	ns.publishAs("parent", strictMode, children)
	ns.apply(manifest("TemplateInstance", "name: parent", "spec: {templateRef: {name: parent}}"))
	child, tenant := ns.instance("child"), ns.editor("$NS-tenant")
	child.ready()
	tenant.awaitGuarded(child.object)

	ns.publish(halfAtMost, configMaps("a"))
	_, digest, found := strings.Cut(message(child.reaches(pruneBlocked).Conditions, "Synced"), "approve-prune=")
	require.True(t, found)
	approval := "metadata: {annotations: {$P/approve-prune: '" + digest + "'}}"
	ns.assertRefused(tenant.tryPatch(child.object, approval), "TemplateInstance $NS/parent", "approve-prune", "ignoreFields")

	ns.publishAs("parent", `sync: {mode: strict, ignoreFields: ['metadata.annotations["templates.v2.stakater.com/approve-prune"]']}`, children)
	eventually(t, func() error { return tenant.tryPatch(child.object, approval) })
	child.patch(approval)
	child.reaches("Synced=True/SyncActive")
	ns.configMap("b").assertAbsent()
}
