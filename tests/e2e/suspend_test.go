package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSuspendPausesApplying(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, configMaps("web", "old"))
	app.patch("spec: {suspend: true}")
	app.reaches("Synced=False/Suspended")

	ns.configMap("web").patch("data: {key: edited}")
	ns.publish(revert, configMaps("web", "new"))
	ns.settle()
	assert.EqualValues(t, "Ready", app.reaches("Synced=False/Suspended").Phase)
	assert.Equal(t, "edited", ns.configMap("web").field(".data.key"))
	ns.configMap("old").assertAlive()
	ns.configMap("new").assertAbsent()

	app.patch("spec: {suspend: false}")
	assert.Contains(t, summaries(app.ready().Conditions), "Synced=True/SyncActive")
	assert.Equal(t, "rendered", ns.configMap("web").field(".data.key"))
	ns.configMap("old").assertAbsent()
	ns.configMap("new").assertAlive()
}

func TestInstanceCreatedSuspendedAppliesNothing(t *testing.T) {
	ns := parallel(t)
	ns.publish("", configMaps("web"))

	status := ns.instantiate("app", "suspend: true").reaches("Synced=False/Suspended")
	assert.Nil(t, status.FirstAppliedAt)
	ns.configMap("web").assertAbsent()

	ns.instantiate("app", "").ready()
	ns.configMap("web").assertAlive()
}

func TestSuspendNeverPausesTeardown(t *testing.T) {
	ns := parallel(t)
	ns.deploy(revert, configMaps("web"))
	app := ns.instantiate("app", "suspend: true")
	app.reaches("Synced=False/Suspended")

	app.remove()
	ns.configMap("web").assertAbsent()
}

func TestSuspendHasNoEffectUnderStrict(t *testing.T) {
	ns := parallel(t)
	const strict = "sync: {mode: strict}"
	ns.deploy(strict, configMaps("web"))
	app := ns.instantiate("app", "suspend: true")

	ns.publish(strict, configMap("web", "second"))
	assert.NotContains(t, summaries(app.ready().Conditions), "Synced=False/Suspended")
	assert.Equal(t, "second", ns.configMap("web").field(".data.key"))
}
