package e2e

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestInstanceFreezesByDefault(t *testing.T) {
	ns := parallel(t)
	const parameters = "parameters: [{name: value, value: first}]\n"
	web := configMap("web", "{{ .parameters.value }}")
	app := ns.deploy(parameters, web+configMaps("deleted", "old"))
	first := app.reaches("Synced=False/Frozen")
	assert.NotNil(t, first.FirstAppliedAt)

	ns.configMap("web").patch("data: {key: edited}")
	ns.configMap("deleted").remove()
	ns.publish(parameters, web+configMaps("deleted", "new"))
	ns.instantiate("app", "parameters: [{name: value, value: second}]")
	ns.settle()

	status := app.reaches("Synced=False/Frozen")
	assert.EqualValues(t, "Ready", status.Phase)
	assert.EqualValues(t, 1, status.ResolvedTemplateRef.Generation, "the generation that was rendered")
	assert.Equal(t, "edited", ns.configMap("web").field(".data.key"))
	ns.configMap("old").assertAlive()
	ns.configMap("deleted").assertAbsent()
	ns.configMap("new").assertAbsent()

	ns.publish(parameters+revert, web+configMaps("deleted", "new"))
	status = app.ready()
	assert.Contains(t, summaries(status.Conditions), "Synced=True/SyncActive")
	assert.Equal(t, first.FirstAppliedAt, status.FirstAppliedAt)
	assert.Equal(t, "second", ns.configMap("web").field(".data.key"))
	ns.configMap("old").assertAbsent()
	ns.configMap("deleted").assertAlive()
	ns.configMap("new").assertAlive()
}

func TestFrozenInstanceSaysWhenChangesAreWaiting(t *testing.T) {
	t.Parallel()
	const spec = frozen + "parameters: [{name: value, value: first}]"
	for name, change := range map[string]func(ns *namespace){
		"to the Template": func(ns *namespace) { ns.publish(spec, configMap("web", "second")) },
		"to the instance": func(ns *namespace) { ns.instantiate("app", "parameters: [{name: value, value: second}]") },
	} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			app := ns.deploy(spec, configMap("web", "{{ .parameters.value }}"))
			current := message(app.reaches("Synced=False/Frozen").Conditions, "Synced")

			change(ns)
			app.awaitStatus(func(live *v2alpha1.TemplateInstance) error {
				if message(live.Status.Conditions, "Synced") == current {
					return errors.New("the message of Synced has not changed")
				}
				return nil
			})
			app.reaches("Synced=False/Frozen", "waiting")
			assert.NotContains(t, current, "waiting")
			assert.Equal(t, "first", ns.configMap("web").field(".data.key"))
		})
	}
}

func TestInstanceFreezesOnlyAfterACleanPass(t *testing.T) {
	ns := parallel(t)
	ns.publish(frozen, configMaps("web", "old")+rejectedConfigMap("bad"))
	app := ns.instantiate("app", "")
	assert.Nil(t, app.reaches("Applied=False/ApplyFailed").FirstAppliedAt)

	ns.publish(frozen, configMap("web", "second")+configMaps("bad"))
	app.ready()
	assert.NotNil(t, app.reaches("Synced=False/Frozen").FirstAppliedAt)
	assert.Equal(t, "second", ns.configMap("web").field(".data.key"))
	ns.configMap("old").assertAbsent()
}

func TestTurningSyncOffFreezesAtOnce(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, configMaps("web"))

	ns.publish(frozen, configMap("web", "second"))
	app.reaches("Synced=False/Frozen")
	assert.Equal(t, "rendered", ns.configMap("web").field(".data.key"))
}

func TestFrozenInstanceOutlastsABrokenTemplateAndALostStatus(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(frozen, configMaps("web"))
	ns.configMap("web").patch("data: {key: edited}")

	ns.publish(frozen, `{{ fail "broken" }}`)
	ns.settle()
	app.reaches("Ready=True/Reconciled")

	ns.publish(frozen, configMaps("web"))
	app.patchStatus("status: null")
	app.reaches("Synced=False/Frozen")
	assert.Equal(t, "edited", ns.configMap("web").field(".data.key"))
}
