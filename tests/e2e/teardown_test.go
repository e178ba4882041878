package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestTeardownRemovesEveryObject(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]string{"revert": framework.Revert, "frozen": framework.Frozen} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			other := ns.Sibling("b")
			ns.Apply(framework.ConfigMaps("bystander"))
			app := ns.Deploy(mode, framework.ConfigMaps("web", "far, namespace: $NS-b")+framework.Deployment("name: web", "web", 1, framework.OneContainer))

			app.Remove()
			ns.ConfigMap("web").AssertAbsent()
			other.ConfigMap("far").AssertAbsent()
			ns.Object("Deployment", "web").AssertAbsent()
			ns.ConfigMap("bystander").AssertAlive()
		})
	}
}

func TestTeardownNeedsNoTemplate(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("web"))
	ns.Object("Template", "app").Destroy()
	app.Reaches("TemplateResolved=False/TemplateNotFound")
	ns.ConfigMap("web").AssertAlive()

	app.Remove()
	ns.ConfigMap("web").AssertAbsent()
}

func TestTeardownAfterAKindHasVanished(t *testing.T) {
	ns := framework.Parallel(t)
	ns.InstallWidgets()
	ns.Grant(framework.WidgetGroup, "widgets")
	app := ns.Deploy(framework.Revert, framework.Manifest("Widget", "name: web", "")+framework.ConfigMaps("web"))

	ns.Object("CustomResourceDefinition", framework.WidgetCRD).Remove()
	app.Remove()
	ns.ConfigMap("web").AssertAbsent()
}

func TestBlockedTeardownNamesTheObjectAndIsRetried(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("stuck", "loose"))
	allow := ns.RefuseDeletion("stuck")

	app.Delete()
	status := app.Reaches("Deleting=False/DeletionBlocked", "stuck", "refused by policy")
	assert.Equal(t, []string{"ConfigMap/stuck"}, framework.FailedResources(status))
	ns.ConfigMap("loose").AssertAbsent()

	allow()
	app.AwaitGone()
	ns.ConfigMap("stuck").AssertAbsent()
}

func TestNamespaceWithTemplateAndInstanceDeletesCleanly(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]string{"revert": framework.Revert, "frozen": framework.Frozen} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			other := ns.Sibling("b")
			ns.Deploy(mode, framework.ConfigMaps("web", "orphan, annotations: {"+orphanPolicy+"}", "far, namespace: $NS-b"))

			ns.Object("Namespace", ns.Name).Remove()
			other.ConfigMap("far").AssertAbsent()
		})
	}
}
