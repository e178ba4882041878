package e2e

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/controlplane"
)

const (
	rolloutComplete    = "RolledOut=True/Complete"
	rolloutHalted      = "RolledOut=False/Halted"
	rolloutPaused      = "RolledOut=False/Paused"
	rolloutProgressing = "RolledOut=False/Progressing"

	firstImage = ".spec.template.spec.containers[0].image"
)

func TestBadEditStopsAtTheFirstFewOfAHundred(t *testing.T) {
	isolated(t, func(ns *namespace) {
		t, deployments, spec := ns.t, ns.playDeployments(), staged("maxUnavailable: 5%")
		tpl := ns.publish(spec, webFleet("web:1"))
		fleet := ns.instantiateFleet(100)
		tpl.awaitCounts(allWell(100))
		deployments.takePeak()

		ns.publish(spec, webFleet(badImage))
		// Any of the first five may break before the others have taken their turns.
		eventually(t, func() error {
			if len(deployments.everRan(badImage)) == 0 {
				return errors.New("no instance has moved")
			}
			return nil
		})
		ns.crashManager()
		ns.startManager()
		tpl.reaches(rolloutHalted, "$NS/"+deployments.everRan(badImage)[0]+" is Degraded", "Deployment")

		held := fleet[99].reaches(rolloutPending)
		assert.EqualValues(t, "Ready", held.Phase)
		assert.EqualValues(t, 1, held.ResolvedTemplateRef.Generation)
		last := ns.object("Deployment", "app-099")
		last.jsonPatch("[{op: replace, path: /spec/template/spec/containers/0/image, value: 'web:drifted'}]")
		last.await(firstImage, "web:1")
		ns.instantiate("newcomer", "").reaches(rolloutPending)
		assert.Equal(t, "web:1", ns.object("Deployment", "newcomer").field(firstImage))
		ns.settle()
		assert.Subset(t, []string{"app-000", "app-001", "app-002", "app-003", "app-004"}, deployments.everRan(badImage))

		ns.publish(spec, webFleet("web:1")).reaches(rolloutComplete)
		tpl.awaitCounts(allWell(101))
		deployments.takePeak()

		start, before := time.Now(), len(allRequests(t))
		ns.publish(spec, webFleet("web:2"))
		ns.object("Deployment", "app-040").await(firstImage, "web:2")
		ns.crashManager()
		ns.startManager()
		tpl.reaches(rolloutComplete)
		tpl.awaitCounts(allWell(101))
		assert.Len(t, deployments.everRan("web:2"), 101)
		assert.LessOrEqual(t, deployments.takePeak(), 5)
		tpl.awaitStoredRevisions(1)

		// A slower machine only raises this bound. The start, the restart and the end are not paced.
		writes := allRequests(t)[before:].to("templates/status").where(func(r controlplane.Request) bool { return r.Code == http.StatusOK })
		assert.LessOrEqual(t, len(writes), int(time.Since(start).Seconds())+5, "about one write a second")
	})
}

func TestNextEditGoesFirstToThoseThatTheLastOneBroke(t *testing.T) {
	ns := parallel(t)
	deployments, spec := ns.playDeployments(), staged("maxUnavailable: 1")
	tpl := ns.publish(spec, webFleet("web:1"))
	ns.instantiateFleet(3)
	tpl.awaitCounts(allWell(3))

	ns.publish(spec, webFleet(`{{ eq .instance.name "app-001" | ternary "`+badImage+`" "web:2" }}`)).reaches(rolloutHalted, "app-001")
	tpl.awaitCounts(v2alpha1.InstanceCounts{Total: 3, Updated: 2, Ready: 3, Healthy: 2})

	ns.publish(spec, webFleet("web:3")).reaches(rolloutComplete)
	assert.Equal(t, []string{"app-001", "app-000", "app-002"}, deployments.everRan("web:3"))
}

func TestInstanceThatFailsOrOverrunsItsDeadlineHaltsTheRollout(t *testing.T) {
	ns := parallel(t)
	deployments, spec := ns.playDeployments(), staged("maxUnavailable: 1, progressDeadlineSeconds: 1")
	tpl := ns.publish(spec, webFleet("web:1"))
	fleet := ns.instantiateFleet(2)
	tpl.awaitCounts(allWell(2))

	ns.publish(spec, webFleet(stuckImage)).reaches(rolloutHalted, "app-000", "progressDeadlineSeconds")
	assert.Equal(t, []string{"app-000"}, deployments.everRan(stuckImage))

	ns.publish(spec, "{{ .parameters.misspelt }}").reaches(rolloutHalted, "app-000 is Failed (TemplateExecutionFailed", "misspelt")
	assert.EqualValues(t, "Ready", fleet[1].reaches(rolloutPending).Phase)
}

