package v1alpha1

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestAClusterInstanceRendersForEachNamespaceAndOwnsWhatItMakes(t *testing.T) {
	ns := framework.Parallel(t)
	a, b := member(ns, "a", "tier: gold"), member(ns, "b", "tier: iron")
	publish(ns, "parameters: [{name: A, value: default}]\n"+
		manifests(configMap("web", "${NAMESPACE} ${namespace.metadata.labels.tier} ${A}"), clusterRole("$NS", "x")))
	clusterApp := instantiateInCluster(ns, "sync: true, parameters: [{name: A, value: given}]")
	awaitFleet(clusterApp, 2)
	clusterApp.AssertField(".status.namespaceCount} {.status.deployedNamespaces", `2 {"$NS-a":{"status":"Deployed"},"$NS-b":{"status":"Deployed"}}`)
	a.ConfigMap("web").AssertField(".data.key", "$NS-a gold given")
	b.ConfigMap("web").AssertField(".data.key", "$NS-b iron given")
	ns.ConfigMap("web").AssertAbsent()
	assertOwnedBy(a.ConfigMap("web"), clusterApp)
	assertOwnedBy(ns.Object("ClusterRole", "$NS"), clusterApp)

	b.Self().Patch("metadata: {labels: {tier: gold}}")
	b.ConfigMap("web").Await(".data.key", "$NS-b gold given")
	clusterApp.Patch("spec: {selector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [$NS-b]}]}}")
	b.ConfigMap("web").AwaitGone()
	clusterApp.Await(ready+".observedGeneration} {.status.namespaceCount", "2 1")

	clusterApp.Delete()
	a.ConfigMap("web").AwaitGone()
	ns.Object("ClusterRole", "$NS").AwaitGone()
}

func TestWithoutSyncAClusterInstanceStillDeploysRetriesAndCleans(t *testing.T) {
	ns := framework.Parallel(t)
	const tenant = "stakater.com/tenant: blue"
	early, failing, leaving := member(ns, "early", tenant), member(ns, "failing"), member(ns, "leaving", tenant)
	publish(ns, manifests(configMap("web", "first ${TENANT}")))
	clusterApp := instantiateInCluster(ns, "")
	clusterApp.Await(".status.deployedNamespaces",
		`{"$NS-early":{"status":"Deployed"},"$NS-failing":{"status":"Failed"},"$NS-leaving":{"status":"Deployed"}}`)
	clusterApp.Await(ready+".status} {"+ready+".reason", "False ErrorReplaceParameters")
	assert.Contains(t, clusterApp.Field(ready+".message"), ns.Expand("$NS-failing: "))

	early.ConfigMap("web").Patch("data: {key: drifted}")
	publish(ns, manifests(configMap("web", "second ${TENANT}")))
	ns.Settle()
	member(ns, "late", tenant).ConfigMap("web").Await(".data.key", "second blue")
	failing.Self().Patch("metadata: {labels: {" + tenant + "}}")
	failing.ConfigMap("web").Await(".data.key", "second blue")
	leaving.Apply(configMap("bystander", "x"))
	leaving.Self().Patch("metadata: {labels: {fleet: null}}")
	leaving.ConfigMap("web").AwaitGone()
	clusterApp.Await(ready+".status} {.status.namespaceCount}{.status.deployedNamespaces.$NS-leaving", "True 3")
	leaving.ConfigMap("bystander").AssertField(".data.key", "x")
	early.ConfigMap("web").AssertField(".data.key", "drifted")

	clusterApp.Patch("spec: {sync: true}")
	early.ConfigMap("web").Await(".data.key", "second blue")
	failing.Self().Delete()
	clusterApp.Await(ready+".status} {.status.namespaceCount}{.status.deployedNamespaces.$NS-failing", "True 2")
}

func TestAClusterInstanceRemovesAClusterScopedObjectWithItsLastNamespace(t *testing.T) {
	for _, spec := range []string{"sync: true", "sync: false"} {
		t.Run(spec, func(t *testing.T) {
			ns := framework.Parallel(t)
			a := member(ns, "a")
			publish(ns, manifests(clusterRole("$NS-for-all", "x"), clusterRole("${NAMESPACE}", "x")))
			clusterApp := instantiateInCluster(ns, spec)
			awaitFleet(clusterApp, 1)
			b := member(ns, "b")
			awaitFleet(clusterApp, 2)
			uid := ns.Object("ClusterRole", "$NS-for-all").Field(".metadata.uid")

			a.Self().Patch("metadata: {labels: {fleet: null}}")
			ns.Object("ClusterRole", "$NS-a").AwaitGone()
			clusterApp.Await(".status.deployedNamespaces", `{"$NS-b":{"status":"Deployed"}}`)
			ns.Object("ClusterRole", "$NS-for-all").AssertField(".metadata.uid", uid)
			b.Self().Delete()
			ns.Object("ClusterRole", "$NS-b").AwaitGone()
			ns.Object("ClusterRole", "$NS-for-all").AwaitGone()
		})
	}
	t.Parallel()
}

