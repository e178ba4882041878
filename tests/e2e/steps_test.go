package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	appliedWaiting = "Applied=Unknown/Waiting"
	stepFailed     = "Ready=False/StepFailed"
)

// inStep returns the metadata of an object in a step.
func inStep(name, step string) string { return name + ", annotations: {$P/step: '" + step + "'}" }

// migration returns the Job "migrate-VERSION".
func migration(version, ttl string) string {
	return framework.Manifest("Job", "name: migrate-"+version,
		"spec:\n  "+ttl+"\n  template: {spec: {restartPolicy: Never, containers: [{name: main, image: migrate}]}}")
}

// migrating is a Job and then two ConfigMaps, of which only "web" differs between versions.
func migrating(version string) string {
	return migration(version, "") + framework.ConfigMap(inStep("web", "1"), version) + framework.ConfigMaps(inStep("same", "1"))
}

// startMigration leaves an instance on "one", with its change to "two" waiting for the Job.
func startMigration(ns *framework.Namespace, spec string) framework.Instance {
	ns.T.Helper()
	ns.Publish(spec, migrating("one"))
	app := ns.Instantiate("app", "")
	app.Reaches(appliedWaiting, "migrate-one")
	framework.FinishJob(ns.Object("Job", "migrate-one"))
	app.Ready()
	ns.Publish(spec, migrating("two"))
	app.Reaches(appliedWaiting, "migrate-two")
	return app
}

func TestStepsOpenInOrderAndTheInstanceFreezesAfterTheLast(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Frozen, framework.ConfigMaps(inStep("last", "10"), inStep("first", "-1"))+job("migrate:1", "")+
		framework.Deployment("name: "+inStep("web", "2"), "web", 1, framework.OneContainer))
	app, migrate := ns.Instantiate("app", ""), ns.Object("Job", "migrate")

	status := app.Reaches(appliedWaiting, "step 2 waits for Job $NS/migrate in step 0: is not complete")
	assert.Equal(t, []string{"ConfigMap/first", "Job/migrate"}, framework.ListedResources(status))
	migrate.PatchStatus(`status: {startTime: "2025-01-01T00:00:00Z", active: 1}`)
	ns.Settle()
	ns.Object("Deployment", "web").AssertAbsent()

	migrate.PatchStatus("status: {active: 0}")
	framework.FinishJob(migrate)
	status = app.Reaches(appliedWaiting, "step 10 waits for Deployment $NS/web in step 2")
	assert.Subset(t, framework.Summaries(status.Conditions), []string{"Ready=Unknown/Waiting", "Healthy=False/Progressing"})
	assert.Nil(t, status.FirstAppliedAt)
	ns.ConfigMap("last").AssertAbsent()

	ns.RunDeploymentController()
	app.Reaches("Synced=False/Frozen")
	ns.ConfigMap("last").AssertAlive()
	assert.NotContains(t, app.Events(), "Warning/Waiting")
}

func TestStepsGateChangesAndPruningButNotRepairs(t *testing.T) {
	ns := framework.Parallel(t)
	app := startMigration(ns, framework.Revert)
	web, same := ns.ConfigMap("web"), ns.ConfigMap("same")

	web.Patch("data: {key: edited}")
	same.Patch("data: {key: edited}")
	same.Await(".data.key", "rendered")
	ns.Settle()
	web.AssertField(".data.key", "edited")
	ns.Object("Job", "migrate-one").AssertAlive()

	framework.FinishJob(ns.Object("Job", "migrate-two"))
	app.Ready()
	web.AssertField(".data.key", "two")
	ns.Object("Job", "migrate-one").AwaitGone()
}

func TestPruningWaitsForTheLastStepEvenIfThatIsUnchanged(t *testing.T) {
	ns := framework.Parallel(t)
	app := startMigration(ns, framework.Revert)
	ns.Publish(framework.Revert, migration("two", "")+framework.ConfigMap(inStep("web", "1"), "one"))

	app.Reaches(appliedWaiting, "pruning waits for Job $NS/migrate-two")
	ns.ConfigMap("same").AssertAlive()
	framework.FinishJob(ns.Object("Job", "migrate-two"))
	ns.ConfigMap("same").AwaitGone()
}

func TestPostHookWaitsForTheLastStepEvenIfThatIsUnchanged(t *testing.T) {
	ns := framework.Parallel(t)
	chart := ns.ServedChart(framework.ChartFiles{"templates/all.yaml": framework.ConfigMaps(inStep("web", "1"), "after, annotations: {helm.sh/hook: post-upgrade}") +
		"{{ if .Values.migrate }}\n" + migration("one", "") + "{{ end }}\n" + framework.ConfigMaps("base")})
	ns.PublishChart(framework.Revert, chart)
	app := ns.Instantiate("app", "")
	app.Ready()

	ns.PublishChart(framework.Revert, chart+framework.ValuesTemplate("migrate: true"))
	app.Reaches(appliedWaiting, "a post hook waits for Job $NS/migrate-one")
	ns.ConfigMap("after").AssertAbsent()
	framework.FinishJob(ns.Object("Job", "migrate-one"))
	app.Ready()
	ns.ConfigMap("after").AssertAlive()
}

