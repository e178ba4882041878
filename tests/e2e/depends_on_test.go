package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

const dependencyCycle = "Ready=False/DependencyCycle"

func dependsOn(name string) string { return "dependsOn: [{name: " + name + "}]\n" }

func TestInstanceWaitsForItsDependencyBeforeItsParameters(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishAs("db", framework.Revert, framework.WebFleet("db:1")+framework.SecretWithKey("login", "secret"))
	ns.PublishEcho(framework.Revert, "password")
	app := ns.Instantiate("app", dependsOn("db")+framework.Sourced(framework.FromSecretKey("password", "login")))

	status := app.Reaches(appliedWaiting, "TemplateInstance $NS/db, which does not exist")
	assert.Subset(t, framework.Summaries(status.Conditions), []string{"Ready=Unknown/Waiting", "ParametersValid=Unknown/NotReached"})
	ns.Apply(framework.Manifest("TemplateInstance", "name: db", "spec: {templateRef: {name: db}}"))
	status = app.Reaches(appliedWaiting, "$NS/db, which is not Healthy (Progressing)")
	assert.Empty(t, status.RenderedResources)

	ns.RunDeploymentController()
	app.Echoes("password", `"secret"`)
}

func TestDependencyPausesNothingOnceTheInstanceHasBegun(t *testing.T) {
	ns := framework.Parallel(t)
	// The first apply never completes, which must not keep the door open for a dependency.
	stuck := job("migrate:1", "") + framework.ConfigMaps(inStep("last", "1"))
	ns.Publish(framework.Revert, framework.ConfigMap("web", "one")+stuck)
	app := ns.Instantiate("app", "")
	app.Reaches(appliedWaiting)

	ns.Instantiate("app", "dependsOn: [{name: nothing}, {name: app}]").Reaches(appliedWaiting, "Job $NS/migrate")
	ns.ConfigMap("web").Patch("data: {key: edited}")
	ns.ConfigMap("web").Await(".data.key", "one")
	ns.Publish(framework.StrictMode, framework.ConfigMap("web", "two"))
	app.Ready()
	ns.ConfigMap("web").AssertField(".data.key", "two")
	ns.Editor("$NS-tenant").AwaitProtected(ns.ConfigMap("web"))
}

func TestRestoredInstanceDoesNotWaitAgain(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("web"))
	ns.Instantiate("app", dependsOn("nothing")).Ready()
	backup := ns.Sibling("restored")
	ns.Publish(framework.Revert+framework.Anywhere, framework.ConfigMaps("web"))
	saved := app.Get()
	saved.Object["spec"].(map[string]any)["templateRef"] = map[string]any{"name": "app", "namespace": ns.Name}

	backup.Restore(saved.DeepCopy(), "copy")
	backup.Instance("copy").Reaches(appliedWaiting, "nothing")
	backup.Restore(ns.ConfigMap("web").Get(), "web")
	backup.Restore(saved, "app")
	backup.Instance("app").Ready()
}

func TestWaitingOrCyclicInstancesHaltNoRollout(t *testing.T) {
	ns := framework.Parallel(t)
	staged := framework.Staged("maxUnavailable: 1")
	ns.Publish(staged, framework.SettingsFleet("one"))
	waiting, last := ns.Instantiate("a", dependsOn("db")), ns.Instantiate("z", "")
	ns.Instantiate("b", dependsOn("b")).Reaches(dependencyCycle, "b -> b")
	waiting.Reaches(appliedWaiting)
	last.Ready()

	ns.Publish(staged, framework.SettingsFleet("two")).Reaches(rolloutComplete)
	ns.ConfigMap("z").Await(".data.key", "two")
	ns.Instantiate("db", "")
	ns.ConfigMap("a").Await(".data.key", "two")
}

func TestDependencyCycleIsReportedUntilItIsBroken(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert, framework.SettingsFleet("one"))
	a, b, outside := ns.Instantiate("a", dependsOn("b")), ns.Instantiate("b", dependsOn("c")), ns.Instantiate("outside", dependsOn("a"))
	a.Reaches(appliedWaiting)
	ns.Instantiate("c", dependsOn("a")).Reaches(dependencyCycle, "c -> a -> b -> c")
	a.Reaches(dependencyCycle, "a -> b -> c -> a")
	b.Reaches(dependencyCycle)
	outside.Reaches(appliedWaiting, "$NS/a, which is not Ready (DependencyCycle)")

	ns.Instantiate("c", "")
	outside.Ready()
}

func TestDiffSaysWhatAnInstanceWouldWaitFor(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert+takesSize, sizedByName+framework.Manifest("Widget", "name: "+inStep("later", "1"), ""))
	db := framework.InstanceManifest("db", dependsOn("app"))

	diffFiles(ns, db).Exits(1, "spec.dependsOn waits for TemplateInstance $NS/app, which does not exist", "create ConfigMap $NS/db", "create Widget $NS/later").
		Without("fail")
	diffFiles(ns, framework.InstanceManifest("app", dependsOn("db")+framework.Sourced(framework.FromSecretKey("size", "login")))).
		Exits(1, "would not move (waiting)").Without("fail")
	ns.Apply(db)
	diffFiles(ns, framework.InstanceManifest("app", dependsOn("db"))).Exits(1, "would fail DependencyCycle", "app -> db -> app")
}
