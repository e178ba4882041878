package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestRevertRepairsEdits(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("web, labels: {tier: front}")+framework.Deployment("name: web", "web", 2, framework.OneContainer))
	config, workload := ns.ConfigMap("web"), ns.Object("Deployment", "web")

	config.Patch("data: {key: edited}")
	config.Await(".data.key", "rendered")

	config.Patch("data: null")
	config.Await(".data.key", "rendered")

	config.Patch("metadata: {labels: {tier: back}}")
	config.Await(".metadata.labels.tier", "front")

	ns.Apply(framework.ConfigMap("web", "forced"))
	config.Await(".data.key", "rendered")

	ns.Kubectl("scale", "deployment/web", "--replicas=5")
	workload.Await(".spec.replicas", "2")

	workload.JSONPatch("[{op: replace, path: /spec/template/spec/containers/0/image, value: edited}]")
	workload.Await(".spec.template.spec.containers[0].image", "web:1")
	app.Ready()
}

func TestRevertRecreatesADeletedObject(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("web"))
	web := ns.ConfigMap("web")

	for range 2 {
		old := web.UID()
		web.Delete()
		web.AwaitReplaced(old)
	}
	assert.Equal(t, "rendered", web.Field(".data.key"))
	app.Ready()
}

func TestRevertRestoresOurMarks(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]string{
		"nothing ignored":  framework.Revert,
		"metadata ignored": "sync: {mode: revert, ignoreFields: [metadata.labels, metadata.annotations, metadata.finalizers]}",
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			app := ns.Deploy(spec, framework.ConfigMaps("web"))
			web := ns.ConfigMap("web")
			first := web.Get()

			web.Patch(dropOurLabels)
			web.Await(framework.NameLabel, "app")
			web.Patch("metadata: {annotations: null}")
			web.Await(framework.Annotation("instance-ref"), app.Ref())
			web.Patch("metadata: {finalizers: null}")
			web.Await(".metadata.finalizers[*]", framework.ObjectFinalizer)

			repaired := web.Get()
			assert.Equal(t, first.GetUID(), repaired.GetUID())
			assert.Equal(t, first.GetLabels(), repaired.GetLabels())
			assert.Equal(t, first.GetAnnotations(), repaired.GetAnnotations())
		})
	}
}

func TestFieldsThatOthersAddStay(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.Manifest("ConfigMap", "name: web", "data: {key: rendered, dropped: x}"))
	web := ns.ConfigMap("web")

	web.Patch("{metadata: {labels: {theirs: label}}, data: {key: edited, theirs: value}}")
	web.Await(".data.key", "rendered")
	ns.Publish(framework.Revert, framework.ConfigMap("web", "second"))
	app.Ready()

	assert.JSONEq(t, `{"key": "second", "theirs": "value"}`, web.Field(".data"))
	assert.Equal(t, "label", web.Field(".metadata.labels.theirs"))
}

func TestDriftWhileTheManagerWasDownIsRepaired(t *testing.T) {
	ns := framework.Serial(t)
	ns.Deploy(framework.Revert, framework.ConfigMaps("edited", "deleted"))
	old := ns.ConfigMap("deleted").UID()
	held := framework.NewNamespace(t)
	app := held.Deploy(framework.Revert, framework.ConfigMaps("bad", "changed", "same"))
	held.Publish(framework.Revert, framework.RejectedConfigMap("bad")+framework.ConfigMap("changed", "second")+framework.ConfigMaps("same"))
	app.Reaches("Applied=False/ApplyFailed", "1 other change")

	ns.CrashManager()
	ns.ConfigMap("edited").Patch("data: {key: edited}")
	ns.ConfigMap("deleted").Delete()
	ns.StartManager()

	ns.ConfigMap("edited").Await(".data.key", "rendered")
	ns.ConfigMap("deleted").AwaitReplaced(old)

	// The new manager, too, tells a change that a bad edit holds back from an object that only needs repairs.
	held.Settle()
	held.ConfigMap("same").Patch("data: {key: edited}")
	held.ConfigMap("same").Await(".data.key", "rendered")
	app.Reaches("Applied=False/ApplyFailed", "1 other change")
}