func TestDegradedLowerStepFailsTheInstanceUntilItRecovers(t *testing.T) {
	ns := framework.Parallel(t)
	app := startMigration(ns, framework.Revert)
	migrate := ns.Object("Job", "migrate-two")

	failJob(migrate)
	app.Reaches(stepFailed, "Job $NS/migrate-two in step 0", "runs again if it is deleted", "step 1 is held back")
	ns.ConfigMap("web").AssertField(".data.key", "one")

	failed := migrate.UID()
	migrate.Delete()
	migrate.AwaitReplaced(failed)
	app.Reaches(appliedWaiting, "migrate-two")
	framework.FinishJob(migrate)
	app.Ready()
	ns.ConfigMap("web").AssertField(".data.key", "two")
}

func TestLowerStepThatDegradesWithNothingWaitingHoldsNothingBack(t *testing.T) {
	ns := framework.Parallel(t)
	ns.RunDeploymentController()
	body := framework.WebFleet("web:1") + framework.ConfigMaps(inStep("web", "1"))
	app := ns.Deploy(framework.Revert, body)
	ns.Object("Deployment", "app").PatchStatus("status: {conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]}")
	app.Reaches("Healthy=False/Degraded")

	first := ns.ConfigMap("web").UID()
	ns.ConfigMap("web").Delete()
	ns.ConfigMap("web").AwaitReplaced(first)
	ns.Publish(framework.StrictMode, body)
	app.Ready()
	ns.Editor("$NS-tenant").AwaitProtected(ns.ConfigMap("web"))
}

func TestStrictModeReachesAnObjectWhoseChangeIsWaiting(t *testing.T) {
	ns := framework.Parallel(t)
	startMigration(ns, framework.Revert)
	ns.Publish(framework.StrictMode, migrating("two"))
	ns.Editor("$NS-tenant").AwaitProtected(ns.ConfigMap("web"))
	ns.ConfigMap("web").AssertField(".data.key", "one")
}

func TestRestoredObjectIsTheInstancesWhileItsStepWaits(t *testing.T) {
	ns := framework.Parallel(t)
	app := startMigration(ns, framework.StrictMode+framework.Anywhere)
	backup, saved := ns.Sibling("restored"), app.Get()
	saved.Object["spec"].(map[string]any)["templateRef"] = map[string]any{"name": "app", "namespace": ns.Name}
	web := backup.Restore(ns.ConfigMap("web").Get(), "web")
	backup.Restore(saved, "app")

	backup.Instance("app").Reaches(appliedWaiting, "migrate-two")
	web.AssertField(".data.key", "one")
	tenant := backup.Editor("$NS-tenant")
	tenant.AwaitProtected(web)
	ns.AssertRefused(tenant.TryDelete(web), "strict mode")
	backup.Instance("app").Remove()
	web.AssertAbsent()
}

func TestJobRemovedByItsTTLStillDecidesItsStep(t *testing.T) {
	ns := framework.Parallel(t)
	publish := func(version string) {
		ns.Publish(framework.Revert, migration(version, withTTL)+framework.ConfigMap(inStep("web", "1"), version))
	}
	publish("one")
	app := ns.Instantiate("app", "")
	app.Reaches(appliedWaiting)
	framework.FinishJob(ns.Object("Job", "migrate-one"))
	expireJob(t, ns.Object("Job", "migrate-one"))
	app.Ready()

	publish("two")
	app.Reaches(appliedWaiting, "migrate-two")
	failJob(ns.Object("Job", "migrate-two"))
	expireJob(t, ns.Object("Job", "migrate-two"))
	app.Reaches(stepFailed, "migrate-two", "has failed and was removed")
	ns.Settle()
	ns.ConfigMap("web").AssertField(".data.key", "one")

	publish("one")
	assert.Empty(t, app.Ready().FailedJobs)
	ns.Object("Job", "migrate-one").AssertAbsent()
}

func TestWaitingStepSurvivesARestart(t *testing.T) {
	ns := framework.Serial(t)
	app := startMigration(ns, framework.Revert)
	ns.StopManager()
	requests := ns.RecordRequests()
	ns.StartManager()
	ns.Settle()
	assert.Empty(t, requests().Writes().Lines())

	ns.StopManager()
	ns.ConfigMap("same").Destroy()
	ns.ConfigMap("web").Destroy()
	ns.StartManager()
	ns.ConfigMap("same").Await(".data.key", "rendered")
	ns.Settle()
	ns.ConfigMap("web").AssertAbsent()

	framework.FinishJob(ns.Object("Job", "migrate-two"))
	app.Ready()
	ns.ConfigMap("web").AssertField(".data.key", "two")
}

