package v1alpha1

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

func assertOwnedBy(o framework.Object, owner framework.Object) {
	o.NS.T.Helper()
	o.AssertField(".metadata.ownerReferences", `[{"apiVersion":"`+v1alpha1API+`","blockOwnerDeletion":true,"controller":true,"kind":"`+owner.Kind+
		`","name":"`+owner.Name+`","uid":"`+owner.Field(".metadata.uid")+`"}]`)
	o.AssertField(".metadata.finalizers", "")
}

// asController returns an owner reference to the object, in flow style.
func asController(o framework.Object) string {
	o.NS.T.Helper()
	return "{apiVersion: " + o.APIVersion + ", kind: " + o.Kind + ", name: " + o.Name + ", controller: true, uid: " + o.Field(".metadata.uid") + "}"
}

func TestTheInstanceOwnsNamespacedObjectsAndTheTemplateTheRest(t *testing.T) {
	ns := framework.Parallel(t)
	publish(ns, manifests(configMap("web", "x"), clusterRole("$NS", "x")))
	app, role := instantiate(ns, "sync: true"), ns.Object("ClusterRole", "$NS")
	awaitDeployed(app)
	assertOwnedBy(ns.ConfigMap("web"), app)
	assertOwnedBy(role, template(ns))
	app.AssertField(".metadata.finalizers", "")

	publish(ns, manifests(configMap("web", "y")))
	ns.ConfigMap("web").Await(".data.key", "y")
	app.Delete()
	ns.ConfigMap("web").AwaitGone()
	role.AssertField(".kind", "ClusterRole")
	template(ns).Delete()
	role.AwaitGone()
}

func TestInstancesShareAClusterScopedObjectWithoutAFight(t *testing.T) {
	ns := framework.Parallel(t)
	other, role := ns.Sibling("other"), ns.Object("ClusterRole", "$NS")
	publish(ns, manifests(clusterRole("$NS", "${NAMESPACE}")))
	first := instantiate(ns, "sync: true")
	awaitDeployed(first)
	writes := recordRequests(ns, func(r controlplane.Request) bool { return r.Writes() && r.Resource == "clusterroles" })
	awaitDeployed(instantiate(other, "sync: true"))
	ns.Settle()
	assert.Empty(t, writes())
	role.Patch("metadata: {annotations: {note: drifted}}")
	role.Await(".metadata.annotations.note", "$NS")

	first.Delete()
	role.Await(".metadata.annotations.note", "$NS-other")
	role.Delete()
	role.Await(".metadata.annotations.note", "$NS-other")
}

func TestAnObjectInAnotherNamespaceIsRefused(t *testing.T) {
	ns := framework.Parallel(t)
	other := ns.Sibling("other")
	publish(ns, "parameters: [{name: WHERE}]\n"+manifests(`{apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: "${WHERE}"}}`))
	app := instantiate(ns, "parameters: [{name: WHERE, value: $NS-other}]")
	awaitFailure(app, "ErrorApplyingResources", "ConfigMap $NS-other/web: a TemplateInstance cannot own an object in another namespace")
	other.ConfigMap("web").AssertAbsent()
	app.Patch("spec: {parameters: [{name: WHERE, value: $NS}]}")
	awaitDeployed(app)
}

func TestObjectsOfOtherOwnersAreNeverAdopted(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(clusterRole("$NS", "foreign"))
	publish(ns, manifests(configMap("web", "x")))
	app := instantiate(ns, "")
	awaitDeployed(app)
	ns.Apply(header("Template", "$NS-second") + manifests(configMap("web", "y"), clusterRole("$NS", "y")))
	ns.Apply(header("TemplateInstance", "second") + "spec: {template: $NS-second, sync: true}")
	awaitFailure(instance(ns, "second"), "ErrorApplyingResources", "it belongs to TemplateInstance app")
	awaitFailure(instance(ns, "second"), "ErrorApplyingResources", "ClusterRole $NS: it already exists")
	assertOwnedBy(ns.ConfigMap("web"), app)
	ns.Object("ClusterRole", "$NS").AssertField(".metadata.annotations.note}{.metadata.ownerReferences", "foreign")
}

