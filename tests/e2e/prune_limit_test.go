package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	halfAtMost   = framework.Revert + "prune: {maxPercent: 50}\n"
	pruneBlocked = "Synced=False/PruneBlocked"
)

func TestLargePruneWaitsForApproval(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(halfAtMost, framework.ConfigMaps("a", "b", "c", "d"))

	// What the change adds does not make its deletions a smaller share.
	kept := framework.ConfigMap("a", "changed") + framework.ConfigMaps("e", "f", "g")
	ns.Publish(halfAtMost, kept)
	app.Reaches(pruneBlocked, "3 of 4 objects", "maxPercent of 50", "ConfigMap $NS/b")
	assert.Equal(t, "changed", ns.ConfigMap("a").Field(".data.key"))
	app.Touch()
	ns.Settle()
	status := app.Reaches(pruneBlocked)
	assert.EqualValues(t, "Ready", status.Phase)
	assert.Len(t, status.RenderedResources, 7)
	assert.Contains(t, app.Events(), "Warning/PruneBlocked")

	_, command, found := strings.Cut(framework.Message(status.Conditions, "Synced"), "run: kubectl ")
	require.True(t, found)
	ns.Kubectl(strings.Fields(command)...)
	assert.Len(t, app.Reaches("Synced=True/SyncActive").RenderedResources, 4)
	ns.ConfigMap("b").AssertAbsent()

	ns.Publish(halfAtMost, framework.ConfigMaps("a"))
	app.Reaches(pruneBlocked, "3 of 4 objects", "ConfigMap $NS/e")
	ns.ConfigMap("e").AssertAlive()

	ns.Publish(halfAtMost, kept)
	app.Reaches("Synced=True/SyncActive")
	app.Remove()
	ns.ConfigMap("e").AssertAbsent()
}

func TestPruneWithinTheLimitOrOfKeptObjectsNeedsNoApproval(t *testing.T) {
	ns := framework.Parallel(t)
	orphan := framework.ConfigMaps("kept, annotations: {$P/deletion-policy: Orphan}")
	app := ns.Deploy(halfAtMost, framework.ConfigMaps("a", "b", "c")+orphan)

	ns.Publish(halfAtMost, framework.ConfigMaps("a"))
	assert.Equal(t, []string{"ConfigMap/a"}, framework.ListedResources(app.Ready()))
	ns.ConfigMap("kept").AssertOrphaned(app)
}

func TestAStrictParentDecidesWhetherItsChildsPruneCanBeApproved(t *testing.T) {
	ns := framework.Parallel(t)
	children := framework.Manifest("TemplateInstance", "name: child", "spec: {templateRef: {name: app}}")
	ns.Publish(halfAtMost, framework.ConfigMaps("a", "b", "c"))
	ns.PublishAs("parent", framework.StrictMode, children)
	ns.Apply(framework.Manifest("TemplateInstance", "name: parent", "spec: {templateRef: {name: parent}}"))
	child, tenant := ns.Instance("child"), ns.Editor("$NS-tenant")
	child.Ready()
	tenant.AwaitProtected(child.Object)

	ns.Publish(halfAtMost, framework.ConfigMaps("a"))
	_, digest, found := strings.Cut(framework.Message(child.Reaches(pruneBlocked).Conditions, "Synced"), "approve-prune=")
	require.True(t, found)
	approval := "metadata: {annotations: {$P/approve-prune: '" + digest + "'}}"
	ns.AssertRefused(tenant.TryPatch(child.Object, approval), "TemplateInstance $NS/parent", "approve-prune", "ignoreFields")

	ns.PublishAs("parent", `sync: {mode: strict, ignoreFields: ['metadata.annotations["templates.v2.stakater.com/approve-prune"]']}`, children)
	framework.Eventually(t, func() error { return tenant.TryPatch(child.Object, approval) })
	child.Patch(approval)
	child.Reaches("Synced=True/SyncActive")
	ns.ConfigMap("b").AssertAbsent()
}
