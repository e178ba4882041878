package inventory

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

const v1alpha1 = "templates.stakater.com/v1alpha1"

// These owners are one ClusterTemplateInstance, in two of its namespaces and as a whole.
var (
	references = References{
		Namespaced: controllerReference(v1alpha1, "ClusterTemplateInstance", "app", "app-uid"),
		Cluster:    controllerReference("v1", "Namespace", "shop", "shop-uid"),
	}
	inShop          = Owner{Namespace: "shop", Name: "app", UID: "app-uid", References: &references}
	inStaging       = Owner{Namespace: "staging", Name: "app", UID: "app-uid", References: &references}
	inAllNamespaces = Owner{Name: "app", UID: "app-uid", References: &references}
)

func clusterRole(edits ...edit) *object.Live {
	return object.Snapshot(newObject("rbac.authorization.k8s.io/v1", "ClusterRole", "", "reader", edits...))
}

// Clusters hold these marks, so they are spelled out.
func TestMarkWithReferences(t *testing.T) {
	other := metav1.OwnerReference{APIVersion: "v1", Kind: "Secret", Name: "db", UID: "db-uid"}
	live := configMap(ownedBy(other), neighbour.Mark, without("finalizers"), inShop.Mark, inShop.Mark)
	assert.Equal(t, map[string]string{
		"templates.stakater.com/instance-uid": "app-uid", "templates.stakater.com/target-namespace": "shop",
	}, live.Labels.Map())
	assert.Equal(t, map[string]string{
		"templates.stakater.com/instance": "ClusterTemplateInstance/app", "templates.stakater.com/object": "/ConfigMap/shop/settings",
	}, live.Annotations.Map())
	assert.Empty(t, live.Finalizers)
	assert.Equal(t, []metav1.OwnerReference{other, references.Namespaced}, live.Decode().GetOwnerReferences())
	assert.Equal(t, references.Cluster.UID, clusterRole(inShop.Mark).Controller)
}

func TestOwnsWithReferences(t *testing.T) {
	for _, c := range []struct {
		reason string
		owner  Owner
		live   *object.Live
		want   bool
	}{
		{"it has the reference and the marks", inShop, configMap(inShop.Mark), true},
		{"Stakater's operator sets only the reference", inShop, configMap(ownedBy(references.Namespaced)), true},
		{"the marks alone prove nothing", inShop, configMap(inShop.Mark, without("ownerReferences")), false},
		{"another controller has it", inShop, configMap(inShop.Mark, ownedBy(deployment)), false},
		{"a copy's stamp names the original", inShop, configMap(inShop.Mark, copied), false},
		{"a cluster-scoped object has a reference of its own", inShop, clusterRole(inShop.Mark), true},
		{"the other reference does not count for it", inShop, clusterRole(ownedBy(references.Namespaced)), false},
		{"a shared object is managed from one namespace", inStaging, clusterRole(inShop.Mark), false},
		{"the whole instance owns the objects of every namespace", inAllNamespaces, configMap(inShop.Mark), true},
		{"an instance of the other API group does not own it", app, configMap(inShop.Mark), false},
	} {
		assert.Equal(t, c.want, inventoryOf(c.owner, Stored{}).Owns(c.live), c.reason)
	}
}

func TestClaimWithReferences(t *testing.T) {
	const notOwned = "this instance does not own it"
	earlier := controllerReference(v1alpha1, "ClusterTemplateInstance", "app", "earlier-uid")
	for _, c := range []struct {
		reason   string
		live     *object.Live
		conflict string
	}{
		{"it is the owner's", configMap(inShop.Mark), ""},
		{"two namespaces may render the same object", clusterRole(inStaging.Mark), ""},
		{"it has only lost its reference", configMap(inShop.Mark, without("ownerReferences")), ""},
		{"a copy of the marks gives no claim", configMap(inShop.Mark, without("ownerReferences"), copied), notOwned},
		{"another namespace has orphaned it", clusterRole(inStaging.Mark, without("ownerReferences")), notOwned},
		{"nothing is ever adopted", configMap(), notOwned},
		{"the garbage collector is about to delete it", configMap(ownedBy(earlier)), "an earlier ClusterTemplateInstance of the same name"},
		{"another controller has it", configMap(ownedBy(deployment)), "it belongs to Deployment web"},
		{"the other API group has it", configMap(app.Mark), "TemplateInstance shop/app of templates.v2.stakater.com"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			adopted, err := inventoryOf(inShop, Stored{}).Claim(c.live, true)
			assert.False(t, adopted)
			assertConflict(t, c.conflict, err)
		})
	}
}
