package v1alpha1

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFleetRendersForEachNamespaceAndOwnsWhatItMakes(t *testing.T) {
	s := parallel(t)
	a, b := s.member("a", "tier: gold"), s.member("b", "tier: iron")
	s.publish("parameters: [{name: A, value: default}]\n" +
		manifests(configMap("web", "${NAMESPACE} ${namespace.metadata.labels.tier} ${A}"), clusterRole("$NS", "x")))
	fleet := s.spread("sync: true, parameters: [{name: A, value: given}]")
	fleet.await(ready+".status", "True")
	fleet.is(".status.namespaceCount} {.status.deployedNamespaces", `2 {"$NS-a":{"status":"Deployed"},"$NS-b":{"status":"Deployed"}}`)
	a.configMap("web").is(".data.key", "$NS-a gold given")
	b.configMap("web").is(".data.key", "$NS-b iron given")
	s.configMap("web").is(".kind", "absent")
	a.configMap("web").isOwnedBy(fleet)
	s.clusterRole("$NS").isOwnedBy(fleet)

	b.namespace().patch("metadata: {labels: {tier: gold}}")
	b.configMap("web").await(".data.key", "$NS-b gold given")
	fleet.patch("spec: {selector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [$NS-b]}]}}")
	b.configMap("web").gone()
	fleet.await(ready+".observedGeneration} {.status.namespaceCount", "2 1")

	fleet.delete()
	a.configMap("web").gone()
	s.clusterRole("$NS").gone()
}

func TestWithoutSyncAFleetStillDeploysRetriesAndCleans(t *testing.T) {
	s := parallel(t)
	const tenant = "stakater.com/tenant: blue"
	early, failing, leaving := s.member("early", tenant), s.member("failing"), s.member("leaving", tenant)
	s.publish(manifests(configMap("web", "first ${TENANT}")))
	fleet := s.spread("")
	fleet.await(".status.deployedNamespaces",
		`{"$NS-early":{"status":"Deployed"},"$NS-failing":{"status":"Failed"},"$NS-leaving":{"status":"Deployed"}}`)
	fleet.is(ready+".status} {"+ready+".reason", "False ErrorReplaceParameters")
	assert.Contains(t, fleet.field(ready+".message"), s.expand("$NS-failing: "))

	early.configMap("web").patch("data: {key: drifted}")
	s.publish(manifests(configMap("web", "second ${TENANT}")))
	s.settle()
	s.member("late", tenant).configMap("web").await(".data.key", "second blue")
	failing.namespace().patch("metadata: {labels: {" + tenant + "}}")
	failing.configMap("web").await(".data.key", "second blue")
	leaving.apply(configMap("bystander", "x"))
	leaving.namespace().patch("metadata: {labels: {fleet: null}}")
	leaving.configMap("web").gone()
	fleet.await(ready+".status} {.status.namespaceCount}{.status.deployedNamespaces.$NS-leaving", "True 3")
	leaving.configMap("bystander").is(".data.key", "x")
	early.configMap("web").is(".data.key", "drifted")

	fleet.patch("spec: {sync: true}")
	early.configMap("web").await(".data.key", "second blue")
	failing.namespace().delete()
	fleet.await(ready+".status} {.status.namespaceCount}{.status.deployedNamespaces.$NS-failing", "True 2")
}

func TestAFleetRemovesAClusterScopedObjectWithItsLastNamespace(t *testing.T) {
	for _, spec := range []string{"sync: true", "sync: false"} {
		t.Run(spec, func(t *testing.T) {
			s := parallel(t)
			a := s.member("a")
			s.publish(manifests(clusterRole("$NS-for-all", "x"), clusterRole("${NAMESPACE}", "x")))
			fleet := s.spread(spec)
			fleet.await(ready+".status", "True")
			b := s.member("b")
			fleet.await(ready+".status} {.status.namespaceCount", "True 2")
			uid := s.clusterRole("$NS-for-all").field(".metadata.uid")

			a.namespace().patch("metadata: {labels: {fleet: null}}")
			s.clusterRole("$NS-a").gone()
			fleet.await(".status.deployedNamespaces", `{"$NS-b":{"status":"Deployed"}}`)
			s.clusterRole("$NS-for-all").is(".metadata.uid", uid)
			b.namespace().delete()
			s.clusterRole("$NS-b").gone()
			s.clusterRole("$NS-for-all").gone()
		})
	}
	t.Parallel()
}

