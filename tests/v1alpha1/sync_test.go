package v1alpha1

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

const sourceMapping = "  resourceMappings: {configMaps: [{name: source, namespace: $NS-sources}]}\n"

func TestWithoutSyncNothingMovesUntilItIsSwitchedOn(t *testing.T) {
	s := parallel(t)
	sources, witness := s.sibling("sources"), s.sibling("witness")
	sources.apply(configMap("source", "first"))
	s.publish(manifests(configMap("web", "first"), configMap("old", "first"), configMap("drifting", "first")) + sourceMapping)
	app := s.instantiate("")
	app.deployed()
	witness.instantiate("sync: true").deployed()
	version := app.field(".metadata.resourceVersion")

	s.configMap("drifting").patch("data: {key: drifted}")
	sources.apply(configMap("source", "second"))
	s.publish(manifests(configMap("web", "second"), configMap("drifting", "first")) + sourceMapping)
	witness.configMap("web").await(".data.key", "second")
	witness.configMap("source").await(".data.key", "second")
	witness.configMap("old").gone()
	s.settle()
	app.is(".metadata.resourceVersion", version)
	for name, want := range map[string]string{"web": "first", "old": "first", "source": "first", "drifting": "drifted"} {
		s.configMap(name).is(".data.key", want)
	}

	app.patch("spec: {sync: true}")
	for name, want := range map[string]string{"web": "second", "old": "absent", "source": "second", "drifting": "first"} {
		s.configMap(name).await(".data.key", want)
	}
}

func TestSyncFollowsParametersRepairsDriftAndPrunesKinds(t *testing.T) {
	s := parallel(t)
	const declared = "parameters: [{name: A, value: default}]\n"
	const kept = "{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}}"
	s.publish(declared + manifests(configMap("web", "${A}"), secret("login", "x"), kept))
	app, web := s.instantiate("sync: true"), s.configMap("web")
	app.deployed()

	app.patch("spec: {parameters: [{name: A, value: given}]}")
	web.await(".data.key", "given")
	web.patch("data: {key: drifted}")
	web.await(".data.key", "given")
	web.patch("metadata: {labels: null, annotations: null, ownerReferences: null}")
	web.await(".metadata.ownerReferences[0].name", "app")
	web.delete()
	web.await(".data.key", "given")

	// A copy has every mark of its original, and is still not ours to prune.
	duplicate := s.configMap("duplicate")
	s.apply(configMap("duplicate", "mine"))
	duplicate.patch("metadata: {labels: " + web.field(".metadata.labels") + ", annotations: " + web.field(".metadata.annotations") +
		", ownerReferences: " + web.field(".metadata.ownerReferences") + "}")
	s.publish(declared + manifests(configMap("web", "${A}")))
	s.secret("login").gone()
	s.configMap("kept").await(".kind}{.metadata.ownerReferences", "ConfigMap")
	app.await(".status.trackedGVKs", `["/v1/ConfigMap"]`)
	duplicate.is(".data.key", "mine")
}

func TestNothingIsPrunedAfterAFailure(t *testing.T) {
	s := parallel(t)
	s.publish(manifests(configMap("old", "x")))
	app := s.instantiate("sync: true")
	app.deployed()
	s.publish(manifests(configMap("new", "${TENANT}")))
	app.failed("ErrorReplaceParameters", "")
	s.publish(manifests(configMap("Not_A_Name", "x")))
	app.failed("ErrorApplyingResources", "Not_A_Name")
	s.configMap("old").is(".data.key", "x")
}

const randomSecret = `resources:
  gotemplate: |
    apiVersion: v1
    kind: Secret
    metadata: {name: random}
    stringData: {key: {{ randAlphaNum 24 | quote }}}
`

func TestRandomValuesHoldStillAndDifferByNamespace(t *testing.T) {
	s := parallel(t)
	a, b := s.member("a"), s.member("b")
	s.publish(randomSecret)
	s.instantiate("sync: true").deployed()
	s.spread("sync: true").await(ready+".status", "True")
	values := map[string]*space{}
	for _, in := range []*space{s, a, b} {
		values[in.secret("random").field(".data.key")] = in
	}
	assert.Len(t, values, 3)

	s.publish(randomSecret + "  manifests: [" + configMap("added", "x") + "]")
	for value, in := range values {
		in.configMap("added").await(".data.key", "x")
		in.secret("random").is(".data.key", value)
		in.secret("random").delete()
		in.secret("random").await(".data.key", value)
	}
}

func TestAJobWithATTLIsStartedOnce(t *testing.T) {
	s := parallel(t)
	s.publish(manifests(`{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {ttlSecondsAfterFinished: 0,
    template: {spec: {restartPolicy: Never, containers: [{name: main, image: example.com/job}]}}}}`))
	app, job := s.instantiate("sync: true"), s.get("batch/v1", "Job", "once")
	app.deployed()
	receipt := app.field(".status.receipt")
	job.delete()
	s.eventually(func(c *assert.CollectT) { assert.NotEqual(c, receipt, app.read(c, ".status.receipt")) })
	job.gone()
	app.deployed()
	job.is(".kind", "absent")
}

func TestATemplateUpdateThatChangesNothingIsIgnored(t *testing.T) {
	s := parallel(t)
	s.member("a")
	s.publish(manifests(configMap("web", "x")))
	s.instantiate("sync: true").deployed()
	s.spread("sync: true").await(ready+".status", "True")

	writes := s.record(controlplane.Request.Writes)
	s.publish("parameters: [{name: UNUSED}]\n" + manifests(configMap("web", "x")))
	s.settle()
	assert.Empty(t, writes())
}
