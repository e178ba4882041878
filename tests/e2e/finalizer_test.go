package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const dropOurLabels = "metadata: {labels: {$P/instance: null, $P/instance-name: null, $P/instance-namespace: null, $P/instance-uid: null}}"

// Each case has a kind of its own, so that no other instance keeps the watch alive for it.
func TestFinalizerWedgesNothingOfAnIdleInstance(t *testing.T) {
	t.Parallel()
	body := manifest("Widget", "name: deleted", "") + manifest("Widget", "name: unlabelled", "")
	for _, tc := range []struct{ reason, template, instance, want string }{
		{"frozen", frozen, "", "Synced=False/Frozen"},
		{"suspended", revert, "suspend: true", "Synced=False/Suspended"},
		{"refused", revert + "targetNamespaces: {explicit: {deny: {literal: [$NS]}}}", "", "TargetNamespaceAllowed=False/NamespaceNotPermitted"},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := parallel(t)
			ns.installWidgets()
			ns.grant(widgetGroup, "widgets")
			ns.deploy(revert, body)
			ns.publish(tc.template, body)
			ns.instantiate("app", tc.instance).reaches(tc.want)

			ns.object("Widget", "deleted").remove()
			unlabelled := ns.object("Widget", "unlabelled")
			unlabelled.patch(dropOurLabels)
			unlabelled.await(".metadata.finalizers[*]", "")

			ns.settle()
			ns.object("Widget", "deleted").assertAbsent()
			unlabelled.assertAlive()
		})
	}
}

func TestFinalizerComesOffACopy(t *testing.T) {
	ns := parallel(t)
	ns.installWidgets()
	ns.grant(widgetGroup, "widgets")
	app := ns.deploy(revert, manifest("Widget", "name: web", ""))
	original := ns.object("Widget", "web").get()
	early, late := ns.restore(original, "early"), ns.restore(original, "late")

	early.remove()

	// No instance needs the kind after this.
	app.remove()
	ns.settle()
	late.assertAlive()
	late.remove()
}

func TestOthersFinalizersStay(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, configMaps("web"))
	web := ns.configMap("web")
	first := web.uid()
	letGo := web.hold()

	web.delete()
	web.await(".metadata.finalizers[*]", foreignFinalizer)
	app.reaches("Applied=Unknown/Waiting", "web")
	assert.Equal(t, first, web.uid())

	letGo()
	web.awaitReplaced(first)
	app.ready()
}

func TestFinalizerComesOffWhatWasDeletedWhileTheManagerWasDown(t *testing.T) {
	ns := serial(t)
	ns.deploy(frozen, manifest("ServiceAccount", "name: web", ""))

	ns.stopManager()
	ns.object("ServiceAccount", "web").delete()
	ns.startManager()
	ns.object("ServiceAccount", "web").awaitGone()
}
