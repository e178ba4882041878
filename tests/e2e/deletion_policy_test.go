package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	orphanPolicy = "$P/deletion-policy: Orphan"
	deletePolicy = "$P/deletion-policy: Delete"
	keepPolicy   = "helm.sh/resource-policy: keep"
)

// disposals are the two ways in which an instance parts with its objects.
var disposals = map[string]func(app framework.Instance){
	"prune": func(app framework.Instance) {
		app.NS.Publish(framework.Revert, "# nothing")
		app.Ready()
	},
	"teardown": func(app framework.Instance) { app.Remove() },
}

func TestPolicyOrphansAnObject(t *testing.T) {
	t.Parallel()
	for name, dispose := range disposals {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			body := framework.ConfigMaps("orphan, annotations: {"+orphanPolicy+"}", "keep, annotations: {"+keepPolicy+"}",
				"label, labels: {"+orphanPolicy+"}", "live-orphan", "live-keep", "delete, annotations: {"+deletePolicy+"}")
			app := ns.Deploy(framework.Revert, body)
			orphan := ns.ConfigMap("orphan").UID()
			ns.ConfigMap("live-orphan").Patch("metadata: {annotations: {" + orphanPolicy + "}}")
			ns.ConfigMap("live-keep").Patch("metadata: {annotations: {" + keepPolicy + "}}")

			dispose(app)
			for _, name := range []string{"orphan", "keep", "label", "live-orphan", "live-keep"} {
				ns.ConfigMap(name).AssertOrphaned(app)
				assert.Equal(t, "rendered", ns.ConfigMap(name).Field(".data.key"))
			}
			ns.ConfigMap("delete").AssertAbsent()

			// An instance of the same name takes them back.
			ns.Deploy(framework.Revert, body)
			assert.Equal(t, orphan, ns.ConfigMap("orphan").UID())
			assert.Contains(t, ns.ConfigMap("orphan").Get().GetFinalizers(), framework.ObjectFinalizer)
		})
	}
}

func TestRenderedPolicyMustBeKnown(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert, framework.ConfigMaps("web, annotations: {$P/deletion-policy: Retain}"))
	ns.Instantiate("app", "").Reaches("Applied=False/InvalidDeletionPolicy", "web", "Retain", "Orphan")
}

func TestMisspeltLivePolicyDeletesNothing(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("web"))
	web := ns.ConfigMap("web")
	web.Patch("metadata: {annotations: {$P/deletion-policy: orphan}}")

	ns.Publish(framework.Revert, "# nothing")
	app.Reaches("Applied=False/InvalidDeletionPolicy", "web", "orphan")
	web.AssertAlive()

	web.Patch("metadata: {annotations: {" + orphanPolicy + "}}")
	app.Ready()
	web.AssertOrphaned(app)
}

func TestDefinitionsAreOrphanedUnlessTheySayDelete(t *testing.T) {
	t.Parallel()
	for name, dispose := range disposals {
		for _, policy := range []string{"", deletePolicy} {
			t.Run(name+" "+policy, func(t *testing.T) {
				ns := framework.Parallel(t)
				ns.Grant("apiextensions.k8s.io", "customresourcedefinitions")
				app := ns.Deploy(framework.Revert, framework.CRD("Widget", policy))

				dispose(app)
				if definition := ns.Object("CustomResourceDefinition", framework.WidgetCRD); policy == "" {
					definition.AssertOrphaned(app)
				} else {
					definition.AwaitGone()
				}
			})
		}
	}
}

func TestNamespaceIsOrphanedByPruningAndDeletedByTeardown(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant("", "namespaces")
	stays := framework.Manifest("Namespace", "name: $NS-stays", "")
	app := ns.Deploy(framework.Revert, stays+framework.Manifest("Namespace", "name: $NS-leaves", "")+
		framework.Manifest("Namespace", "name: $NS-delete, annotations: {"+deletePolicy+"}", ""))

	ns.Publish(framework.Revert, stays)
	ns.Object("Namespace", "$NS-leaves").Await(framework.NameLabel, "")
	ns.Object("Namespace", "$NS-delete").Await(".status.phase", "Terminating")

	app.Remove()
	ns.Object("Namespace", "$NS-stays").AwaitGone()
	ns.Object("Namespace", "$NS-delete").AwaitGone()
	ns.Object("Namespace", "$NS-leaves").AssertOrphaned(app)
}

func TestTeardownKeepsTheNamespaceOfAKeptObject(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant("", "namespaces")
	app := ns.Deploy(framework.Revert, framework.Manifest("Namespace", "name: $NS-made", "")+framework.ConfigMaps("data, namespace: $NS-made, annotations: {"+orphanPolicy+"}"))

	app.Remove()
	ns.Object("Namespace", "$NS-made").AssertOrphaned(app)
	ns.Sibling("made").ConfigMap("data").AssertOrphaned(app)
}

func TestDeletingOurDefinitionOrphansEverything(t *testing.T) {
	ns := framework.Serial(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("web", "delete, annotations: {"+deletePolicy+"}"))
	t.Cleanup(ns.Reinstall)

	ns.Object("CustomResourceDefinition", "templateinstances.templates.v2.stakater.com").Remove()
	ns.ConfigMap("web").AssertOrphaned(app)
	ns.ConfigMap("delete").AssertOrphaned(app)
}
