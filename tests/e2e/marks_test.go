package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRenderedObjectCarriesOurMarks(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy("", configMaps("web, labels: {own: label}", "other"))
	live := ns.configMap("web").get()

	labels := live.GetLabels()
	assert.NotEmpty(t, labels[prefix+"instance"])
	assert.Equal(t, "app", labels[prefix+"instance-name"])
	assert.Equal(t, ns.name, labels[prefix+"instance-namespace"])
	assert.EqualValues(t, app.uid(), labels[prefix+"instance-uid"])
	assert.Equal(t, "label", labels["own"])
	assert.Equal(t, app.ref(), live.GetAnnotations()[prefix+"instance-ref"])
	assert.Equal(t, []string{objectFinalizer}, live.GetFinalizers())

	stamp := live.GetAnnotations()[prefix+"object"]
	for _, part := range []string{"ConfigMap", ns.name, "web"} {
		assert.Contains(t, stamp, part)
	}
	require.Len(t, live.GetManagedFields(), 1)
	assert.Equal(t, "template-operator", live.GetManagedFields()[0].Manager)
	assert.EqualValues(t, "Apply", live.GetManagedFields()[0].Operation)
}

func TestLongInstanceNamesStayApart(t *testing.T) {
	ns := parallel(t)
	ns.publish(revert, configMaps("'{{ trunc -3 .instance.name }}'"))
	long := strings.Repeat("long-", 40)
	one, two := ns.instantiate(long+"one", ""), ns.instantiate(long+"two", "")
	one.ready()
	two.ready()
	assert.NotEqual(t, ns.configMap("one").field(nameLabel), ns.configMap("two").field(nameLabel))
	assert.Equal(t, one.ref(), ns.configMap("one").field(annotation("instance-ref")))

	ns.configMap("one").patch("data: {key: drifted}")
	ns.configMap("one").await(".data.key", "rendered")

	one.remove()
	ns.configMap("one").assertAbsent()
	ns.configMap("two").assertAlive()
}

func TestIdentityLeavesOutTheVersion(t *testing.T) {
	ns := parallel(t)
	v2 := manifest("HorizontalPodAutoscaler", "name: web", "spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")
	app := ns.deploy(revert, strings.Replace(v2, "autoscaling/v2", "autoscaling/v1", 1))
	autoscaler := ns.object("HorizontalPodAutoscaler", "web")
	first := autoscaler.uid()

	ns.publish(revert, v2)
	status := app.ready()
	ns.settle()
	require.Len(t, status.RenderedResources, 1)
	assert.Equal(t, "autoscaling/v2", status.RenderedResources[0].APIVersion)
	autoscaler.assertAlive()
	assert.Equal(t, first, autoscaler.uid())
}

func TestIdentityOfAClusterScopedObjectHasNoNamespace(t *testing.T) {
	ns := parallel(t)
	ns.grant("rbac.authorization.k8s.io", "clusterroles")
	app := ns.deploy(revert, manifest("ClusterRole", "name: $NS, namespace: meaningless", ""))
	role := ns.object("ClusterRole", "$NS")
	first := role.uid()

	ns.publish(revert, manifest("ClusterRole", "name: $NS", ""))
	status := app.ready()
	require.Len(t, status.RenderedResources, 1)
	assert.Empty(t, status.RenderedResources[0].Namespace)
	assert.Equal(t, first, role.uid())

	app.remove()
	role.assertAbsent()
}
