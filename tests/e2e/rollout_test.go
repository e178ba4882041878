package e2e

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

const (
	rolloutComplete    = "RolledOut=True/Complete"
	rolloutHalted      = "RolledOut=False/Halted"
	rolloutPaused      = "RolledOut=False/Paused"
	rolloutProgressing = "RolledOut=False/Progressing"

	firstImage = ".spec.template.spec.containers[0].image"
)

func TestBadEditStopsAtTheFirstFewOfAHundred(t *testing.T) {
	framework.Isolated(t, func(ns *framework.Namespace) {
		t, deployments, spec := ns.T, ns.RunDeploymentController(), framework.Staged("maxUnavailable: 5%")
		tpl := ns.Publish(spec, framework.WebFleet("web:1"))
		fleet := ns.InstantiateFleet(100)
		tpl.AwaitCounts(framework.AllHealthy(100))
		deployments.TakePeak()

		ns.Publish(spec, framework.WebFleet(framework.BadImage))
		// Any of the first five may break before the others have taken their turns.
		framework.Eventually(t, func() error {
			if len(deployments.EverRan(framework.BadImage)) == 0 {
				return errors.New("no instance has moved")
			}
			return nil
		})
		ns.CrashManager()
		ns.StartManager()
		tpl.Reaches(rolloutHalted, "$NS/"+deployments.EverRan(framework.BadImage)[0]+" is Degraded", "Deployment")

		held := fleet[99].Reaches(framework.RolloutPending)
		assert.EqualValues(t, "Ready", held.Phase)
		assert.EqualValues(t, 1, held.ResolvedTemplateRef.Generation)
		last := ns.Object("Deployment", "app-099")
		last.JSONPatch("[{op: replace, path: /spec/template/spec/containers/0/image, value: 'web:drifted'}]")
		last.Await(firstImage, "web:1")
		ns.Instantiate("newcomer", "").Reaches(framework.RolloutPending)
		assert.Equal(t, "web:1", ns.Object("Deployment", "newcomer").Field(firstImage))
		ns.Settle()
		assert.Subset(t, []string{"app-000", "app-001", "app-002", "app-003", "app-004"}, deployments.EverRan(framework.BadImage))

		ns.Publish(spec, framework.WebFleet("web:1")).Reaches(rolloutComplete)
		tpl.AwaitCounts(framework.AllHealthy(101))
		deployments.TakePeak()

		start, before := time.Now(), len(framework.AllRequests(t))
		ns.Publish(spec, framework.WebFleet("web:2"))
		ns.Object("Deployment", "app-040").Await(firstImage, "web:2")
		ns.CrashManager()
		ns.StartManager()
		tpl.Reaches(rolloutComplete)
		tpl.AwaitCounts(framework.AllHealthy(101))
		assert.Len(t, deployments.EverRan("web:2"), 101)
		assert.LessOrEqual(t, deployments.TakePeak(), 5)
		tpl.AwaitStoredRevisions(1)

		// A slower machine only raises this bound. The start, the restart and the end are not paced.
		writes := framework.AllRequests(t)[before:].To("templates/status").Where(func(r controlplane.Request) bool { return r.Code == http.StatusOK })
		assert.LessOrEqual(t, len(writes), int(time.Since(start).Seconds())+5, "about one write a second")
	})
}

func TestNextEditGoesFirstToThoseThatTheLastOneBroke(t *testing.T) {
	ns := framework.Parallel(t)
	deployments, spec := ns.RunDeploymentController(), framework.Staged("maxUnavailable: 1")
	tpl := ns.Publish(spec, framework.WebFleet("web:1"))
	ns.InstantiateFleet(3)
	tpl.AwaitCounts(framework.AllHealthy(3))

	ns.Publish(spec, framework.WebFleet(`{{ eq .instance.name "app-001" | ternary "`+framework.BadImage+`" "web:2" }}`)).Reaches(rolloutHalted, "app-001")
	tpl.AwaitCounts(v2alpha1.InstanceCounts{Total: 3, Updated: 2, Ready: 3, Healthy: 2})

	ns.Publish(spec, framework.WebFleet("web:3")).Reaches(rolloutComplete)
	assert.Equal(t, []string{"app-001", "app-000", "app-002"}, deployments.EverRan("web:3"))
}

func TestInstanceThatFailsOrOverrunsItsDeadlineHaltsTheRollout(t *testing.T) {
	ns := framework.Parallel(t)
	deployments, spec := ns.RunDeploymentController(), framework.Staged("maxUnavailable: 1, progressDeadlineSeconds: 1")
	tpl := ns.Publish(spec, framework.WebFleet("web:1"))
	fleet := ns.InstantiateFleet(2)
	tpl.AwaitCounts(framework.AllHealthy(2))

	ns.Publish(spec, framework.WebFleet(framework.StuckImage)).Reaches(rolloutHalted, "app-000", "progressDeadlineSeconds")
	assert.Equal(t, []string{"app-000"}, deployments.EverRan(framework.StuckImage))

	ns.Publish(spec, "{{ .parameters.misspelt }}").Reaches(rolloutHalted, "app-000 is Failed (TemplateExecutionFailed", "misspelt")
	assert.EqualValues(t, "Ready", fleet[1].Reaches(framework.RolloutPending).Phase)
}

