package e2e

import (
	"testing"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

func TestKstatusWaitsForTheOperatorsVerdict(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.CreateUnobserved(framework.Manifest("TemplateInstance", "name: app", "spec: {templateRef: {name: app}}"))
	set := ns.CreateUnobserved(framework.SetManifest("rails", ""))
	set.AwaitKstatus(kstatus.InProgressStatus)
	template := ns.CreateUnobserved(framework.Manifest("Template", "name: app", "spec: {gotemplate: '{{ broken'}"))
	template.AwaitKstatus(kstatus.FailedStatus)
	app.AwaitKstatus(kstatus.InProgressStatus)

	template.Patch("spec: {gotemplate: '# nothing'}")
	template.AwaitKstatus(kstatus.CurrentStatus)
	app.AwaitKstatus(kstatus.CurrentStatus)
	set.AwaitKstatus(kstatus.CurrentStatus)

	template.Patch("spec: {parameters: [{name: v, pattern: '('}]}")
	template.AwaitKstatus(kstatus.FailedStatus)
}

func TestKstatusWaitsForAChartThatCannotBePulled(t *testing.T) {
	ns := framework.Parallel(t)
	repository := ns.ChartRepository(chartserver.Options{}, framework.ChartFiles{"templates/web.yaml": framework.ConfigMaps("web")})
	template := ns.PublishChart("", framework.ChartAt(repository.URL(), "2.0.0", ""))
	template.Reaches("SourceAccessible=False/RepositoryUnreachable")
	template.AwaitKstatus(kstatus.InProgressStatus)

	ns.PublishChart("", framework.ChartAt(repository.URL(), "1.0.0", "")).AwaitKstatus(kstatus.CurrentStatus)
}
