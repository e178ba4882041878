package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestSuspendPausesApplying(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("web", "old"))
	app.Patch("spec: {suspend: true}")
	app.Reaches("Synced=False/Suspended")

	ns.ConfigMap("web").Patch("data: {key: edited}")
	ns.Publish(framework.Revert, framework.ConfigMaps("web", "new"))
	ns.Settle()
	assert.EqualValues(t, "Ready", app.Reaches("Synced=False/Suspended").Phase)
	assert.Equal(t, "edited", ns.ConfigMap("web").Field(".data.key"))
	ns.ConfigMap("old").AssertAlive()
	ns.ConfigMap("new").AssertAbsent()

	app.Patch("spec: {suspend: false}")
	assert.Contains(t, framework.Summaries(app.Ready().Conditions), "Synced=True/SyncActive")
	assert.Equal(t, "rendered", ns.ConfigMap("web").Field(".data.key"))
	ns.ConfigMap("old").AssertAbsent()
	ns.ConfigMap("new").AssertAlive()
}

func TestInstanceCreatedSuspendedAppliesNothing(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish("", framework.ConfigMaps("web"))

	status := ns.Instantiate("app", "suspend: true").Reaches("Synced=False/Suspended")
	assert.Nil(t, status.FirstAppliedAt)
	ns.ConfigMap("web").AssertAbsent()

	ns.Instantiate("app", "").Ready()
	ns.ConfigMap("web").AssertAlive()
}

func TestSuspendNeverPausesTeardown(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Deploy(framework.Revert, framework.ConfigMaps("web"))
	app := ns.Instantiate("app", "suspend: true")
	app.Reaches("Synced=False/Suspended")

	app.Remove()
	ns.ConfigMap("web").AssertAbsent()
}

func TestSuspendHasNoEffectUnderStrict(t *testing.T) {
	ns := framework.Parallel(t)
	const strict = "sync: {mode: strict}"
	ns.Deploy(strict, framework.ConfigMaps("web"))
	app := ns.Instantiate("app", "suspend: true")

	ns.Publish(strict, framework.ConfigMap("web", "second"))
	assert.NotContains(t, framework.Summaries(app.Ready().Conditions), "Synced=False/Suspended")
	assert.Equal(t, "second", ns.ConfigMap("web").Field(".data.key"))
}
