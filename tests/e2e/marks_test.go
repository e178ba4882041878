package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestRenderedObjectCarriesOurMarks(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy("", framework.ConfigMaps("web, labels: {own: label}", "other"))
	live := ns.ConfigMap("web").Get()

	labels := live.GetLabels()
	assert.NotEmpty(t, labels[framework.Prefix+"instance"])
	assert.Equal(t, "app", labels[framework.Prefix+"instance-name"])
	assert.Equal(t, ns.Name, labels[framework.Prefix+"instance-namespace"])
	assert.EqualValues(t, app.UID(), labels[framework.Prefix+"instance-uid"])
	assert.Equal(t, "label", labels["own"])
	assert.Equal(t, app.Ref(), live.GetAnnotations()[framework.Prefix+"instance-ref"])
	assert.Equal(t, []string{framework.ObjectFinalizer}, live.GetFinalizers())

	stamp := live.GetAnnotations()[framework.Prefix+"object"]
	for _, part := range []string{"ConfigMap", ns.Name, "web"} {
		assert.Contains(t, stamp, part)
	}
	require.Len(t, live.GetManagedFields(), 1)
	assert.Equal(t, "template-operator", live.GetManagedFields()[0].Manager)
	assert.EqualValues(t, "Apply", live.GetManagedFields()[0].Operation)
}

func TestLongInstanceNamesStayApart(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert, framework.ConfigMaps("'{{ trunc -3 .instance.name }}'"))
	long := strings.Repeat("long-", 40)
	one, two := ns.Instantiate(long+"one", ""), ns.Instantiate(long+"two", "")
	one.Ready()
	two.Ready()
	assert.NotEqual(t, ns.ConfigMap("one").Field(framework.NameLabel), ns.ConfigMap("two").Field(framework.NameLabel))
	assert.Equal(t, one.Ref(), ns.ConfigMap("one").Field(framework.Annotation("instance-ref")))

	ns.ConfigMap("one").Patch("data: {key: drifted}")
	ns.ConfigMap("one").Await(".data.key", "rendered")

	one.Remove()
	ns.ConfigMap("one").AssertAbsent()
	ns.ConfigMap("two").AssertAlive()
}

func TestIdentityLeavesOutTheVersion(t *testing.T) {
	ns := framework.Parallel(t)
	v2 := framework.Manifest("HorizontalPodAutoscaler", "name: web", "spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")
	app := ns.Deploy(framework.Revert, strings.Replace(v2, "autoscaling/v2", "autoscaling/v1", 1))
	autoscaler := ns.Object("HorizontalPodAutoscaler", "web")
	first := autoscaler.UID()

	ns.Publish(framework.Revert, v2)
	status := app.Ready()
	ns.Settle()
	require.Len(t, status.RenderedResources, 1)
	assert.Equal(t, "autoscaling/v2", status.RenderedResources[0].APIVersion)
	autoscaler.AssertAlive()
	assert.Equal(t, first, autoscaler.UID())
}

func TestIdentityOfAClusterScopedObjectHasNoNamespace(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant("rbac.authorization.k8s.io", "clusterroles")
	app := ns.Deploy(framework.Revert, framework.Manifest("ClusterRole", "name: $NS, namespace: meaningless", ""))
	role := ns.Object("ClusterRole", "$NS")
	first := role.UID()

	ns.Publish(framework.Revert, framework.Manifest("ClusterRole", "name: $NS", ""))
	status := app.Ready()
	require.Len(t, status.RenderedResources, 1)
	assert.Empty(t, status.RenderedResources[0].Namespace)
	assert.Equal(t, first, role.UID())

	app.Remove()
	role.AssertAbsent()
}
