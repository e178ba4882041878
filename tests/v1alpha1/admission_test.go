package v1alpha1

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestAnInstanceOfAMissingTemplateIsRefused(t *testing.T) {
	ns := framework.Parallel(t)
	awaitWebhooks(ns, true)
	refusal := ns.Expand(`Template "$NS" does not exist`)
	assert.ErrorContains(t, ns.TryApply(header("TemplateInstance", "app")+"spec: {template: $NS}"), refusal)
	assert.ErrorContains(t, ns.TryApply(header("ClusterTemplateInstance", "$NS")+"spec: {template: $NS, selector: {}}"), refusal)
	publish(ns, "")
	assert.ErrorContains(t, instantiateInCluster(ns, "").TryPatch("spec: {template: absent}"), `Template "absent" does not exist`)
}

func TestATemplateInUseCannotBeDeleted(t *testing.T) {
	ns := framework.Parallel(t)
	awaitWebhooks(ns, true)
	publish(ns, "")
	template(ns).Patch("metadata: {labels: {of: $NS}}")
	app, clusterApp := instantiate(ns, ""), instantiateInCluster(ns, "")
	refusal := ns.Expand(`Template "$NS" is still used by 2 instances: ClusterTemplateInstance $NS, TemplateInstance $NS/app`)
	assert.ErrorContains(t, framework.Cluster.Client.Delete(t.Context(), template(ns).Stub()), refusal)
	assert.ErrorContains(t, framework.Cluster.Client.DeleteAllOf(t.Context(), template(ns).Stub(), client.MatchingLabels{"of": ns.Name}), refusal)
	app.Delete()
	assert.ErrorContains(t, framework.Cluster.Client.Delete(t.Context(), template(ns).Stub()), "1 instance:")
	clusterApp.Delete()
	template(ns).Delete()
}

func TestANamespaceEditorGetsOnlyTheNamespacedKind(t *testing.T) {
	ns := framework.Parallel(t)
	publish(ns, manifests(configMap("web", "x")))
	// Even bound across the cluster, the role gives nothing of the other two kinds.
	ns.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: $NS},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}, subjects: [{kind: User, name: $NS}]}`)
	try := ns.Actor("$NS").Apply

	framework.Eventually(t, func() error { return try(header("TemplateInstance", "app") + "spec: {template: $NS}") })
	awaitDeployed(instance(ns, "app"))
	assert.ErrorContains(t, try(header("Template", "$NS")), "forbidden")
	assert.ErrorContains(t, try(header("ClusterTemplateInstance", "$NS")+"spec: {template: $NS, selector: {}}"), "forbidden")
}