func TestHaltLiftsWhenTheBrokenRecoverAreSuspendedOrDeleted(t *testing.T) {
	ns := parallel(t)
	spec := staged("maxUnavailable: 1") + greetingParameter
	tpl := ns.publish(spec, settingsFleet("first"))
	fleet := ns.instantiateFleet(3)
	tpl.awaitCounts(allWell(3))

	ns.publish(spec, `{{ if eq .parameters.greeting "hello" }}{{ fail "say something else" }}{{ end }}`+"\n"+settingsFleet("second"))
	tpl.reaches(rolloutHalted, "1 of 3", "app-000 is Failed")
	ns.instantiate("app-000", greet("hi"))
	tpl.reaches(rolloutHalted, "2 of 3", "app-001 is Failed")
	fleet[1].patch("spec: {suspend: true}")
	tpl.reaches(rolloutHalted, "2 of 2", "app-002 is Failed")
	fleet[2].remove()
	tpl.reaches(rolloutComplete)
}

func TestFrozenInstancesAreNotStagedUntilTheyThaw(t *testing.T) {
	ns := parallel(t)
	const paused = "rollout: {paused: true}\n"
	ns.publish(frozen+paused, settingsFleet("first"))
	early := ns.instantiate("early", "")
	early.ready()

	tpl := ns.publish(frozen+paused, settingsFleet("second"))
	tpl.reaches("Valid=True/ValidationSucceeded")
	ns.instantiate("late", "").ready()
	tpl.awaitCounts(v2alpha1.InstanceCounts{Total: 2, Updated: 1, Ready: 2, Healthy: 2, FrozenBehind: 1})
	assert.Empty(t, message(tpl.reaches("Valid=True/ValidationSucceeded").Conditions, "RolledOut"))

	ns.publish(revert+paused, settingsFleet("second")).reaches(rolloutPaused, "1 of 2")
	early.reaches(rolloutPending)
	ns.configMap("early").patch("data: {key: drifted}")
	ns.configMap("early").await(".data.key", "first")
}

func TestWavesGoInOrderAndWaitForMinReadySeconds(t *testing.T) {
	ns := parallel(t)
	spec := staged("minReadySeconds: 3600, waves: [{matchLabels: {wave: $NS-1}}, {matchLabels: {wave: $NS-2}}]")
	tpl := ns.publish(spec, settingsFleet("first"))
	tenants := []*namespace{ns.sibling("z"), ns.sibling("m"), ns}
	ns.object("Namespace", "$NS-z").patch("metadata: {labels: {wave: $NS-1}}")
	ns.object("Namespace", "$NS-m").patch("metadata: {labels: {wave: $NS-2}}")
	for _, tenant := range tenants {
		tenant.instantiateFleet(2)
	}
	tpl.awaitCounts(allWell(6))

	ns.publish(spec, settingsFleet("second")).reaches(rolloutProgressing, "2 of 6", "$NS-z/app-000, $NS-z/app-001")
	tenants[0].instance("app-001").ready()
	ns.settle()
	assert.Equal(t, "first", tenants[1].configMap("app-000").field(".data.key"), "healthy, but not for long enough")

	ns.publish(strings.Replace(spec, "3600", "1", 1), settingsFleet("second")).reaches(rolloutComplete)
	middle, last := tenants[1].instance("app-001").ready().Revision, tenants[2].instance("app-000").ready().Revision
	assert.True(t, middle.Since.Before(last.Since), "the unmatched namespace goes last")
}

func TestUnhealthyAndSuspendedInstancesNeitherHaltNorCount(t *testing.T) {
	ns := parallel(t)
	spec := staged("maxUnavailable: 1")
	tpl := ns.publish(spec, settingsFleet("first"))
	fleet := ns.instantiateFleet(3)
	tpl.awaitCounts(allWell(3))
	ns.instantiate("app-000", "parameters: [{name: unknown, value: x}]").reaches("Ready=False/InvalidParameter")
	ns.instantiate("app-001", "suspend: true").reaches("Synced=False/Suspended")
	tpl.awaitCounts(v2alpha1.InstanceCounts{Total: 3, Updated: 3, Ready: 2, Healthy: 2, Failed: 1})

	ns.publish(spec, settingsFleet("second")).reaches(rolloutComplete)
	assert.Equal(t, "second", ns.configMap("app-002").field(".data.key"))
	assert.Equal(t, "first", ns.configMap("app-001").field(".data.key"))

	fleet[1].patch("spec: {suspend: false}")
	ns.configMap("app-001").await(".data.key", "second")
}

