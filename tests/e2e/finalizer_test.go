package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

const dropOurLabels = "metadata: {labels: {$P/instance: null, $P/instance-name: null, $P/instance-namespace: null, $P/instance-uid: null}}"

// Each case has a kind of its own, so that no other instance keeps the watch alive for it.
func TestFinalizerBlocksNoDeletionUnderAnIdleInstance(t *testing.T) {
	t.Parallel()
	body := framework.Manifest("Widget", "name: deleted", "") + framework.Manifest("Widget", "name: unlabelled", "")
	for _, tc := range []struct{ reason, template, instance, want string }{
		{"frozen", framework.Frozen, "", "Synced=False/Frozen"},
		{"suspended", framework.Revert, "suspend: true", "Synced=False/Suspended"},
		{"refused", framework.Revert + "targetNamespaces: {explicit: {deny: {literal: [$NS]}}}", "", "TargetNamespaceAllowed=False/NamespaceNotPermitted"},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.InstallWidgets()
			ns.Grant(framework.WidgetGroup, "widgets")
			ns.Deploy(framework.Revert, body)
			ns.Publish(tc.template, body)
			ns.Instantiate("app", tc.instance).Reaches(tc.want)

			ns.Object("Widget", "deleted").Remove()
			unlabelled := ns.Object("Widget", "unlabelled")
			unlabelled.Patch(dropOurLabels)
			unlabelled.Await(".metadata.finalizers[*]", "")

			ns.Settle()
			ns.Object("Widget", "deleted").AssertAbsent()
			unlabelled.AssertAlive()
		})
	}
}

func TestFinalizerComesOffACopy(t *testing.T) {
	ns := framework.Parallel(t)
	ns.InstallWidgets()
	ns.Grant(framework.WidgetGroup, "widgets")
	app := ns.Deploy(framework.Revert, framework.Manifest("Widget", "name: web", ""))
	original := ns.Object("Widget", "web").Get()
	early, late := ns.Restore(original, "early"), ns.Restore(original, "late")

	early.Remove()

	// No instance needs the kind after this.
	app.Remove()
	ns.Settle()
	late.AssertAlive()
	late.Remove()
}

func TestOthersFinalizersStay(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("web"))
	web := ns.ConfigMap("web")
	first := web.UID()
	removeFinalizer := web.Hold()

	web.Delete()
	web.Await(".metadata.finalizers[*]", framework.ForeignFinalizer)
	app.Reaches("Applied=Unknown/Waiting", "web")
	assert.Equal(t, first, web.UID())

	removeFinalizer()
	web.AwaitReplaced(first)
	app.Ready()
}

func TestFinalizerComesOffWhatWasDeletedWhileTheManagerWasDown(t *testing.T) {
	ns := framework.Serial(t)
	ns.Deploy(framework.Frozen, framework.Manifest("ServiceAccount", "name: web", ""))

	ns.StopManager()
	ns.Object("ServiceAccount", "web").Delete()
	ns.StartManager()
	ns.Object("ServiceAccount", "web").AwaitGone()
}