func TestHaltLiftsWhenTheBrokenRecoverAreSuspendedOrDeleted(t *testing.T) {
	ns := framework.Parallel(t)
	spec := framework.Staged("maxUnavailable: 1") + framework.GreetingParameter
	tpl := ns.Publish(spec, framework.SettingsFleet("first"))
	fleet := ns.InstantiateFleet(3)
	tpl.AwaitCounts(framework.AllHealthy(3))

	ns.Publish(spec, `{{ if eq .parameters.greeting "hello" }}{{ fail "say something else" }}{{ end }}`+"\n"+framework.SettingsFleet("second"))
	tpl.Reaches(rolloutHalted, "1 of 3", "app-000 is Failed")
	ns.Instantiate("app-000", framework.Greet("hi"))
	tpl.Reaches(rolloutHalted, "2 of 3", "app-001 is Failed")
	fleet[1].Patch("spec: {suspend: true}")
	tpl.Reaches(rolloutHalted, "2 of 2", "app-002 is Failed")
	fleet[2].Remove()
	tpl.Reaches(rolloutComplete)
}

func TestFrozenInstancesAreNotStagedUntilSyncIsOn(t *testing.T) {
	ns := framework.Parallel(t)
	const paused = "rollout: {paused: true}\n"
	tpl := ns.Publish(framework.Frozen+paused, framework.SettingsFleet("first"))
	early := ns.Instantiate("early", "")
	// The first revision outlasts the edit only if the Template's controller has seen an instance on it.
	tpl.AwaitCounts(framework.AllHealthy(1))

	ns.Publish(framework.Frozen+paused, framework.SettingsFleet("second")).Reaches("Valid=True/ValidationSucceeded")
	ns.Instantiate("late", "").Ready()
	tpl.AwaitCounts(v2alpha1.InstanceCounts{Total: 2, Updated: 1, Ready: 2, Healthy: 2, FrozenBehind: 1})
	assert.Empty(t, framework.Message(tpl.Reaches("Valid=True/ValidationSucceeded").Conditions, "RolledOut"))

	ns.Publish(framework.Revert+paused, framework.SettingsFleet("second")).Reaches(rolloutPaused, "1 of 2")
	early.Reaches(framework.RolloutPending)
	ns.ConfigMap("early").Patch("data: {key: drifted}")
	ns.ConfigMap("early").Await(".data.key", "first")
}

func TestWavesGoInOrderAndWaitForMinReadySeconds(t *testing.T) {
	ns := framework.Parallel(t)
	spec := framework.Staged("minReadySeconds: 3600, waves: [{matchLabels: {wave: $NS-1}}, {matchLabels: {wave: $NS-2}}]")
	tpl := ns.Publish(spec, framework.SettingsFleet("first"))
	tenants := []*framework.Namespace{ns.Sibling("z"), ns.Sibling("m"), ns}
	ns.Object("Namespace", "$NS-z").Patch("metadata: {labels: {wave: $NS-1}}")
	ns.Object("Namespace", "$NS-m").Patch("metadata: {labels: {wave: $NS-2}}")
	for _, tenant := range tenants {
		tenant.InstantiateFleet(2)
	}
	tpl.AwaitCounts(framework.AllHealthy(6))

	ns.Publish(spec, framework.SettingsFleet("second")).Reaches(rolloutProgressing, "2 of 6", "$NS-z/app-000, $NS-z/app-001")
	tenants[0].Instance("app-001").Ready()
	ns.Settle()
	assert.Equal(t, "first", tenants[1].ConfigMap("app-000").Field(".data.key"), "healthy, but not for long enough")

	ns.Publish(strings.Replace(spec, "3600", "1", 1), framework.SettingsFleet("second")).Reaches(rolloutComplete)
	middle, last := tenants[1].Instance("app-001").Ready().Revision, tenants[2].Instance("app-000").Ready().Revision
	assert.True(t, middle.Since.Before(last.Since), "the unmatched namespace goes last")
}

func TestUnhealthyAndSuspendedInstancesNeitherHaltNorCount(t *testing.T) {
	ns := framework.Parallel(t)
	spec := framework.Staged("maxUnavailable: 1")
	tpl := ns.Publish(spec, framework.SettingsFleet("first"))
	fleet := ns.InstantiateFleet(3)
	tpl.AwaitCounts(framework.AllHealthy(3))
	ns.Instantiate("app-000", "parameters: [{name: unknown, value: x}]").Reaches("Ready=False/InvalidParameter")
	ns.Instantiate("app-001", "suspend: true").Reaches("Synced=False/Suspended")
	tpl.AwaitCounts(v2alpha1.InstanceCounts{Total: 3, Updated: 3, Ready: 2, Healthy: 2, Failed: 1})

	ns.Publish(spec, framework.SettingsFleet("second")).Reaches(rolloutComplete)
	assert.Equal(t, "second", ns.ConfigMap("app-002").Field(".data.key"))
	assert.Equal(t, "first", ns.ConfigMap("app-001").Field(".data.key"))

	fleet[1].Patch("spec: {suspend: false}")
	ns.ConfigMap("app-001").Await(".data.key", "second")
}

