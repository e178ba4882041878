package e2e

import (
	"testing"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

func TestDiffFailsAsTheManagerDoesForAHookOfAForbiddenKind(t *testing.T) {
	t.Parallel()
	for _, event := range []string{"pre-upgrade", "post-upgrade"} {
		t.Run(event, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.InstallWidgets()
			files := framework.ChartFiles{"templates/web.yaml": framework.ConfigMaps("web")}
			repository := ns.ChartRepository(chartserver.Options{}, files)
			ns.PublishChart(framework.Revert, framework.ChartAt(repository.URL(), "1.0.0", ""))
			app := ns.Instantiate("app", "")
			app.Ready()

			files["templates/hook.yaml"] = framework.Manifest("Widget", hookMetadata("hook", event, 0, ""), "")
			repository.Add("web", "2.0.0", ns.Pack("2.0.0", files))
			next := framework.ChartAt(repository.URL(), "2.0.0", "")
			message := event + " hook Widget $NS/hook could not be created: the operator is forbidden to list, watch, patch, delete widgets"
			diffChart(ns, framework.Revert, next).Exits(1, "would fail HookFailed: "+message).Without("run hook")

			ns.PublishChart(framework.Revert, next)
			app.Reaches("Applied=False/HookFailed", message)
			ns.Grant(framework.WidgetGroup, "widgets")
			app.Ready()
		})
	}
}
