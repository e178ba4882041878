package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const adopt = "adopt: true\n"

func TestForeignObjectIsLeftAlone(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ reason, spec, metadata, owner string }{
		{"adopt is not set", "", "", "adopt"},
		{"a Helm release has it", adopt, "labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: their-release}", "their-release"},
		{"another instance released it", adopt, "annotations: {$P/instance-ref: $NS/theirs}", "$NS/theirs"},
		{
			"it has a controller", adopt,
			// The garbage collector leaves an object alone whose owner's kind it does not know.
			"ownerReferences: [{apiVersion: example.com/v1, kind: Boss, name: their-boss, uid: '1', controller: true}]", "their-boss",
		},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := parallel(t)
			ns.apply(configMap("taken, "+tc.metadata, "theirs"))
			before := ns.configMap("taken").version()

			ns.publish(revert+tc.spec, configMaps("taken", "free"))
			app := ns.instantiate("app", "")
			status := app.reaches("Applied=False/OwnershipConflict", "taken", tc.owner)
			assert.Equal(t, []string{"ConfigMap/taken"}, failedResources(status))
			ns.configMap("free").assertAlive()

			app.remove()
			assert.Equal(t, before, ns.configMap("taken").version())
		})
	}
}

func TestObjectCanBeHandedOverByAnnotation(t *testing.T) {
	ns := parallel(t)
	ns.apply(configMap("web", "theirs"))
	web := ns.configMap("web")
	first := web.uid()
	ns.publish(revert, configMaps("web"))
	app := ns.instantiate("app", "")
	app.reaches("Applied=False/OwnershipConflict", "$P/instance-ref=$NS/app")

	web.patch("metadata: {annotations: {$P/instance-ref: $NS/app}}")
	app.ready()
	assert.Equal(t, first, web.uid())
	assert.Equal(t, "rendered", web.field(".data.key"))
}

func TestTwoInstancesCannotShareAnObject(t *testing.T) {
	ns := parallel(t)
	first := ns.deploy(revert+adopt, configMap("shared", "{{ .instance.name }}"))
	second := ns.instantiate("second", "")
	second.reaches("Applied=False/OwnershipConflict", first.ref())
	assert.Equal(t, "app", ns.configMap("shared").field(".data.key"))

	first.remove()
	second.ready()
	assert.Equal(t, "second", ns.configMap("shared").field(".data.key"))
}

func TestAdoptedObjectDefaultsToOrphan(t *testing.T) {
	ns := parallel(t)
	ns.apply(manifest("ConfigMap", "name: existing", "data: {key: theirs, extra: theirs}"))
	existing := ns.configMap("existing")
	first := existing.uid()

	app := ns.deploy(revert+adopt, configMaps("existing", "made"))
	assert.Equal(t, first, existing.uid())
	assert.JSONEq(t, `{"key": "rendered", "extra": "theirs"}`, existing.field(".data"))

	ns.publish(revert+adopt, configMap("existing", "second")+configMaps("made"))
	app.ready()
	assert.Equal(t, "Orphan", existing.field(annotation("deletion-policy")), "the policy outlasts later applies")

	app.remove()
	existing.assertReleased(app)
	ns.configMap("made").assertAbsent()
}

func TestAdoptStopsAtTheInstancesNamespace(t *testing.T) {
	ns := parallel(t)
	other := ns.sibling("b")
	other.apply(configMap("far", "theirs"))

	ns.publish(revert+adopt, configMaps("far, namespace: $NS-b"))
	ns.instantiate("app", "").reaches("Applied=False/OwnershipConflict", "far")
	assert.Equal(t, "theirs", other.configMap("far").field(".data.key"))
}

func TestObjectsOfTheVendorsOperatorAreTakenOver(t *testing.T) {
	ns := serial(t)
	ns.stopManager()
	const theirMarks = ", finalizers: [" + objectFinalizer + "]"
	ns.apply(configMap("wanted"+theirMarks, "old") + configMap("dropped"+theirMarks, "old") + configMap("unmarked", "old"))
	wanted := ns.configMap("wanted").uid()
	ns.publish(revert, configMaps("wanted"))
	app := ns.instantiate("app", "")
	app.patchStatus(`status:
  trackedGVKs: [/v1/ConfigMap]
  renderedResources:
    - {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: wanted}
    - {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: dropped}
    - {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: unmarked}`)
	ns.startManager()

	assert.Equal(t, []string{"ConfigMap/wanted"}, listedResources(app.ready()))
	assert.Equal(t, wanted, ns.configMap("wanted").uid())
	assert.Equal(t, "rendered", ns.configMap("wanted").field(".data.key"))
	assert.Equal(t, app.ref(), ns.configMap("wanted").field(annotation("instance-ref")))
	ns.configMap("dropped").assertAbsent()
	ns.configMap("unmarked").assertAlive()
}
