package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestInstancesThatWaitForAVersionTakeTurnsWithinTheBudget(t *testing.T) {
	ns := framework.Parallel(t)
	deployments := ns.RunDeploymentController()
	second := framework.Version("2") + framework.GreetingParameter
	tpl := ns.Publish(framework.Staged("")+framework.Version("1"), framework.WebFleet("web:1"))
	for _, name := range []string{"a-repinned", "b-repinned", "c-unpinned"} {
		ns.Pin(name, "1", "").Reaches("Healthy=True/Healthy")
	}

	// With parameters for the next version they are not Ready meanwhile, which is no excuse to move all at once.
	ns.Publish(framework.Staged("paused: true")+second, framework.WebFleet(framework.BadImage)).Reaches(rolloutPaused)
	for _, waiting := range []framework.Instance{
		ns.Pin("a-repinned", "2", framework.Greet("hi")), ns.Pin("b-repinned", "2", framework.Greet("hi")), ns.Instantiate("c-unpinned", framework.Greet("hi")),
	} {
		waiting.Reaches("Ready=Unknown/Waiting", `version "2"`)
	}
	ns.Publish(framework.Staged("maxUnavailable: 1")+second, framework.WebFleet(framework.BadImage)).Reaches(rolloutHalted, "1 of 3", "a-repinned")
	assert.Equal(t, []string{"a-repinned"}, deployments.EverRan(framework.BadImage))

	// The halt of an earlier version is told too.
	third := framework.Version("3") + framework.GreetingParameter
	ns.Publish(framework.Staged("maxUnavailable: 1")+third, framework.WebFleet("web:3")).Reaches(rolloutComplete)
	tpl.AwaitEvent("Warning/VersionHalted")
	const halted = `$M_versions_halted{template="app",template_namespace="$NS"}`
	ns.AwaitMetricValue(halted, 1)

	// Without spec.rollout, nothing is left of it.
	panics := ns.RecordLog("$NS", "panic")
	ns.Publish(framework.Revert+third, framework.WebFleet("web:3"))
	ns.Object("Deployment", "b-repinned").Await(firstImage, framework.BadImage)
	ns.AwaitMetricValue(halted, 0)
	assert.Empty(t, panics())
}

func TestASetMovesItsPinAndItsParametersInTurn(t *testing.T) {
	ns := framework.Parallel(t)
	staged, body := framework.Staged("maxUnavailable: 1"), framework.SettingsFleet("'{{ .parameters.greeting }}'")
	second := framework.Version("2") + framework.GreetingParameter
	teams := []*framework.Namespace{ns.Sibling("a", framework.Tenant), ns.Sibling("b", framework.Tenant)}
	pin := func(version, parameters string) framework.Set {
		ns.Apply(framework.PinnedSetManifest("rail", version, parameters))
		return framework.Set{Object: ns.Object("TemplateInstanceSet", "rail")}
	}
	expect := func(value string) {
		t.Helper()
		for _, team := range teams {
			team.ConfigMap("rail").Await(".data.key", value)
		}
	}
	ns.Publish(staged+framework.Version("1"), framework.SettingsFleet("old"))
	pin("1", "").Serves(2)

	// No instance has tried version 2, so the set's own rollout is what stops it.
	ns.Publish(staged+second, body+`{{ if eq .parameters.greeting "bad" }}{{ fail "on purpose" }}{{ end }}`).Reaches(rolloutComplete)
	pin("2", framework.Greet("bad")).Reaches(rolloutHalted, "1 of 2")
	teams[1].Instance("rail").AssertField(".spec.templateRef.version", "1")
	pin("2", framework.Greet("hi")).Serves(2)
	expect("hi")

	// A set's pin is retired like any other.
	ns.Publish(staged+framework.Version("3")+framework.GreetingParameter+"retiredVersions: ['2']\n", framework.SettingsFleet("fixed"))
	expect("fixed")
	ns.CLI(framework.PinnedSetManifest("rail", "2", framework.Greet("hi")), "diff -n $NS -f -").Exits(0, "is retired")
}

func TestAPinOutlastsASuspensionItsTemplateAndARetirement(t *testing.T) {
	ns := framework.Parallel(t)
	publish := func(spec, version, value string) framework.Template {
		return ns.Publish(spec+framework.Version(version), framework.SettingsFleet(value)+framework.ConfigMap("'{{ .instance.name }}-"+version+"'", value))
	}
	tpl := publish(framework.Revert, "1", "first")
	pinned := ns.Pin("pinned", "1", "")
	pinned.Ready()
	ns.Pin("pinned", "1", "suspend: true").Reaches("Synced=False/Suspended")
	publish(framework.Revert, "1", "corrected")
	publish(framework.Revert, "2", "new")
	ns.Instantiate("follower", "").Ready()
	ns.ConfigMap("pinned").AssertField(".data.key", "first")
	ns.Pin("pinned", "1", "").Ready()
	ns.ConfigMap("pinned").AssertField(".data.key", "corrected")

	// A Template that is made again has no history. The message's way back touches no object.
	versions := func() []string {
		return []string{ns.ConfigMap("pinned-1").Version(), ns.ConfigMap("follower-2").Version()}
	}
	before, paused := versions(), framework.Staged("paused: true")
	tpl.Destroy()
	publish(framework.Revert, "2", "new")
	pinned.Reaches(versionNotFound, "publish that again", "spec.rollout.paused")
	publish(paused, "1", "corrected").Reaches(rolloutPaused)
	publish(paused, "2", "new")
	ns.Settle()
	pinned.Ready()
	assert.Equal(t, before, versions())

	// A suspended instance leaves a retired version once it is resumed, and returns in turn when that is taken back.
	ns.Pin("pinned", "1", "suspend: true").Reaches("Synced=False/Suspended")
	publish(framework.Staged("")+"retiredVersions: ['1']\n", "2", "new").Reaches(rolloutComplete)
	pinned.Reaches(versionRetired)
	ns.ConfigMap("pinned").AssertField(".data.key", "corrected")
	ns.Pin("pinned", "1", "")
	ns.ConfigMap("pinned").Await(".data.key", "new")
	publish(paused, "2", "new")
	pinned.Reaches(framework.RolloutPending, "status.versions")
	publish(framework.Staged("")+"revisionHistoryLimit: 1\n", "2", "new")
	ns.ConfigMap("pinned").Await(".data.key", "corrected")

	// Its deletion takes the objects of its own version, and frees that revision.
	pinned.Remove()
	ns.ConfigMap("pinned-1").AssertAbsent()
	tpl.AwaitStoredRevisions(1)
}
