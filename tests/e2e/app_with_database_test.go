package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

// The story of docs/app-with-database.md, on the files of its sample.
func TestAppMigratesItsDatabaseThroughARolloutInWhichOneMigrationFails(t *testing.T) {
	ns := framework.Parallel(t)
	repository := framework.ServeChart(t, chartserver.Options{}, "postgres", "1.0.0", framework.ChartFiles{
		"templates/db.yaml": framework.Deployment("name: '{{ .Release.Name }}'", "db", 1, framework.OneContainer) +
			framework.Manifest("Secret", "name: '{{ .Release.Name }}'", "stringData: {url: 'postgres://app:{{ randAlphaNum 16 }}@db'}"),
	})
	publish := func(image string) framework.Template {
		ns.Apply(framework.Sample(t, "app-with-database/template.yaml",
			"app-templates", "$NS", "https://charts.example.com", repository.URL(), "registry.example.com/app:1", image))
		return ns.Template("app")
	}
	tpl := publish("app:1")
	var teams []*framework.Namespace
	for _, name := range []string{"a", "b", "c"} {
		team := ns.Sibling(name, "example.com/apps: 'true'")
		team.Apply(framework.Sample(t, "app-with-database/instance.yaml", "app-templates", "$NS", "bookings", team.Name))
		team.Instance("app").Reaches(appliedWaiting, "db, which is not Healthy")
		team.RunDeploymentController()
		framework.FinishJob(awaitMigration(team, "app:1"))
		teams = append(teams, team)
	}
	tpl.AwaitCounts(framework.AllHealthy(3))
	images := func() (all []string) {
		for _, team := range teams {
			all = append(all, team.Object("Deployment", "app").Field(".spec.template.spec.containers[0].image"))
		}
		return all
	}
	password := teams[1].Object("Secret", "db").Field(".data.url")

	publish("app:2")
	first := awaitMigration(teams[0], "app:2")
	tpl.Reaches(rolloutProgressing, "waiting for $NS-a/app")
	assert.Equal(t, []string{"app:1", "app:1", "app:1"}, images())
	framework.FinishJob(first)
	second := awaitMigration(teams[1], "app:2")
	failJob(second)
	tpl.Reaches(rolloutHalted, "$NS-b/app is Failed (StepFailed", second.Name)
	tpl.AwaitCounts(v2alpha1.InstanceCounts{Total: 3, Updated: 2, Ready: 2, Healthy: 2, Failed: 1})
	assert.Equal(t, []string{"app:2", "app:1", "app:1"}, images())

	second.Delete()
	framework.FinishJob(awaitMigration(teams[1], "app:2"))
	framework.FinishJob(awaitMigration(teams[2], "app:2"))
	tpl.Reaches(rolloutComplete)
	assert.Equal(t, []string{"app:2", "app:2", "app:2"}, images())
	assert.Equal(t, "app:2", teams[1].Kubectl("get", "jobs", "-o", "jsonpath={..image}"), "the earlier Job is pruned")
	teams[1].Object("Secret", "app").AssertField(".data.DATABASE_URL", password)
}

// awaitMigration returns the sample's Job for an image, once the Deployment is waiting for it.
func awaitMigration(team *framework.Namespace, image string) framework.Object {
	team.T.Helper()
	name := framework.SampleMigration(image)
	team.Instance("app").Reaches(appliedWaiting, name)
	return team.Object("Job", name)
}
