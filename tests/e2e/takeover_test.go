package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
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
			ns := framework.Parallel(t)
			ns.Apply(framework.ConfigMap("taken, "+tc.metadata, "theirs"))
			before := ns.ConfigMap("taken").Version()

			ns.Publish(framework.Revert+tc.spec, framework.ConfigMaps("taken", "free"))
			app := ns.Instantiate("app", "")
			status := app.Reaches("Applied=False/OwnershipConflict", "taken", tc.owner)
			assert.Equal(t, []string{"ConfigMap/taken"}, framework.FailedResources(status))
			ns.ConfigMap("free").AssertAlive()

			app.Remove()
			assert.Equal(t, before, ns.ConfigMap("taken").Version())
		})
	}
}

func TestObjectCanBeHandedOverByAnnotation(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.ConfigMap("web", "theirs"))
	web := ns.ConfigMap("web")
	first := web.UID()
	ns.Publish(framework.Revert, framework.ConfigMaps("web"))
	app := ns.Instantiate("app", "")
	app.Reaches("Applied=False/OwnershipConflict", "$P/instance-ref=$NS/app")

	web.Patch("metadata: {annotations: {$P/instance-ref: $NS/app}}")
	app.Ready()
	assert.Equal(t, first, web.UID())
	assert.Equal(t, "rendered", web.Field(".data.key"))
}

func TestTwoInstancesCannotShareAnObject(t *testing.T) {
	ns := framework.Parallel(t)
	first := ns.Deploy(framework.Revert+adopt, framework.ConfigMap("shared", "{{ .instance.name }}"))
	second := ns.Instantiate("second", "")
	second.Reaches("Applied=False/OwnershipConflict", first.Ref())
	assert.Equal(t, "app", ns.ConfigMap("shared").Field(".data.key"))

	first.Remove()
	second.Ready()
	assert.Equal(t, "second", ns.ConfigMap("shared").Field(".data.key"))
}

func TestAdoptedObjectDefaultsToOrphan(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.Manifest("ConfigMap", "name: existing", "data: {key: theirs, extra: theirs}"))
	existing := ns.ConfigMap("existing")
	first := existing.UID()

	app := ns.Deploy(framework.Revert+adopt, framework.ConfigMaps("existing", "made"))
	assert.Equal(t, first, existing.UID())
	assert.JSONEq(t, `{"key": "rendered", "extra": "theirs"}`, existing.Field(".data"))

	ns.Publish(framework.Revert+adopt, framework.ConfigMap("existing", "second")+framework.ConfigMaps("made"))
	app.Ready()
	assert.Equal(t, "Orphan", existing.Field(framework.Annotation("deletion-policy")), "the policy outlasts later applies")

	app.Remove()
	existing.AssertOrphaned(app)
	ns.ConfigMap("made").AssertAbsent()
}

func TestAdoptStopsAtTheInstancesNamespace(t *testing.T) {
	ns := framework.Parallel(t)
	other := ns.Sibling("b")
	other.Apply(framework.ConfigMap("far", "theirs"))

	ns.Publish(framework.Revert+adopt, framework.ConfigMaps("far, namespace: $NS-b"))
	ns.Instantiate("app", "").Reaches("Applied=False/OwnershipConflict", "far")
	assert.Equal(t, "theirs", other.ConfigMap("far").Field(".data.key"))
}

func TestObjectsOfTheVendorsOperatorAreTakenOver(t *testing.T) {
	ns := framework.Serial(t)
	ns.StopManager()
	const theirMarks = ", finalizers: [" + framework.ObjectFinalizer + "]"
	ns.Apply(framework.ConfigMap("wanted"+theirMarks, "old") + framework.ConfigMap("dropped"+theirMarks, "old") + framework.ConfigMap("unmarked", "old"))
	wanted := ns.ConfigMap("wanted").UID()
	ns.Publish(framework.Revert, framework.ConfigMaps("wanted"))
	app := ns.Instantiate("app", "")
	app.PatchStatus(`status:
  trackedGVKs: [/v1/ConfigMap]
  renderedResources:
    - {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: wanted}
    - {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: dropped}
    - {apiVersion: v1, kind: ConfigMap, namespace: $NS, name: unmarked}`)
	ns.StartManager()

	assert.Equal(t, []string{"ConfigMap/wanted"}, framework.ListedResources(app.Ready()))
	assert.Equal(t, wanted, ns.ConfigMap("wanted").UID())
	assert.Equal(t, "rendered", ns.ConfigMap("wanted").Field(".data.key"))
	assert.Equal(t, app.Ref(), ns.ConfigMap("wanted").Field(framework.Annotation("instance-ref")))
	ns.ConfigMap("dropped").AssertAbsent()
	ns.ConfigMap("unmarked").AssertAlive()
}
