package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTeardownRemovesEveryObject(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]string{"revert": revert, "frozen": frozen} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			other := ns.sibling("b")
			ns.apply(configMaps("bystander"))
			app := ns.deploy(mode, configMaps("web", "far, namespace: $NS-b")+deployment("name: web", "web", 1, oneContainer))

			app.remove()
			ns.configMap("web").assertAbsent()
			other.configMap("far").assertAbsent()
			ns.object("Deployment", "web").assertAbsent()
			ns.configMap("bystander").assertAlive()
		})
	}
}

func TestTeardownNeedsNoTemplate(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, configMaps("web"))
	ns.object("Template", "app").destroy()
	app.reaches("TemplateResolved=False/TemplateNotFound")
	ns.configMap("web").assertAlive()

	app.remove()
	ns.configMap("web").assertAbsent()
}

func TestTeardownAfterAKindHasVanished(t *testing.T) {
	ns := parallel(t)
	ns.installWidgets()
	ns.grant(widgetGroup, "widgets")
	app := ns.deploy(revert, manifest("Widget", "name: web", "")+configMaps("web"))

	ns.object("CustomResourceDefinition", widgetCRD).remove()
	app.remove()
	ns.configMap("web").assertAbsent()
}

func TestBlockedTeardownNamesTheObjectAndIsRetried(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, configMaps("stuck", "loose"))
	allow := ns.refuseDeletion("stuck")

	app.delete()
	status := app.reaches("Deleting=False/DeletionBlocked", "stuck", "refused by policy")
	assert.Equal(t, []string{"ConfigMap/stuck"}, failedResources(status))
	ns.configMap("loose").assertAbsent()

	allow()
	app.awaitGone()
	ns.configMap("stuck").assertAbsent()
}

func TestNamespaceWithTemplateAndInstanceDeletesCleanly(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]string{"revert": revert, "frozen": frozen} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			other := ns.sibling("b")
			ns.deploy(mode, configMaps("web", "orphan, annotations: {"+orphanPolicy+"}", "far, namespace: $NS-b"))

			ns.object("Namespace", ns.name).remove()
			other.configMap("far").assertAbsent()
		})
	}
}
