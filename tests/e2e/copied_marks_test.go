package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestObjectThatCopiedOurMarksSurvives(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("web", "old"))
	original := ns.ConfigMap("old").Get()
	copies := []framework.Object{ns.Restore(original, "copy"), ns.Sibling("b").Restore(original, "old")}
	ns.Settle()

	ns.Publish(framework.Revert, framework.ConfigMaps("web"))
	assert.Equal(t, []string{"ConfigMap/web"}, framework.ListedResources(app.Ready()))
	ns.ConfigMap("old").AssertAbsent()

	app.Remove()
	for _, copied := range copies {
		copied.AssertAlive()
		assert.Equal(t, "rendered", copied.Field(".data.key"))
	}
}

func TestLabelsAloneDoNotMakeAnObjectOurs(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("web"))
	labelled := ns.ConfigMap("web").Get()
	labelled.SetAnnotations(nil)
	labelled.SetFinalizers(nil)
	child := ns.Restore(labelled, "child")
	before := child.Version()

	ns.Publish(framework.Revert, framework.ConfigMaps("web")+framework.ConfigMap("child", "taken"))
	app.Reaches("Applied=False/OwnershipConflict", "child")
	app.Remove()
	assert.Equal(t, before, child.Version())
}

func TestObjectThatTookTheNameOfOursSurvives(t *testing.T) {
	ns := framework.Serial(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("wanted", "dropped"))

	ns.StopManager()
	for _, name := range []string{"wanted", "dropped"} {
		ns.ConfigMap(name).Destroy()
		ns.Apply(framework.ConfigMap(name, "theirs"))
	}
	ns.Publish(framework.Revert, framework.ConfigMaps("wanted"))
	ns.StartManager()

	app.Reaches("Applied=False/OwnershipConflict", "wanted")
	app.Remove()
	for _, name := range []string{"wanted", "dropped"} {
		ns.ConfigMap(name).AssertAlive()
		assert.Equal(t, "theirs", ns.ConfigMap(name).Field(".data.key"))
	}
}

func TestMarksWrittenInAnotherNamespaceDisturbNoInstance(t *testing.T) {
	ns := framework.Parallel(t)
	other := ns.Sibling("b")
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("web"))
	other.Apply(framework.ConfigMaps(`planted, labels: {$P/instance-uid: guessed},
  annotations: {$P/instance-ref: $NS/app, $P/object: /ConfigMap/$NS-b/planted, $P/deletion-policy: Never}`))
	ns.Settle()

	ns.Publish(framework.Revert, framework.ConfigMap("web", "second"))
	assert.Equal(t, []string{"ConfigMap/web"}, framework.ListedResources(app.Ready()))
	app.Remove()
	other.ConfigMap("planted").AssertAlive()
}
