package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRevertRepairsEdits(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, configMaps("web, labels: {tier: front}")+deployment("name: web", "web", 2, oneContainer))
	config, workload := ns.configMap("web"), ns.object("Deployment", "web")

	config.patch("data: {key: edited}")
	config.await(".data.key", "rendered")

	config.patch("data: null")
	config.await(".data.key", "rendered")

	config.patch("metadata: {labels: {tier: back}}")
	config.await(".metadata.labels.tier", "front")

	ns.apply(configMap("web", "forced"))
	config.await(".data.key", "rendered")

	ns.kubectl("scale", "deployment/web", "--replicas=5")
	workload.await(".spec.replicas", "2")

	workload.jsonPatch("[{op: replace, path: /spec/template/spec/containers/0/image, value: edited}]")
	workload.await(".spec.template.spec.containers[0].image", "web:1")
	app.ready()
}

func TestRevertRecreatesADeletedObject(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, configMaps("web"))
	web := ns.configMap("web")

	for range 2 {
		old := web.uid()
		web.delete()
		web.awaitReplaced(old)
	}
	assert.Equal(t, "rendered", web.field(".data.key"))
	app.ready()
}

func TestRevertRestoresOurMarks(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]string{
		"nothing ignored":  revert,
		"metadata ignored": "sync: {mode: revert, ignoreFields: [metadata.labels, metadata.annotations, metadata.finalizers]}",
	} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			app := ns.deploy(spec, configMaps("web"))
			web := ns.configMap("web")
			first := web.get()

			web.patch(dropOurLabels)
			web.await(nameLabel, "app")
			web.patch("metadata: {annotations: null}")
			web.await(annotation("instance-ref"), app.ref())
			web.patch("metadata: {finalizers: null}")
			web.await(".metadata.finalizers[*]", objectFinalizer)

			repaired := web.get()
			assert.Equal(t, first.GetUID(), repaired.GetUID())
			assert.Equal(t, first.GetLabels(), repaired.GetLabels())
			assert.Equal(t, first.GetAnnotations(), repaired.GetAnnotations())
		})
	}
}

func TestFieldsThatOthersAddStay(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, manifest("ConfigMap", "name: web", "data: {key: rendered, dropped: x}"))
	web := ns.configMap("web")

	web.patch("{metadata: {labels: {theirs: label}}, data: {key: edited, theirs: value}}")
	web.await(".data.key", "rendered")
	ns.publish(revert, configMap("web", "second"))
	app.ready()

	assert.JSONEq(t, `{"key": "second", "theirs": "value"}`, web.field(".data"))
	assert.Equal(t, "label", web.field(".metadata.labels.theirs"))
}

func TestDriftWhileTheManagerWasDownIsRepaired(t *testing.T) {
	ns := serial(t)
	ns.deploy(revert, configMaps("edited", "deleted"))
	old := ns.configMap("deleted").uid()
	held := newNamespace(t)
	app := held.deploy(revert, configMaps("bad", "changed", "same"))
	held.publish(revert, rejectedConfigMap("bad")+configMap("changed", "second")+configMaps("same"))
	app.reaches("Applied=False/ApplyFailed", "1 other change")

	ns.crashManager()
	ns.configMap("edited").patch("data: {key: edited}")
	ns.configMap("deleted").delete()
	ns.startManager()

	ns.configMap("edited").await(".data.key", "rendered")
	ns.configMap("deleted").awaitReplaced(old)

	// The new manager, too, tells a change that a bad edit holds back from an object that only needs repairs.
	held.settle()
	held.configMap("same").patch("data: {key: edited}")
	held.configMap("same").await(".data.key", "rendered")
	app.reaches("Applied=False/ApplyFailed", "1 other change")
}