func TestASharedObjectOutlivesTheMembershipOfItsOwnNamespace(t *testing.T) {
	ns := framework.Parallel(t)
	host := member(ns, "host")
	publish(ns, manifests(`{apiVersion: v1, kind: ConfigMap, metadata: {name: for-all, namespace: $NS-host}}`))
	clusterApp, shared := instantiateInCluster(ns, ""), host.ConfigMap("for-all")
	awaitFleet(clusterApp, 1)
	guest := member(ns, "guest")
	awaitFleet(clusterApp, 2)

	host.Self().Patch("metadata: {labels: {fleet: null}}")
	clusterApp.Await(".status.deployedNamespaces", `{"$NS-guest":{"status":"Deployed"}}`)
	shared.AssertField(".kind", "ConfigMap")
	guest.Self().Patch("metadata: {labels: {fleet: null}}")
	shared.AwaitGone()
}

func TestAClusterInstancePrunesWhatLeavesTheRender(t *testing.T) {
	ns := framework.Parallel(t)
	a := member(ns, "a")
	member(ns, "b")
	const elsewhere = `{apiVersion: v1, kind: ConfigMap, metadata: {name: "for-${NAMESPACE}", namespace: $NS}}`
	publish(ns, manifests(configMap("web", "x"), secret("old", "x"), clusterRole("$NS", "x"), elsewhere))
	clusterApp := instantiateInCluster(ns, "sync: true")
	awaitFleet(clusterApp, 2)
	assertOwnedBy(ns.ConfigMap("for-$NS-a"), clusterApp)

	publish(ns, manifests(configMap("web", "x")))
	a.Object("Secret", "old").AwaitGone()
	ns.Object("ClusterRole", "$NS").AwaitGone()
	ns.ConfigMap("for-$NS-a").AwaitGone()
	clusterApp.Await(".status.trackedGVKs}{.status.sharedObjects", `["/v1/ConfigMap"]`)
}

func TestAClusterInstanceReportsAFailedMappingByNamespace(t *testing.T) {
	ns := framework.Parallel(t)
	a, b := member(ns, "a"), member(ns, "b")
	ns.Sibling("sources").Apply(configMap("source", "x"))
	b.Apply(configMap("source", "foreign"))
	publish(ns, "resources:\n"+sourceMapping)
	clusterApp := instantiateInCluster(ns, "")
	clusterApp.Await(".status.mappedConfigmaps.$NS-a.$NS-sources/source.status} {.status.mappedConfigmaps.$NS-b.$NS-sources/source.status", "Deployed Failed")
	clusterApp.Await(ready+".reason", "ErrorMappingResources")
	a.ConfigMap("source").AssertField(".data.key", "x")

	b.Self().Patch("metadata: {labels: {fleet: null}}")
	clusterApp.Await(ready+".status}{.status.mappedConfigmaps.$NS-b", "True")
	b.ConfigMap("source").AssertField(".data.key", "foreign")
}

func TestAnInvalidSelectorRemovesNothing(t *testing.T) {
	ns := framework.Parallel(t)
	a := member(ns, "a")
	publish(ns, manifests(configMap("web", "x")))
	clusterApp := instantiateInCluster(ns, "sync: true")
	awaitFleet(clusterApp, 1)
	ns.AwaitMetricGrowth(map[string]float64{`$M_failures_total{controller="v1alpha1-clustertemplateinstance",reason="InvalidSelector"}`: 1}, func() {
		clusterApp.Patch("spec: {selector: {matchExpressions: [{key: fleet, operator: Near}]}}")
	})
	clusterApp.Await(ready+".reason", "InvalidSelector")
	ns.Settle()
	a.ConfigMap("web").AssertField(".data.key", "x")
}

const ignoreUpdates = "metadata: {labels: {multi-tenant-operator/ignore-resource-updates: ''}}\ndata: {key: mine}"

func TestTheIgnoreLabelStopsDriftRepairForItsObject(t *testing.T) {
	ns := framework.Parallel(t)
	a := member(ns, "a")
	publish(ns, manifests(configMap("ignored", "first"), configMap("repaired", "first")))
	awaitFleet(instantiateInCluster(ns, "sync: true"), 1)
	ignored, repaired := a.ConfigMap("ignored"), a.ConfigMap("repaired")

	ignored.Patch(ignoreUpdates)
	for range 2 {
		repaired.Patch("data: {key: drifted}")
		repaired.Await(".data.key", "first")
	}
	ignored.AssertField(".data.key", "mine")

	publish(ns, manifests(configMap("ignored", "second"), configMap("repaired", "first")))
	ignored.Await(".data.key", "second")
	ignored.Patch("data: {key: mine}")
	ignored.Patch("metadata: {labels: {multi-tenant-operator/ignore-resource-updates: null}}")
	ignored.Await(".data.key", "second")
}
