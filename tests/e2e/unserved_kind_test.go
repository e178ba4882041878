package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/templateoperator/template-operator/tests/framework"
)

const servesNoVersion = "CustomResourceDefinition " + framework.WidgetCRD + " serves no version"

// deployWidgetAndConfigMap names both "web".
func deployWidgetAndConfigMap(ns *framework.Namespace) framework.Instance {
	ns.T.Helper()
	ns.InstallWidgets()
	ns.Grant(framework.WidgetGroup, "widgets")
	return ns.Deploy(framework.Revert, framework.Manifest("Widget", "name: web", "")+framework.ConfigMaps("web"))
}

func TestTeardownWaitsForAKindThatIsNotServed(t *testing.T) {
	t.Parallel()
	for name, noticed := range map[string]bool{"deleted at once": false, "deleted once the operator has noticed": true} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			app := deployWidgetAndConfigMap(ns)
			ns.ServeWidgets(false)
			if noticed {
				framework.Eventually(t, func() error {
					app.Touch()
					if message := app.Field(`.status.conditions[?(@.type=="Applied")].message`); !strings.Contains(message, "does not serve it") {
						return errors.New(message)
					}
					return nil
				})
			}
			app.Delete()
			app.Reaches("Deleting=False/DeletionBlocked", servesNoVersion, "$NS/web")
			ns.ConfigMap("web").AwaitGone()

			ns.ServeWidgets(true)
			app.AwaitGone()
			ns.Object("Widget", "web").AssertAbsent()
		})
	}
}

func TestPruningWaitsForAKindThatIsNotServed(t *testing.T) {
	ns := framework.Parallel(t)
	app := deployWidgetAndConfigMap(ns)
	ns.ServeWidgets(false)
	ns.Publish(framework.Revert, framework.ConfigMaps("web"))
	app.Reaches("Applied=False/DisposalFailed", servesNoVersion)

	ns.ServeWidgets(true)
	app.Ready()
	ns.Object("Widget", "web").AssertAbsent()

	// With its last object gone, the kind holds up nothing.
	ns.ServeWidgets(false)
	app.Remove()
}