func TestPausedRolloutHoldsEveryoneOnTheirOwnGeneration(t *testing.T) {
	ns := parallel(t)
	const strictly = "sync: {mode: strict}\n" + greetingParameter
	body := func(word string) string { return settingsFleet("'{{ .parameters.greeting }} " + word + "'") }
	tpl := ns.publish(anywhere+strictly, body("first"))
	app, settings := ns.instantiate("app", ""), ns.configMap("app")
	elsewhere := ns.sibling("b").instantiate("app", "")
	tpl.awaitCounts(allWell(2))
	tpl.awaitStoredRevisions(0)

	// One edit brings the rollout, a change, and an exemption from the guard.
	lenient := "sync: {mode: strict, ignoreFields: [data]}\n" + greetingParameter
	ns.publish(anywhere+lenient+"rollout: {paused: true}", body("second")).reaches(rolloutPaused)
	app.reaches(rolloutPending)
	tpl.awaitStoredRevisions(2)
	assert.ErrorContains(t, ns.tryApply(configMap("app", "edited")), "denied the request")

	ns.instantiate("app", greet("hi")).reaches(rolloutPending)
	settings.await(".data.key", "hi first")
	ns.instantiate("newcomer", "").reaches(rolloutPending)
	assert.Equal(t, "hello first", ns.configMap("newcomer").field(".data.key"))

	ns.publish(revert+greetingParameter+"rollout: {paused: true}", body("second"))
	elsewhere.reaches("Ready=False/NamespaceNotPermitted")
	eventually(t, func() error { return ns.tryApply(configMap("app", "edited")) })
	settings.await(".data.key", "hi first")

	ns.publish(revert+greetingParameter+"rollout: {paused: false}", body("second")).reaches(rolloutComplete)
	assert.Equal(t, "hi second", settings.field(".data.key"))

	ns.publish(revert+greetingParameter, body("second"))
	tpl.awaitStoredRevisions(0)
}

func TestPausingStartsNoRollout(t *testing.T) {
	ns := parallel(t)
	tpl := ns.publish(staged("maxUnavailable: 1"), settingsFleet("first"))
	app := ns.instantiateFleet(1)[0]
	revision := app.ready().Revision
	before := tpl.reaches(rolloutComplete).Rollout

	assert.Equal(t, before, ns.publish(staged("paused: true"), settingsFleet("first")).reaches(rolloutComplete).Rollout)
	assert.Equal(t, revision, app.ready().Revision)
	app.reaches("Synced=True/SyncActive")

	app.remove()
	tpl.remove()
	tpl.awaitStoredRevisions(0)
}

func TestFaultyRolloutSpecHoldsTheInstancesAndFailsNone(t *testing.T) {
	ns := parallel(t)
	ns.publish(staged("maxUnavailable: 1"), settingsFleet("first"))
	app := ns.instantiateFleet(1)[0]
	app.ready()

	tpl := ns.publish(staged("maxUnavailable: 0"), settingsFleet("second"))
	tpl.reaches("Valid=False/SpecInvalid", "spec.rollout", "maxUnavailable is 0")
	tpl.reaches(rolloutPaused, "corrected")
	assert.EqualValues(t, "Ready", app.reaches(rolloutPending).Phase)
}

func TestTemplateCountsItsInstances(t *testing.T) {
	ns := parallel(t)
	tpl := ns.publish(frozen, settingsFleet("first"))
	ns.instantiateFleet(2)
	ns.instantiate("broken", "parameters: [{name: unknown, value: x}]")
	ns.sibling("refused").instantiate("app", "").reaches("Ready=False/NamespaceNotPermitted")
	tpl.awaitCounts(v2alpha1.InstanceCounts{Total: 3, Updated: 3, Ready: 2, Healthy: 2, Failed: 1})

	ns.publish(frozen, settingsFleet("second"))
	tpl.awaitCounts(v2alpha1.InstanceCounts{Total: 3, Updated: 1, Ready: 2, Healthy: 2, Failed: 1, FrozenBehind: 2})
	table := strings.Split(ns.kubectl("get", "tpl", "-o", "wide"), "\n")
	assert.Regexp(t, `INSTANCES +UPDATED +READY +HEALTHY +FAILED +FROZEN BEHIND`, table[0])
	assert.Regexp(t, ` 3 +1 +2 +2 +1 +2 `, table[1])

	ns.instance("broken").remove()
	tpl.await(".status.instances.total", "2")
}
