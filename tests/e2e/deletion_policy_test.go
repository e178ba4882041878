package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	orphanPolicy = "$P/deletion-policy: Orphan"
	deletePolicy = "$P/deletion-policy: Delete"
	keepPolicy   = "helm.sh/resource-policy: keep"
)

// disposals are the two ways in which an instance parts with its objects.
var disposals = map[string]func(app instance){
	"prune": func(app instance) {
		app.ns.publish(revert, "# nothing")
		app.ready()
	},
	"teardown": func(app instance) { app.remove() },
}

func TestPolicyReleasesAnObject(t *testing.T) {
	t.Parallel()
	for name, dispose := range disposals {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			body := configMaps("orphan, annotations: {"+orphanPolicy+"}", "keep, annotations: {"+keepPolicy+"}",
				"label, labels: {"+orphanPolicy+"}", "live-orphan", "live-keep", "delete, annotations: {"+deletePolicy+"}")
			app := ns.deploy(revert, body)
			orphan := ns.configMap("orphan").uid()
			ns.configMap("live-orphan").patch("metadata: {annotations: {" + orphanPolicy + "}}")
			ns.configMap("live-keep").patch("metadata: {annotations: {" + keepPolicy + "}}")

			dispose(app)
			for _, name := range []string{"orphan", "keep", "label", "live-orphan", "live-keep"} {
				ns.configMap(name).assertReleased(app)
				assert.Equal(t, "rendered", ns.configMap(name).field(".data.key"))
			}
			ns.configMap("delete").assertAbsent()

			// An instance of the same name takes them back.
			ns.deploy(revert, body)
			assert.Equal(t, orphan, ns.configMap("orphan").uid())
			assert.Contains(t, ns.configMap("orphan").get().GetFinalizers(), objectFinalizer)
		})
	}
}

func TestRenderedPolicyMustBeKnown(t *testing.T) {
	ns := parallel(t)
	ns.publish(revert, configMaps("web, annotations: {$P/deletion-policy: Retain}"))
	ns.instantiate("app", "").reaches("Applied=False/InvalidDeletionPolicy", "web", "Retain", "Orphan")
}

func TestMisspeltLivePolicyDeletesNothing(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, configMaps("web"))
	web := ns.configMap("web")
	web.patch("metadata: {annotations: {$P/deletion-policy: orphan}}")

	ns.publish(revert, "# nothing")
	app.reaches("Applied=False/InvalidDeletionPolicy", "web", "orphan")
	web.assertAlive()

	web.patch("metadata: {annotations: {" + orphanPolicy + "}}")
	app.ready()
	web.assertReleased(app)
}

func TestDefinitionsAreReleasedUnlessTheySayDelete(t *testing.T) {
	t.Parallel()
	for name, dispose := range disposals {
		for _, policy := range []string{"", deletePolicy} {
			t.Run(name+" "+policy, func(t *testing.T) {
				ns := parallel(t)
				ns.grant("apiextensions.k8s.io", "customresourcedefinitions")
				app := ns.deploy(revert, crd("Widget", policy))

				dispose(app)
				if definition := ns.object("CustomResourceDefinition", widgetCRD); policy == "" {
					definition.assertReleased(app)
				} else {
					definition.awaitGone()
				}
			})
		}
	}
}

func TestNamespaceIsReleasedByPruningAndDeletedByTeardown(t *testing.T) {
	ns := parallel(t)
	ns.grant("", "namespaces")
	stays := manifest("Namespace", "name: $NS-stays", "")
	app := ns.deploy(revert, stays+manifest("Namespace", "name: $NS-leaves", "")+
		manifest("Namespace", "name: $NS-delete, annotations: {"+deletePolicy+"}", ""))

	ns.publish(revert, stays)
	ns.object("Namespace", "$NS-leaves").await(nameLabel, "")
	ns.object("Namespace", "$NS-delete").await(".status.phase", "Terminating")

	app.remove()
	ns.object("Namespace", "$NS-stays").awaitGone()
	ns.object("Namespace", "$NS-delete").awaitGone()
	ns.object("Namespace", "$NS-leaves").assertReleased(app)
}

func TestTeardownKeepsTheNamespaceOfAKeptObject(t *testing.T) {
	ns := parallel(t)
	ns.grant("", "namespaces")
	app := ns.deploy(revert, manifest("Namespace", "name: $NS-made", "")+configMaps("data, namespace: $NS-made, annotations: {"+orphanPolicy+"}"))

	app.remove()
	ns.object("Namespace", "$NS-made").assertReleased(app)
	ns.sibling("made").configMap("data").assertReleased(app)
}

func TestDeletingOurDefinitionReleasesEverything(t *testing.T) {
	ns := serial(t)
	app := ns.deploy(revert, configMaps("web", "delete, annotations: {"+deletePolicy+"}"))
	t.Cleanup(ns.reinstall)

	ns.object("CustomResourceDefinition", "templateinstances.templates.v2.stakater.com").remove()
	ns.configMap("web").assertReleased(app)
	ns.configMap("delete").assertReleased(app)
}
