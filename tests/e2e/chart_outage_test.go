package e2e

import (
	"testing"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

// Both revisions have one chart, and lose it along with its login.
func TestChartThatCannotBeHadExcusesNoInstance(t *testing.T) {
	ns := framework.Parallel(t)
	repository := ns.ChartRepository(chartserver.Options{Username: "user", Password: "password"},
		framework.ChartFiles{"templates/web.yaml": framework.ConfigMap("'{{ .Release.Name }}'", "{{ .Values.greeting | quote }}")})
	ns.StoreLogin(repository.SecretData())
	publish := func(rollout, greeting string) framework.Template {
		return ns.PublishChart(framework.Staged(rollout),
			framework.ChartAt(repository.URL(), "1.0.0", framework.WithLogin)+framework.ValuesTemplate("greeting: "+greeting))
	}
	tpl := publish("", "first")
	fleet := ns.InstantiateFleet(2)
	tpl.AwaitCounts(framework.AllHealthy(2))
	publish("paused: true", "second").Reaches(rolloutPaused)
	for _, instance := range fleet {
		instance.Reaches(framework.RolloutPending)
	}
	ns.Object("Secret", "login").Remove()
	for _, instance := range fleet {
		instance.Reaches(framework.RolloutPending, "cannot be had")
	}

	// A mistake that is taken back leaves a held instance as it was.
	ns.Instantiate("app-000", "parameters: [{name: unknown, value: x}]").Reaches("Ready=False/InvalidParameter")
	ns.Instantiate("app-000", "").Reaches("Ready=True/Reconciled")
	ns.Settle()

	publish("maxUnavailable: 1", "second").Reaches(rolloutHalted, "1 of 2", "app-000 is Failed (RepositoryUnreachable")
	fleet[1].Reaches(framework.RolloutPending)

	ns.StoreLogin(repository.SecretData())
	tpl.Reaches(rolloutComplete)
	ns.ConfigMap("app-001").AssertField(".data.key", "second")
}
