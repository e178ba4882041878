package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestDeletingTheCRDLosesNothing(t *testing.T) {
	ns := framework.Parallel(t)
	template := ns.PublishKind("instantiableBy: Kind\n"+webAppSpec, webAppBody)
	shop := ns.ApplyWebApp("shop", "image: one")
	shop.Ready()
	secret, crd := ns.Object("Secret", "shop"), ns.Object("CustomResourceDefinition", framework.WebAppCRD)
	instanceUID, secretVersion, crdUID := shop.Instance().UID(), secret.Version(), crd.UID()

	// It can be replaced only once no finalizer holds a WebApp.
	crd.Delete()
	crd.AwaitReplaced(crdUID)
	template.Reaches("APIPublished=True/Published")
	shop.Instance().AssertAlive()
	ns.ConfigMap("shop").Patch("data: {image: drifted}")
	ns.ConfigMap("shop").Await(".data.image", "one")

	ns.ApplyWebApp("shop", "image: two").Ready()
	ns.ConfigMap("shop").AssertField(".data.image", "two")
	assert.Equal(t, instanceUID, shop.Instance().UID())
	assert.Equal(t, secretVersion, secret.Version())
	shop.Remove()
	secret.AssertAbsent()
}

// An admin does this to a CRD that hangs because the operator is down. Its objects come back with the next CRD, still deleted.
func TestRemovingTheFinalizerOfADeletedCRDLosesNothing(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishKind(webAppSpec, webAppBody)
	shop := ns.ApplyWebApp("shop", "image: one")
	shop.Ready()
	crd := ns.Object("CustomResourceDefinition", framework.WebAppCRD)
	crdUID := crd.UID()

	allow := ns.Refuse("apiGroups: ["+framework.KindGroup+"], resources: [webapps], operations: [UPDATE]", func() error {
		return framework.Cluster.Client.Update(t.Context(), shop.Get(), client.DryRunAll)
	})
	// The next CRD must be younger than the object, by timestamps of whole seconds.
	time.Sleep(time.Until(shop.Get().GetCreationTimestamp().Add(time.Second)))
	crd.Delete()
	shop.AwaitChange(".metadata.deletionTimestamp", "")
	crd.Patch("metadata: {finalizers: null}")
	crd.AwaitReplaced(crdUID)
	ns.Template("app").Reaches("APIPublished=True/Published")
	shop.Await(".metadata.name", "shop")
	allow()
	shop.AwaitGone()
	shop.Instance().AssertAlive()
	ns.Object("Secret", "shop").AssertAlive()
}

func TestADeletedTemplateWaitsForItsTypedObjectsAndLeavesItsCRD(t *testing.T) {
	ns := framework.Parallel(t)
	template := ns.PublishKind(webAppSpec, webAppBody)
	shop := ns.ApplyWebApp("shop", "image: one")
	// An object in a namespace that the Template does not serve is refused, and so holds nothing back.
	outsider := ns.Sibling("outside").ApplyWebApp("shop", "image: one")
	outsider.Reaches("Ready=False/NamespaceNotPermitted")
	outsider.NS.ConfigMap("shop").AssertAbsent()
	shop.Ready()

	template.Delete()
	template.Reaches("Deleting=False/DeletionBlocked", "1 instance", "WebApp $NS/shop")
	allow := ns.RefuseDeletion("shop")
	shop.Delete()
	shop.Reaches("Ready=False/DeletionBlocked", "refused by policy")
	template.Reaches("Deleting=False/DeletionBlocked", "WebApp $NS/shop")
	allow()
	shop.AwaitGone()
	template.AwaitGone()
	crd := ns.Object("CustomResourceDefinition", framework.WebAppCRD)
	crd.AssertAlive()

	// Nothing would repair the CRD now, and its objects are served all the same.
	crd.Patch("metadata: {labels: null}")
	outsider.Remove()
	outsider.Instance().AssertAbsent()
	ns.ApplyWebApp("shop", "image: one").Reaches("Ready=False/TemplateNotFound", "Template $NS/app")
	shop.Instance().AssertAbsent()
	ns.Publish(framework.WebAppAPI+webAppSpec, webAppBody)
	shop.Ready()
}

func TestAKindIsRestoredFromABackup(t *testing.T) {
	ns := framework.Parallel(t)
	template := ns.PublishKind(kindOnly+framework.Anywhere+strings.Replace(webAppSpec, framework.Revert, framework.Frozen, 1), webAppBody)
	tenant := ns.Sibling("tenant")
	shop := tenant.ApplyWebApp("shop", "image: one")
	shop.Ready()
	secret, crd := tenant.Object("Secret", "shop"), ns.Object("CustomResourceDefinition", framework.WebAppCRD)
	password := secret.Field(".data.password")
	shop.Instance().AwaitChange(framework.Annotation("frozen"), "")
	tenant.ConfigMap("shop").Patch("data: {image: edited}")
	savedTemplate, savedCRD := template.Get(), crd.Get()
	saved := []*unstructured.Unstructured{secret.Get(), tenant.ConfigMap("shop").Get(), shop.Instance().Get(), shop.Get()}
	shop.Remove()
	template.Remove()
	crd.Remove()

	// Everything has a new UID, and the Template comes last.
	ns.Restore(savedCRD, savedCRD.GetName())
	crd.Await(framework.Established, "True")
	for _, object := range saved {
		tenant.Restore(object, object.GetName())
	}
	ns.Restore(savedTemplate, "app")
	template.Reaches("APIPublished=True/Published")

	// In another namespace, as after the loss of the operator's key, the instance's signature does not hold.
	copied := ns.Sibling("copy")
	for _, object := range saved {
		copied.Restore(object, object.GetName())
		if object.GetKind() == "TemplateInstance" {
			copied.Instance(object.GetName()).Reaches(notInstantiable, "is not signed")
		}
	}
	for _, namespace := range []*framework.Namespace{tenant, copied} {
		restored := namespace.Typed("WebApp", "shop")
		restored.Ready()
		restored.Reaches("Synced=False/Frozen")
		namespace.ConfigMap("shop").AssertField(".data.image", "edited")
		namespace.Object("Secret", "shop").AssertField(".data.password", password)
		restored.Remove()
		namespace.Object("Secret", "shop").AssertAbsent()
	}
}

func TestTheNamesOfAKindCannotChangeAndItsCRDIsRepaired(t *testing.T) {
	ns := framework.Parallel(t)
	template := ns.PublishKind(webAppSpec, webAppBody)
	for field, value := range map[string]string{"group": "other.example.com", "kind": "Site", "plural": "sites", "version": "v2"} {
		require.ErrorContains(t, template.TryPatch("spec: {api: {"+field+": "+value+"}}"), "spec.api."+field)
	}
	crd := ns.Object("CustomResourceDefinition", framework.WebAppCRD)
	const image = ".spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.image.type"
	crd.JSONPatch("[{op: remove, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/replicas}, " +
		"{op: remove, path: /metadata/labels}, {op: add, path: /spec/names/shortNames, value: [$NS]}]")
	crd.Await(".spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.replicas.type", "integer")
	crd.AssertField(image, "string")
	crd.AssertField(".spec.names.shortNames[0]", "$NS")
	ns.ApplyWebApp("shop", "image: one, replicas: 4").Ready()
	ns.ConfigMap("shop").AssertField(".data.replicas", "4")
}
