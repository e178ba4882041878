package v1alpha1

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

func (o thing) isOwnedBy(owner thing) {
	o.t.Helper()
	o.is(".metadata.ownerReferences", `[{"apiVersion":"`+older+`","blockOwnerDeletion":true,"controller":true,"kind":"`+owner.kind+
		`","name":"`+owner.called+`","uid":"`+owner.field(".metadata.uid")+`"}]`)
	o.is(".metadata.finalizers", "")
}

// asController returns an owner reference to the object, in flow style.
func (o thing) asController() string {
	o.t.Helper()
	return "{apiVersion: " + o.apiVersion + ", kind: " + o.kind + ", name: " + o.called + ", controller: true, uid: " + o.field(".metadata.uid") + "}"
}

func TestTheInstanceOwnsNamespacedObjectsAndTheTemplateTheRest(t *testing.T) {
	s := parallel(t)
	s.publish(manifests(configMap("web", "x"), clusterRole("$NS", "x")))
	app, role := s.instantiate("sync: true"), s.clusterRole("$NS")
	app.deployed()
	s.configMap("web").isOwnedBy(app)
	role.isOwnedBy(s.template())
	app.is(".metadata.finalizers", "")

	s.publish(manifests(configMap("web", "y")))
	s.configMap("web").await(".data.key", "y")
	app.delete()
	s.configMap("web").gone()
	role.is(".kind", "ClusterRole")
	s.template().delete()
	role.gone()
}

func TestInstancesShareAClusterScopedObjectWithoutAFight(t *testing.T) {
	s := parallel(t)
	other, role := s.sibling("other"), s.clusterRole("$NS")
	s.publish(manifests(clusterRole("$NS", "${NAMESPACE}")))
	first := s.instantiate("sync: true")
	first.deployed()
	writes := s.record(func(r controlplane.Request) bool { return r.Writes() && r.Resource == "clusterroles" })
	other.instantiate("sync: true").deployed()
	s.settle()
	assert.Empty(t, writes())
	role.patch("metadata: {annotations: {note: drifted}}")
	role.await(".metadata.annotations.note", "$NS")

	first.delete()
	role.await(".metadata.annotations.note", "$NS-other")
	role.delete()
	role.await(".metadata.annotations.note", "$NS-other")
}

func TestAnObjectInAnotherNamespaceIsRefused(t *testing.T) {
	s := parallel(t)
	other := s.sibling("other")
	s.publish("parameters: [{name: WHERE}]\n" + manifests(`{apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: "${WHERE}"}}`))
	app := s.instantiate("parameters: [{name: WHERE, value: $NS-other}]")
	app.failed("ErrorApplyingResources", "ConfigMap $NS-other/web: a TemplateInstance cannot own an object in another namespace")
	other.configMap("web").is(".kind", "absent")
	app.patch("spec: {parameters: [{name: WHERE, value: $NS}]}")
	app.deployed()
}

func TestObjectsOfOtherOwnersAreNeverAdopted(t *testing.T) {
	s := parallel(t)
	s.apply(clusterRole("$NS", "foreign"))
	s.publish(manifests(configMap("web", "x")))
	app := s.instantiate("")
	app.deployed()
	s.apply(header("Template", "$NS-rival") + manifests(configMap("web", "y"), clusterRole("$NS", "y")))
	s.apply(header("TemplateInstance", "rival") + "spec: {template: $NS-rival, sync: true}")
	s.instance("rival").failed("ErrorApplyingResources", "it belongs to TemplateInstance app")
	s.instance("rival").failed("ErrorApplyingResources", "ClusterRole $NS: it already exists")
	s.configMap("web").isOwnedBy(app)
	s.clusterRole("$NS").is(".metadata.annotations.note}{.metadata.ownerReferences", "foreign")
}

func TestAnObjectWithOnlyTheOwnerReferenceIsTheInstances(t *testing.T) {
	s := parallel(t)
	s.publish("")
	app := s.instantiate("sync: true")
	s.apply(configMap("web", "as the older operator left it"))
	s.configMap("web").patch("metadata: {ownerReferences: [" + app.asController() + "]}")
	s.publish(manifests(configMap("web", "rendered")))
	s.configMap("web").await(".data.key", "rendered")
	s.configMap("web").isOwnedBy(app)
}

func TestOrphanedObjectsStayAndAreTakenBackByANamesake(t *testing.T) {
	s := parallel(t)
	s.publish(manifests(configMap("web", "x")))
	app, web := s.instantiate("sync: true"), s.configMap("web")
	app.deployed()
	uid := web.field(".metadata.uid")
	// The garbage collector orphans only what it has seen, and it sees ConfigMaps in order.
	s.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: later, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: none, uid: none}]}}`)
	s.configMap("later").gone()
	app.delete(client.PropagationPolicy(metav1.DeletePropagationOrphan))
	app.gone()
	web.is(".metadata.uid}{.metadata.ownerReferences", uid)

	s.instantiate("sync: true").deployed()
	web.is(".metadata.uid", uid)
	web.isOwnedBy(app)
}

func TestBothGroupsAreServedWithoutTouchingEachOthersObjects(t *testing.T) {
	s := parallel(t)
	publishNewer := func(names ...string) {
		body := ""
		for _, name := range names {
			body += "\n    ---\n    " + configMap(name, "newer")
		}
		s.apply("apiVersion: " + newer + "\nkind: Template\nmetadata: {name: $NS}\nspec:\n  adopt: true\n  sync: {mode: revert}\n  gotemplate: |" + body)
	}
	publishNewer("of-newer")
	s.apply("apiVersion: " + newer + "\nkind: TemplateInstance\nmetadata: {name: app}\nspec: {templateRef: {name: $NS}}")
	s.publish(manifests(configMap("of-older", "older")))
	oldApp, newApp := s.instantiate("sync: true"), s.get(newer, "TemplateInstance", "app")
	oldApp.deployed()
	newApp.await(ready+".status", "True")
	ofOlder, ofNewer := s.configMap("of-older"), s.configMap("of-newer")
	olderVersion, newerVersion := ofOlder.field(".metadata.resourceVersion"), ofNewer.field(".metadata.resourceVersion")
	assert.NotContains(t, ofOlder.field(".metadata"), "templates.v2.")
	assert.NotContains(t, ofNewer.field(".metadata"), "templates.stakater.com")

	publishNewer("of-newer", "of-older")
	newApp.await(ready+".reason", "OwnershipConflict")
	s.publish(manifests(configMap("of-older", "older"), configMap("of-newer", "older")))
	oldApp.failed("ErrorApplyingResources", "belongs to TemplateInstance $NS/app of templates.v2.stakater.com")
	s.publish(manifests(configMap("of-older", "older")))
	oldApp.deployed()
	ofNewer.is(".metadata.resourceVersion", newerVersion)

	newApp.delete()
	newApp.gone()
	ofNewer.gone()
	ofOlder.is(".metadata.resourceVersion", olderVersion)
}
