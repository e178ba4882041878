package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestObjectThatCopiedOurMarksSurvives(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, configMaps("web", "old"))
	original := ns.configMap("old").get()
	copies := []object{ns.restore(original, "copy"), ns.sibling("b").restore(original, "old")}
	ns.settle()

	ns.publish(revert, configMaps("web"))
	assert.Equal(t, []string{"ConfigMap/web"}, listedResources(app.ready()))
	ns.configMap("old").assertAbsent()

	app.remove()
	for _, copied := range copies {
		copied.assertAlive()
		assert.Equal(t, "rendered", copied.field(".data.key"))
	}
}

func TestLabelsAloneDoNotMakeAnObjectOurs(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, configMaps("web"))
	labelled := ns.configMap("web").get()
	labelled.SetAnnotations(nil)
	labelled.SetFinalizers(nil)
	child := ns.restore(labelled, "child")
	before := child.version()

	ns.publish(revert, configMaps("web")+configMap("child", "taken"))
	app.reaches("Applied=False/OwnershipConflict", "child")
	app.remove()
	assert.Equal(t, before, child.version())
}

func TestObjectThatTookTheNameOfOursSurvives(t *testing.T) {
	ns := serial(t)
	app := ns.deploy(revert, configMaps("wanted", "dropped"))

	ns.stopManager()
	for _, name := range []string{"wanted", "dropped"} {
		ns.configMap(name).destroy()
		ns.apply(configMap(name, "theirs"))
	}
	ns.publish(revert, configMaps("wanted"))
	ns.startManager()

	app.reaches("Applied=False/OwnershipConflict", "wanted")
	app.remove()
	for _, name := range []string{"wanted", "dropped"} {
		ns.configMap(name).assertAlive()
		assert.Equal(t, "theirs", ns.configMap(name).field(".data.key"))
	}
}

func TestMarksWrittenInAnotherNamespaceDisturbNoInstance(t *testing.T) {
	ns := parallel(t)
	other := ns.sibling("b")
	app := ns.deploy(revert, configMaps("web"))
	other.apply(configMaps(`planted, labels: {$P/instance-uid: guessed},
  annotations: {$P/instance-ref: $NS/app, $P/object: /ConfigMap/$NS-b/planted, $P/deletion-policy: Never}`))
	ns.settle()

	ns.publish(revert, configMap("web", "second"))
	assert.Equal(t, []string{"ConfigMap/web"}, listedResources(app.ready()))
	app.remove()
	other.configMap("planted").assertAlive()
}
