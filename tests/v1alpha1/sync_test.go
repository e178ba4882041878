package v1alpha1

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

const sourceMapping = "  resourceMappings: {configMaps: [{name: source, namespace: $NS-sources}]}\n"

func TestWithoutSyncNothingMovesUntilItIsSwitchedOn(t *testing.T) {
	ns := framework.Parallel(t)
	sources, witness := ns.Sibling("sources"), ns.Sibling("witness")
	sources.Apply(configMap("source", "first"))
	publish(ns, manifests(configMap("web", "first"), configMap("old", "first"), configMap("drifting", "first"))+sourceMapping)
	app := instantiate(ns, "")
	awaitDeployed(app)
	awaitDeployed(instantiate(witness, "sync: true"))
	version := app.Field(".metadata.resourceVersion")

	ns.ConfigMap("drifting").Patch("data: {key: drifted}")
	sources.Apply(configMap("source", "second"))
	publish(ns, manifests(configMap("web", "second"), configMap("drifting", "first"))+sourceMapping)
	witness.ConfigMap("web").Await(".data.key", "second")
	witness.ConfigMap("source").Await(".data.key", "second")
	witness.ConfigMap("old").AwaitGone()
	ns.Settle()
	app.AssertField(".metadata.resourceVersion", version)
	for name, want := range map[string]string{"web": "first", "old": "first", "source": "first", "drifting": "drifted"} {
		ns.ConfigMap(name).AssertField(".data.key", want)
	}

	app.Patch("spec: {sync: true}")
	ns.ConfigMap("old").AwaitGone()
	for name, want := range map[string]string{"web": "second", "source": "second", "drifting": "first"} {
		ns.ConfigMap(name).Await(".data.key", want)
	}
}

func TestSyncFollowsParametersRepairsDriftAndPrunesKinds(t *testing.T) {
	ns := framework.Parallel(t)
	const declared = "parameters: [{name: A, value: default}]\n"
	const kept = "{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}}"
	publish(ns, declared+manifests(configMap("web", "${A}"), secret("login", "x"), kept))
	app, web := instantiate(ns, "sync: true"), ns.ConfigMap("web")
	awaitDeployed(app)

	app.Patch("spec: {parameters: [{name: A, value: given}]}")
	web.Await(".data.key", "given")
	web.Patch("data: {key: drifted}")
	web.Await(".data.key", "given")
	web.Patch("metadata: {labels: null, annotations: null, ownerReferences: null}")
	web.Await(".metadata.ownerReferences[0].name", "app")
	web.Delete()
	web.Await(".data.key", "given")

	// A copy has every mark of its original, and is still not ours to prune.
	duplicate := ns.ConfigMap("duplicate")
	ns.Apply(configMap("duplicate", "mine"))
	duplicate.Patch("metadata: {labels: " + web.Field(".metadata.labels") + ", annotations: " + web.Field(".metadata.annotations") +
		", ownerReferences: " + web.Field(".metadata.ownerReferences") + "}")
	publish(ns, declared+manifests(configMap("web", "${A}")))
	ns.Object("Secret", "login").AwaitGone()
	ns.ConfigMap("kept").Await(".kind}{.metadata.ownerReferences", "ConfigMap")
	app.Await(".status.trackedGVKs", `["/v1/ConfigMap"]`)
	duplicate.AssertField(".data.key", "mine")
}

func TestNothingIsPrunedAfterAFailure(t *testing.T) {
	ns := framework.Parallel(t)
	publish(ns, manifests(configMap("old", "x")))
	app := instantiate(ns, "sync: true")
	awaitDeployed(app)
	publish(ns, manifests(configMap("new", "${TENANT}")))
	awaitFailure(app, "ErrorReplaceParameters", "")
	publish(ns, manifests(configMap("Not_A_Name", "x")))
	awaitFailure(app, "ErrorApplyingResources", "Not_A_Name")
	ns.ConfigMap("old").AssertField(".data.key", "x")
}

const randomSecret = `resources:
  gotemplate: |
    apiVersion: v1
    kind: Secret
    metadata: {name: random}
    stringData: {key: {{ randAlphaNum 24 | quote }}}
`

func TestRandomValuesAreStableAndDifferByNamespace(t *testing.T) {
	ns := framework.Parallel(t)
	a, b := member(ns, "a"), member(ns, "b")
	publish(ns, randomSecret)
	awaitDeployed(instantiate(ns, "sync: true"))
	awaitFleet(instantiateInCluster(ns, "sync: true"), 2)
	values := map[string]*framework.Namespace{}
	for _, in := range []*framework.Namespace{ns, a, b} {
		values[in.Object("Secret", "random").Field(".data.key")] = in
	}
	assert.Len(t, values, 3)

	publish(ns, randomSecret+"  manifests: ["+configMap("added", "x")+"]")
	for value, in := range values {
		in.ConfigMap("added").Await(".data.key", "x")
		in.Object("Secret", "random").AssertField(".data.key", value)
		in.Object("Secret", "random").Delete()
		in.Object("Secret", "random").Await(".data.key", value)
	}
}

func TestAJobWithATTLIsStartedOnce(t *testing.T) {
	ns := framework.Parallel(t)
	publish(ns, manifests(`{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {ttlSecondsAfterFinished: 0,
    template: {spec: {restartPolicy: Never, containers: [{name: main, image: example.com/job}]}}}}`))
	app, job := instantiate(ns, "sync: true"), ns.ObjectOf("batch/v1", "Job", "once")
	awaitDeployed(app)
	receipt := app.Field(".status.receipt")
	job.Delete()
	app.AwaitChange(".status.receipt", receipt)
	job.AwaitGone()
	awaitDeployed(app)
	ns.Settle()
	job.AssertAbsent()
}

func TestATemplateUpdateThatChangesNothingIsIgnored(t *testing.T) {
	ns := framework.Parallel(t)
	member(ns, "a")
	publish(ns, manifests(configMap("web", "x")))
	awaitDeployed(instantiate(ns, "sync: true"))
	awaitFleet(instantiateInCluster(ns, "sync: true"), 1)

	writes := recordRequests(ns, controlplane.Request.Writes)
	publish(ns, "parameters: [{name: UNUSED}]\n"+manifests(configMap("web", "x")))
	ns.Settle()
	assert.Empty(t, writes())
}