func TestAnObjectWithOnlyTheOwnerReferenceIsTheInstances(t *testing.T) {
	ns := framework.Parallel(t)
	publish(ns, "")
	app := instantiate(ns, "sync: true")
	ns.Apply(configMap("web", "as the previous operator left it"))
	ns.ConfigMap("web").Patch("metadata: {ownerReferences: [" + asController(app) + "]}")
	publish(ns, manifests(configMap("web", "rendered")))
	ns.ConfigMap("web").Await(".data.key", "rendered")
	assertOwnedBy(ns.ConfigMap("web"), app)
}

func TestOrphanedObjectsStayAndAreTakenBackByAnInstanceOfTheSameName(t *testing.T) {
	ns := framework.Parallel(t)
	publish(ns, manifests(configMap("web", "x")))
	app, web := instantiate(ns, "sync: true"), ns.ConfigMap("web")
	awaitDeployed(app)
	uid := web.Field(".metadata.uid")
	// The garbage collector orphans only what it has seen, and it sees ConfigMaps in order.
	ns.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: later, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: none, uid: none}]}}`)
	ns.ConfigMap("later").AwaitGone()
	app.DeleteWith(metav1.DeletePropagationOrphan)
	app.AwaitGone()
	web.AssertField(".metadata.uid}{.metadata.ownerReferences", uid)

	awaitDeployed(instantiate(ns, "sync: true"))
	web.AssertField(".metadata.uid", uid)
	assertOwnedBy(web, app)
}

func TestBothGroupsAreServedWithoutTouchingEachOthersObjects(t *testing.T) {
	ns := framework.Parallel(t)
	publishV2 := func(names ...string) {
		body := ""
		for _, name := range names {
			body += "\n    ---\n    " + configMap(name, "v2")
		}
		ns.Apply("apiVersion: " + v2alpha1API + "\nkind: Template\nmetadata: {name: $NS}\nspec:\n  adopt: true\n  sync: {mode: revert}\n  gotemplate: |" + body)
	}
	publishV2("of-v2")
	ns.Apply("apiVersion: " + v2alpha1API + "\nkind: TemplateInstance\nmetadata: {name: app}\nspec: {templateRef: {name: $NS}}")
	publish(ns, manifests(configMap("of-v1", "v1")))
	v1App, v2App := instantiate(ns, "sync: true"), ns.ObjectOf(v2alpha1API, "TemplateInstance", "app")
	awaitDeployed(v1App)
	v2App.Await(ready+".status", "True")
	ofV1, ofV2 := ns.ConfigMap("of-v1"), ns.ConfigMap("of-v2")
	v1Version, v2Version := ofV1.Field(".metadata.resourceVersion"), ofV2.Field(".metadata.resourceVersion")
	assert.NotContains(t, ofV1.Field(".metadata"), "templates.v2.")
	assert.NotContains(t, ofV2.Field(".metadata"), "templates.stakater.com")

	publishV2("of-v2", "of-v1")
	v2App.Await(ready+".reason", "OwnershipConflict")
	publish(ns, manifests(configMap("of-v1", "v1"), configMap("of-v2", "v1")))
	awaitFailure(v1App, "ErrorApplyingResources", "belongs to TemplateInstance $NS/app of templates.v2.stakater.com")
	publish(ns, manifests(configMap("of-v1", "v1")))
	awaitDeployed(v1App)
	ofV2.AssertField(".metadata.resourceVersion", v2Version)

	v2App.Delete()
	v2App.AwaitGone()
	ofV2.AwaitGone()
	ns.Settle()
	ofV1.AssertField(".metadata.resourceVersion", v1Version)
}