func TestEditThatALaterStepWouldRefuseRunsNoMigration(t *testing.T) {
	ns := framework.Parallel(t)
	app := startMigration(ns, framework.Revert)
	ns.Publish(framework.Revert, migration("three", "")+framework.RejectedConfigMap(inStep("web", "1")))
	app.Reaches("Applied=False/ApplyFailed", "ConfigMap $NS/web")
	ns.Object("Job", "migrate-three").AssertAbsent()
}

func TestInvalidStepFailsAndHoldsTheRestBack(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert, framework.ConfigMaps(inStep("odd", "first"), inStep("web", "1")))
	ns.Instantiate("app", "").Reaches("Applied=False/ApplyFailed", `ConfigMap $NS/odd: $P/step is "first"`)
	ns.ConfigMap("web").AssertAbsent()
}

func TestLowerStepMayInstallTheKindOfAHigherOne(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant(framework.WidgetGroup, "widgets")
	ns.Publish(framework.Revert, job("install:1", "")+framework.Manifest("Widget", "name: "+inStep("web", "1"), ""))
	app := ns.Instantiate("app", "")
	app.Reaches(appliedWaiting, "Job $NS/migrate")

	ns.InstallWidgets()
	framework.FinishJob(ns.Object("Job", "migrate"))
	app.Ready()
	ns.Object("Widget", "web").AssertAlive()
}

func TestOnlyAClaimThatWaitsForItsFirstConsumerDoesNotGate(t *testing.T) {
	ns := framework.Parallel(t)
	claim := func(name, mode string) string {
		ns.Apply("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS-" + name + "}, provisioner: example.com/disk, volumeBindingMode: " + mode + "}")
		return framework.Manifest("PersistentVolumeClaim", "name: "+name,
			"spec: {storageClassName: $NS-"+name+", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}")
	}
	ns.Publish(framework.Revert, claim("lazy", "WaitForFirstConsumer")+claim("eager", "Immediate")+framework.ConfigMaps(inStep("web", "1")))
	app := ns.Instantiate("app", "")
	app.Reaches(appliedWaiting, "PersistentVolumeClaim $NS/eager")
	ns.Settle()
	ns.ConfigMap("web").AssertAbsent()

	ns.Object("PersistentVolumeClaim", "eager").PatchStatus("status: {phase: Bound}")
	app.Ready()
}

func TestHealthRuleDecidesAStep(t *testing.T) {
	ns := framework.Parallel(t)
	body := framework.ConfigMap("bucket", "Creating") + framework.ConfigMaps(inStep("web", "1"))
	rule := func(healthy string) string {
		return framework.Revert + "health: [{kind: ConfigMap, name: bucket, healthy: \"data.key == '" + healthy + "'\"}]"
	}
	ns.Publish(rule("Available"), body)
	app := ns.Instantiate("app", "")
	app.Reaches(appliedWaiting, "ConfigMap $NS/bucket")
	ns.Publish(rule("Creating"), body)
	app.Ready()
}

func TestRolloutTakesAWaitingStepAsProgressUntilItsDeadline(t *testing.T) {
	ns := framework.Parallel(t)
	startMigration(ns, framework.Staged("maxUnavailable: 1"))
	ns.Settle()
	ns.Template("app").Reaches(rolloutProgressing, "waiting for $NS/app")
	ns.Publish(framework.Staged("maxUnavailable: 1, progressDeadlineSeconds: 1"), migrating("two")).
		Reaches(rolloutHalted, "progressDeadlineSeconds", "migrate-two")
}

func TestMigrationThatATenantsEditBreaksHaltsNoRollout(t *testing.T) {
	ns := framework.Parallel(t)
	spec := framework.Staged("minReadySeconds: 3600") + "parameters: [{name: schema, value: one}]"
	body := func(version string) string {
		return migration("{{ .parameters.schema }}", "") + framework.ConfigMap(inStep("web", "1"), version+"-{{ .parameters.schema }}")
	}
	tpl, app := ns.Publish(spec, body("a")), ns.Instantiate("app", "")
	app.Reaches(appliedWaiting)
	framework.FinishJob(ns.Object("Job", "migrate-one"))
	tpl.AwaitCounts(framework.AllHealthy(1))
	ns.Publish(spec, body("b"))
	app.Ready()

	ns.Instantiate("app", "parameters: [{name: schema, value: two}]").Reaches(appliedWaiting)
	failJob(ns.Object("Job", "migrate-two"))
	app.Reaches(stepFailed)
	app.Await(standingInRollout, "Excused")
}