func TestPausedRolloutHoldsEveryoneOnTheirOwnGeneration(t *testing.T) {
	ns := framework.Parallel(t)
	const strictly = "sync: {mode: strict}\n" + framework.GreetingParameter
	body := func(word string) string { return framework.SettingsFleet("'{{ .parameters.greeting }} " + word + "'") }
	tpl := ns.Publish(framework.Anywhere+strictly, body("first"))
	app, settings := ns.Instantiate("app", ""), ns.ConfigMap("app")
	elsewhere := ns.Sibling("b").Instantiate("app", "")
	tpl.AwaitCounts(framework.AllHealthy(2))
	tpl.AwaitStoredRevisions(0)

	// One edit brings the rollout, a change, and an exemption from the prune limit.
	lenient := "sync: {mode: strict, ignoreFields: [data]}\n" + framework.GreetingParameter
	ns.Publish(framework.Anywhere+lenient+"rollout: {paused: true}", body("second")).Reaches(rolloutPaused)
	app.Reaches(framework.RolloutPending)
	tpl.AwaitStoredRevisions(2)
	assert.ErrorContains(t, ns.TryApply(framework.ConfigMap("app", "edited")), "denied the request")

	ns.Instantiate("app", framework.Greet("hi")).Reaches(framework.RolloutPending)
	settings.Await(".data.key", "hi first")
	ns.Instantiate("newcomer", "").Reaches(framework.RolloutPending)
	assert.Equal(t, "hello first", ns.ConfigMap("newcomer").Field(".data.key"))

	ns.Publish(framework.Revert+framework.GreetingParameter+"rollout: {paused: true}", body("second"))
	elsewhere.Reaches("Ready=False/NamespaceNotPermitted")
	framework.Eventually(t, func() error { return ns.TryApply(framework.ConfigMap("app", "edited")) })
	settings.Await(".data.key", "hi first")

	ns.Publish(framework.Revert+framework.GreetingParameter+"rollout: {paused: false}", body("second")).Reaches(rolloutComplete)
	assert.Equal(t, "hi second", settings.Field(".data.key"))

	ns.Publish(framework.Revert+framework.GreetingParameter, body("second"))
	tpl.AwaitStoredRevisions(0)
}

func TestPausingStartsNoRollout(t *testing.T) {
	ns := framework.Parallel(t)
	tpl := ns.Publish(framework.Staged("maxUnavailable: 1"), framework.SettingsFleet("first"))
	app := ns.InstantiateFleet(1)[0]
	revision := app.Ready().Revision
	before := tpl.Reaches(rolloutComplete).Rollout

	assert.Equal(t, before, ns.Publish(framework.Staged("paused: true"), framework.SettingsFleet("first")).Reaches(rolloutComplete).Rollout)
	assert.Equal(t, revision, app.Ready().Revision)
	app.Reaches("Synced=True/SyncActive")

	app.Remove()
	tpl.Remove()
	tpl.AwaitStoredRevisions(0)
}

func TestFaultyRolloutSpecHoldsTheInstancesAndFailsNone(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Staged("maxUnavailable: 1"), framework.SettingsFleet("first"))
	app := ns.InstantiateFleet(1)[0]
	app.Ready()

	tpl := ns.Publish(framework.Staged("maxUnavailable: 0"), framework.SettingsFleet("second"))
	tpl.Reaches("Valid=False/SpecInvalid", "spec.rollout", "maxUnavailable is 0")
	tpl.Reaches(rolloutPaused, "corrected")
	assert.EqualValues(t, "Ready", app.Reaches(framework.RolloutPending).Phase)
}

func TestTemplateCountsItsInstances(t *testing.T) {
	ns := framework.Parallel(t)
	tpl := ns.Publish(framework.Frozen, framework.SettingsFleet("first"))
	ns.InstantiateFleet(2)
	ns.Instantiate("broken", "parameters: [{name: unknown, value: x}]")
	ns.Sibling("refused").Instantiate("app", "").Reaches("Ready=False/NamespaceNotPermitted")
	tpl.AwaitCounts(v2alpha1.InstanceCounts{Total: 3, Updated: 3, Ready: 2, Healthy: 2, Failed: 1})

	ns.Publish(framework.Frozen, framework.SettingsFleet("second"))
	tpl.AwaitCounts(v2alpha1.InstanceCounts{Total: 3, Updated: 1, Ready: 2, Healthy: 2, Failed: 1, FrozenBehind: 2})
	table := strings.Split(ns.Kubectl("get", "tpl", "-o", "wide"), "\n")
	assert.Regexp(t, `INSTANCES +UPDATED +READY +HEALTHY +FAILED +FROZEN BEHIND`, table[0])
	assert.Regexp(t, ` 3 +1 +2 +2 +1 +2 `, table[1])

	ns.Instance("broken").Remove()
	tpl.Await(".status.instances.total", "2")
}
