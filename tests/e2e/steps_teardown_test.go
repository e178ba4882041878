package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/templateoperator/template-operator/tests/framework"
)

const deletionWaiting = "Deleting=Unknown/Waiting"

func TestTeardownGoesInReverseByTheLiveAnnotations(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Frozen, framework.ConfigMaps("base", inStep("middle", "1"), inStep("top", "2"), "moved", inStep("spoiled", "3")))
	top, middle, moved, base := ns.ConfigMap("top"), ns.ConfigMap("middle"), ns.ConfigMap("moved"), ns.ConfigMap("base")
	moved.Patch("metadata: {annotations: {$P/step: '5'}}")
	ns.ConfigMap("spoiled").Patch("metadata: {annotations: {$P/step: never}}")
	releaseTop, releaseMiddle := top.Hold(), middle.Hold()
	ns.Settle()

	app.Delete()
	app.Reaches(deletionWaiting, "ConfigMap $NS/top", framework.ForeignFinalizer)
	moved.AssertAbsent()
	ns.Settle()
	middle.AssertAlive()
	ns.ConfigMap("spoiled").AssertAlive()

	releaseTop()
	app.Reaches(deletionWaiting, "ConfigMap $NS/middle")
	base.AssertAlive()
	releaseMiddle()
	app.AwaitGone()
	base.AssertAbsent()
}

func TestTeardownWaitsForNoStepInATerminatingNamespace(t *testing.T) {
	for reason, doomed := range map[string]func(home, other *framework.Namespace) *framework.Namespace{
		"the instance's": func(home, _ *framework.Namespace) *framework.Namespace { return home },
		"the object's":   func(_, other *framework.Namespace) *framework.Namespace { return other },
	} {
		t.Run(reason, func(t *testing.T) {
			ns := framework.Parallel(t)
			other, base := ns.Sibling("other"), ns.Sibling("base").ConfigMap("base")
			app := ns.Deploy(framework.Revert, framework.ConfigMaps("base, namespace: $NS-base", inStep("top, namespace: $NS-other", "1")))
			release := other.ConfigMap("top").Hold()
			defer release()
			app.Delete()
			app.Reaches(deletionWaiting)

			doomed(ns, other).Self().Delete()
			app.AwaitGone()
			base.AssertAbsent()
		})
	}
}

func TestTeardownInStepsKeepsTheNamespaceOfAKeptObject(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant("", "namespaces")
	app := ns.Deploy(framework.Revert, framework.Manifest("Namespace", "name: $NS-made", "")+
		framework.ConfigMaps("data, namespace: $NS-made, annotations: {$P/step: '2', "+orphanPolicy+"}", inStep("held", "1")))
	release := ns.ConfigMap("held").Hold()
	app.Delete()
	app.Reaches(deletionWaiting)
	release()

	app.AwaitGone()
	ns.Object("Namespace", "$NS-made").AssertOrphaned(app)
	ns.Sibling("made").ConfigMap("data").AssertOrphaned(app)
}

func TestTeardownKeepsTheLowerStepsWhileAnObjectCannotBeFound(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant(framework.WidgetGroup, "widgets")
	ns.InstallWidgets()
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("operator", inStep("top", "2"))+framework.Manifest("Widget", "name: "+inStep("web", "1"), ""))
	release := ns.ConfigMap("top").Hold()
	app.Delete()
	app.Reaches(deletionWaiting)

	ns.ServeWidgets(false)
	framework.Eventually(t, func() error {
		app.Touch()
		if message := app.Field(`.status.conditions[?(@.type=="Deleting")].message`); !strings.Contains(message, ns.Expand(servesNoVersion)) {
			return errors.New(message)
		}
		return nil
	})
	release()
	ns.Settle()
	ns.ConfigMap("operator").AssertAlive()

	ns.ServeWidgets(true)
	app.AwaitGone()
	ns.ConfigMap("operator").AssertAbsent()
}