func TestASharedObjectOutlivesTheMembershipOfItsOwnNamespace(t *testing.T) {
	s := parallel(t)
	host := s.member("host")
	s.publish(manifests(`{apiVersion: v1, kind: ConfigMap, metadata: {name: for-all, namespace: $NS-host}}`))
	fleet, shared := s.spread(""), host.configMap("for-all")
	fleet.await(ready+".status", "True")
	guest := s.member("guest")
	fleet.await(ready+".status} {.status.namespaceCount", "True 2")

	host.namespace().patch("metadata: {labels: {fleet: null}}")
	fleet.await(".status.deployedNamespaces", `{"$NS-guest":{"status":"Deployed"}}`)
	shared.is(".kind", "ConfigMap")
	guest.namespace().patch("metadata: {labels: {fleet: null}}")
	shared.gone()
}

func TestAFleetPrunesWhatLeavesTheRender(t *testing.T) {
	s := parallel(t)
	a := s.member("a")
	s.member("b")
	const elsewhere = `{apiVersion: v1, kind: ConfigMap, metadata: {name: "for-${NAMESPACE}", namespace: $NS}}`
	s.publish(manifests(configMap("web", "x"), secret("old", "x"), clusterRole("$NS", "x"), elsewhere))
	fleet := s.spread("sync: true")
	fleet.await(ready+".status", "True")
	s.configMap("for-$NS-a").isOwnedBy(fleet)

	s.publish(manifests(configMap("web", "x")))
	a.secret("old").gone()
	s.clusterRole("$NS").gone()
	s.configMap("for-$NS-a").gone()
	fleet.await(".status.trackedGVKs}{.status.sharedObjects", `["/v1/ConfigMap"]`)
}

func TestAFleetReportsAFailedMappingByNamespace(t *testing.T) {
	s := parallel(t)
	a, b := s.member("a"), s.member("b")
	s.sibling("sources").apply(configMap("source", "x"))
	b.apply(configMap("source", "foreign"))
	s.publish("resources:\n" + sourceMapping)
	fleet := s.spread("")
	fleet.await(".status.mappedConfigmaps.$NS-a.$NS-sources/source.status} {.status.mappedConfigmaps.$NS-b.$NS-sources/source.status", "Deployed Failed")
	fleet.is(ready+".reason", "ErrorMappingResources")
	a.configMap("source").is(".data.key", "x")

	b.namespace().patch("metadata: {labels: {fleet: null}}")
	fleet.await(ready+".status}{.status.mappedConfigmaps.$NS-b", "True")
	b.configMap("source").is(".data.key", "foreign")
}

func TestAnInvalidSelectorRemovesNothing(t *testing.T) {
	s := parallel(t)
	a := s.member("a")
	s.publish(manifests(configMap("web", "x")))
	fleet := s.spread("sync: true")
	fleet.await(ready+".status", "True")
	fleet.patch("spec: {selector: {matchExpressions: [{key: fleet, operator: Near}]}}")
	fleet.await(ready+".reason", "InvalidSelector")
	s.settle()
	a.configMap("web").is(".data.key", "x")
}

const ignoreUpdates = "metadata: {labels: {multi-tenant-operator/ignore-resource-updates: ''}}\ndata: {key: mine}"

func TestTheIgnoreLabelStopsDriftRepairForItsObject(t *testing.T) {
	s := parallel(t)
	a := s.member("a")
	s.publish(manifests(configMap("ignored", "first"), configMap("repaired", "first")))
	s.spread("sync: true").await(ready+".status", "True")
	ignored, repaired := a.configMap("ignored"), a.configMap("repaired")

	ignored.patch(ignoreUpdates)
	for range 2 {
		repaired.patch("data: {key: drifted}")
		repaired.await(".data.key", "first")
	}
	ignored.is(".data.key", "mine")

	s.publish(manifests(configMap("ignored", "second"), configMap("repaired", "first")))
	ignored.await(".data.key", "second")
	ignored.patch("data: {key: mine}")
	ignored.patch("metadata: {labels: {multi-tenant-operator/ignore-resource-updates: null}}")
	ignored.await(".data.key", "second")
}
