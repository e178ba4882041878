package e2e

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
)

func TestInstanceFreezesByDefault(t *testing.T) {
	ns := framework.Parallel(t)
	const parameters = "parameters: [{name: value, value: first}]\n"
	web := framework.ConfigMap("web", "{{ .parameters.value }}")
	app := ns.Deploy(parameters, web+framework.ConfigMaps("deleted", "old"))
	first := app.Reaches("Synced=False/Frozen")
	assert.NotNil(t, first.FirstAppliedAt)

	ns.ConfigMap("web").Patch("data: {key: edited}")
	ns.ConfigMap("deleted").Remove()
	ns.Publish(parameters, web+framework.ConfigMaps("deleted", "new"))
	ns.Instantiate("app", "parameters: [{name: value, value: second}]")
	ns.Settle()

	status := app.Reaches("Synced=False/Frozen")
	assert.EqualValues(t, "Ready", status.Phase)
	assert.EqualValues(t, 1, status.ResolvedTemplateRef.Generation, "the generation that was rendered")
	assert.Equal(t, "edited", ns.ConfigMap("web").Field(".data.key"))
	ns.ConfigMap("old").AssertAlive()
	ns.ConfigMap("deleted").AssertAbsent()
	ns.ConfigMap("new").AssertAbsent()

	ns.Publish(parameters+framework.Revert, web+framework.ConfigMaps("deleted", "new"))
	status = app.Ready()
	assert.Contains(t, framework.Summaries(status.Conditions), "Synced=True/SyncActive")
	assert.Equal(t, first.FirstAppliedAt, status.FirstAppliedAt)
	assert.Equal(t, "second", ns.ConfigMap("web").Field(".data.key"))
	ns.ConfigMap("old").AssertAbsent()
	ns.ConfigMap("deleted").AssertAlive()
	ns.ConfigMap("new").AssertAlive()
}

func TestFrozenInstanceSaysWhenChangesAreWaiting(t *testing.T) {
	t.Parallel()
	const spec = framework.Frozen + "parameters: [{name: value, value: first}]"
	for name, change := range map[string]func(ns *framework.Namespace){
		"to the Template": func(ns *framework.Namespace) { ns.Publish(spec, framework.ConfigMap("web", "second")) },
		"to the instance": func(ns *framework.Namespace) { ns.Instantiate("app", "parameters: [{name: value, value: second}]") },
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			app := ns.Deploy(spec, framework.ConfigMap("web", "{{ .parameters.value }}"))
			current := framework.Message(app.Reaches("Synced=False/Frozen").Conditions, "Synced")

			change(ns)
			app.AwaitStatus(func(live *v2alpha1.TemplateInstance) error {
				if framework.Message(live.Status.Conditions, "Synced") == current {
					return errors.New("the message of Synced has not changed")
				}
				return nil
			})
			app.Reaches("Synced=False/Frozen", "waiting")
			assert.NotContains(t, current, "waiting")
			assert.Equal(t, "first", ns.ConfigMap("web").Field(".data.key"))
		})
	}
}

func TestInstanceFreezesOnlyAfterASuccessfulReconcile(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Frozen, framework.ConfigMaps("web", "old")+framework.RejectedConfigMap("bad"))
	app := ns.Instantiate("app", "")
	assert.Nil(t, app.Reaches("Applied=False/ApplyFailed").FirstAppliedAt)

	ns.Publish(framework.Frozen, framework.ConfigMap("web", "second")+framework.ConfigMaps("bad"))
	app.Ready()
	assert.NotNil(t, app.Reaches("Synced=False/Frozen").FirstAppliedAt)
	assert.Equal(t, "second", ns.ConfigMap("web").Field(".data.key"))
	ns.ConfigMap("old").AssertAbsent()
}

func TestTurningSyncOffFreezesAtOnce(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("web"))

	ns.Publish(framework.Frozen, framework.ConfigMap("web", "second"))
	app.Reaches("Synced=False/Frozen")
	assert.Equal(t, "rendered", ns.ConfigMap("web").Field(".data.key"))
}

func TestFrozenInstanceOutlastsABrokenTemplateAndALostStatus(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Frozen, framework.ConfigMaps("web"))
	ns.ConfigMap("web").Patch("data: {key: edited}")

	ns.Publish(framework.Frozen, `{{ fail "broken" }}`)
	ns.Settle()
	app.Reaches("Ready=True/Reconciled")

	ns.Publish(framework.Frozen, framework.ConfigMaps("web"))
	app.PatchStatus("status: null")
	app.Reaches("Synced=False/Frozen")
	assert.Equal(t, "edited", ns.ConfigMap("web").Field(".data.key"))
}
