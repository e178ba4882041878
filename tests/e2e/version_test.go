package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	versionNotFound = "TemplateResolved=False/VersionNotFound"
	versionRetired  = "TemplateResolved=True/VersionRetired"
)

func TestAPinStaysOnTheNewestRevisionOfItsVersion(t *testing.T) {
	ns := framework.Parallel(t)
	tenant, spec := ns.Editor("$NS-tenant"), framework.StrictMode+framework.Anywhere
	first := framework.Version("1") + framework.GreetingParameter
	body := func(text string) string { return framework.SettingsFleet("'" + text + " {{ .parameters.greeting }}'") }

	// Edits that follow each other at once are all published, but a pin passes over one that could never be used.
	ns.Publish(spec+first, body("first"))
	ns.Publish(spec+first+"description: Greets.\n", body("second"))
	ns.Publish(spec+first, "{{ mistyped").Reaches("Valid=False/ValidationFailed")
	tpl := ns.Publish(spec+framework.Version("2"), framework.SettingsFleet("new"))
	pinned, follower := ns.Pin("pinned", "1", ""), ns.Instantiate("follower", "")
	assert.Equal(t, "1", pinned.Ready().Revision.Version)
	assert.Equal(t, "2", follower.Ready().Revision.Version)
	ns.ConfigMap("pinned").AssertField(".data.key", "second hello")
	tpl.AwaitHistory("1 1 0", "2 1 1", "3 1 0", "4 2 1")
	tpl.AwaitCounts(v2alpha1.InstanceCounts{Total: 2, Updated: 1, Ready: 2, Healthy: 2, Pinned: 1})
	ns.CLI("", "rollout history app -n $NS").Exits(0, "REVISION", "1 pinned", "invalid", "current")

	// It keeps the guard and its own parameters, which the current version does not have.
	tenant.AwaitProtected(ns.ConfigMap("pinned"))
	require.NoError(t, tenant.Apply(framework.PinnedManifest("pinned", "1", framework.Greet("hi"))))
	assert.Empty(t, *tenant.Warnings)
	ns.ConfigMap("pinned").Await(".data.key", "second hi")
	freed := "sync: {mode: strict, ignoreFields: [data.key]}\n" + framework.Anywhere + framework.Version("2")
	ns.Publish(freed+"revisionHistoryLimit: 1\n", framework.SettingsFleet("new"))
	tpl.AwaitHistory("2 1 1", "5 2 1")
	tpl.AwaitStoredRevisions(2)
	require.NoError(t, tenant.TryPatch(ns.ConfigMap("follower"), "data: {key: mine}"))
	ns.AssertRefused(tenant.TryPatch(ns.ConfigMap("pinned"), "data: {key: mine}"), "data.key")

	// An unknown version changes nothing, and lifts no guard.
	require.NoError(t, tenant.Apply(framework.PinnedManifest("follower", "3", "")))
	assert.Contains(t, (*tenant.Warnings)[0], `no version "3"`)
	follower.Reaches(versionNotFound, `no version "3"`, `one of "2", "1"`)
	ns.ConfigMap("follower").AssertField(".data.key", "new")
	tenant.AwaitProtected(ns.ConfigMap("follower"))
	ns.CLI("", "tree follower -n $NS").Exits(0, `pinned to version "3"`, "VersionNotFound")

	// The mode and whom the Template serves hold for every version, and a namespace that it refuses learns none of them.
	outsider := ns.Sibling("outside")
	outsider.Pin("app", "1", "").Ready()
	ns.Publish(framework.Revert+framework.Version("2")+"revisionHistoryLimit: 1\n", framework.SettingsFleet("new"))
	ns.ConfigMap("follower").Await(strictLabel, "")
	outsider.Instance("app").Reaches("Ready=False/NamespaceNotPermitted")
	outsider.Pin("app", "3", "").Reaches("Ready=False/NamespaceNotPermitted")

	// Without a version, only what is pinned stays.
	ns.Publish(framework.Revert, framework.SettingsFleet("unversioned"))
	tpl.AwaitHistory("2 1 1")
	ns.ConfigMap("pinned").Patch("data: {key: drifted}")
	ns.ConfigMap("pinned").Await(".data.key", "second hi")

	// A retired pin is no pin, also once the history has lost its version.
	ns.Publish(framework.Revert+"retiredVersions: ['1', '3']\n"+framework.GreetingParameter, body("fixed"))
	pinned.Reaches(versionRetired, `version "1"`)
	follower.Reaches(versionRetired, `version "3"`)
	ns.ConfigMap("pinned").Await(".data.key", "fixed hi")
	ns.ConfigMap("follower").Await(".data.key", "fixed hello")
	tpl.AwaitHistory()
	tpl.AwaitStoredRevisions(0)
	require.NoError(t, tenant.Apply(framework.PinnedManifest("late", "1", "")))
	assert.Contains(t, (*tenant.Warnings)[0], "is retired")
	ns.ConfigMap("late").Await(".data.key", "fixed hello")
}

func TestAPinJumpsNoQueueAndHaltsNoOtherVersion(t *testing.T) {
	ns := framework.Parallel(t)
	deployments := ns.RunDeploymentController()
	publish := func(rollout, version, image string) framework.Template {
		return ns.Publish(framework.Staged("maxUnavailable: 1, "+rollout)+framework.Version(version), framework.WebFleet(image))
	}
	runs := func(name, image string) { t.Helper(); ns.Object("Deployment", name).Await(firstImage, image) }
	tpl := publish("", "1", "web:1")
	canary, eager := ns.Instantiate("a-canary", ""), ns.Instantiate("b-eager", "")
	ns.Pin("c-pinned", "1", "")
	last := ns.Pin("d-pinned", "1", "")
	tpl.AwaitCounts(v2alpha1.InstanceCounts{Total: 4, Updated: 4, Ready: 4, Healthy: 4, Pinned: 2})

	// Within a version the pinned take turns too. They go on doing so after the next version has come.
	publish("paused: true", "1", framework.BadImage).Reaches(rolloutPaused, "0 of 4 instances")
	last.Reaches(framework.RolloutPending)
	publish("", "2", "web:2").Reaches(rolloutComplete)
	ns.Instance("c-pinned").Await(".status.revision.state", "Broken")
	framework.Eventually(t, func() error {
		return outputHas(ns.CLI("", "rollout history app -n $NS"), `Version "1": Halted: 1 of 2`)
	})
	last.Reaches(framework.RolloutPending, "status.versions")
	ns.Pin("e-new", "1", "").Ready()
	runs("e-new", "web:1")
	assert.Equal(t, []string{"c-pinned"}, deployments.EverRan(framework.BadImage))
	tpl.Await(".status.versions[0].pinned", "3")
	ns.CLI("", "rollout status app -n $NS").Exits(0, `Complete, with 3 pinned to an earlier version; version "1" is Halted`)
	ns.CLI("", "rollout undo app -n $NS").Exits(1, "revision 2", "halted", "--to-revision")

	// A correction under the old version reaches only those that are pinned to it, and first the one that it broke.
	publish("paused: true", "1", "web:1.1").Reaches(rolloutPaused)
	publish("", "2", "web:2")
	for _, name := range []string{"c-pinned", "d-pinned", "e-new"} {
		runs(name, "web:1.1")
	}
	corrected := deployments.EverRan("web:1.1")
	require.Len(t, corrected, 3)
	assert.Equal(t, "c-pinned", corrected[0])

	// A version that has halted is given to nobody else, and its parameters wait with the instance.
	ns.Publish(framework.Staged("maxUnavailable: 1")+framework.Version("3")+framework.GreetingParameter, framework.WebFleet(framework.BadImage))
	tpl.Reaches(rolloutHalted, "1 of 2 instances", "a-canary")
	ns.Pin("b-eager", "3", framework.Greet("hi")).Reaches(framework.RolloutPending, `version "3"`, "greeting")
	eager.Reaches("Ready=Unknown/Waiting")
	ns.Pin("f-new", "3", "").Reaches(framework.RolloutPending, "halted or paused")
	ns.Object("Deployment", "f-new").AssertAbsent()

	// Nor after an undo, which mends the instance that had halted it.
	tpl.Await(".status.versions[2].pinned", "2")
	ns.CLI("", "rollout undo app -n $NS").Exits(0, `version "2"`, `2 instances pinned to version "3"`)
	runs("a-canary", "web:2")
	ns.CLI("", "rollout status app -n $NS").Exits(0, `version "3" is Halted`)
	ns.CLI("", "rollout undo app -n $NS").Exits(1, "revision 6", "halted")
	assert.Equal(t, []string{"c-pinned", "a-canary"}, deployments.EverRan(framework.BadImage))

	// A version that is rolled out can be had at once, during a pause too.
	ns.Publish(framework.Staged("paused: true")+framework.Version("3")+framework.GreetingParameter, framework.WebFleet("web:3")).Reaches(rolloutPaused)
	ns.Pin("a-canary", "1", "")
	ns.Pin("c-pinned", "2", "")
	runs("a-canary", "web:1.1")
	runs("c-pinned", "web:2")
	assert.Empty(t, deployments.EverRan("web:3"))
	ns.CLI("", "rollout resume app -n $NS").Exits(0)
	runs("b-eager", "web:3")
	runs("f-new", "web:3")
	tpl.Reaches(rolloutComplete)
	assert.Empty(t, canary.Ready().Revision.State, "it is in no rollout")

	// So can the current one, by removing the pin, and what takes effect at once starts no rollout.
	number := tpl.Field(".status.rollout.number")
	ns.Instantiate("d-pinned", framework.Greet("hi"))
	runs("d-pinned", "web:3")
	tpl.Patch("spec: {description: Web., retiredVersions: ['0'], revisionHistoryLimit: 20}")
	tpl.AwaitHistory("1 1 0", "2 1 0", "4 1 2", "6 3 0", "7 2 1", "8 3 3")
	tpl.AssertField(".status.rollout.number", number)
}

func TestSetsAndFrozenInstancesKeepTheirPins(t *testing.T) {
	ns := framework.Parallel(t)
	spec := framework.Anywhere + "revisionHistoryLimit: 1\n"
	tpl := ns.Publish(spec+framework.Version("1")+framework.GreetingParameter, framework.SettingsFleet("'{{ .parameters.greeting }}'"))
	pinnedSet := func(version string) string {
		return framework.PinnedSetManifest("rail", version, framework.Greet("hi"))
	}
	ns.Apply(pinnedSet("1"))
	set := framework.Set{Object: ns.Object("TemplateInstanceSet", "rail")}
	set.Serves(0)

	// The set has no instance yet, and keeps its version all the same.
	second := spec + framework.Version("2")
	ns.Publish(second, framework.SettingsFleet("new"))
	tpl.AwaitHistory("1 1 0", "2 2 0")
	frozen := ns.Pin("frozen", "1", "")
	frozen.Ready()
	ns.Publish(second, framework.SettingsFleet("newer"))
	tpl.AwaitHistory("1 1 1", "3 2 0")
	tpl.AwaitCounts(v2alpha1.InstanceCounts{Total: 1, Ready: 1, Healthy: 1, Pinned: 1})
	frozen.Reaches("Synced=False/Frozen", "left alone")
	ns.ConfigMap("frozen").AssertField(".data.key", "hello")

	ns.Publish(framework.Revert+second, framework.SettingsFleet("newer"))
	shop := ns.Sibling("shop", framework.Tenant)
	set.Serves(1)
	shop.ConfigMap("rail").AssertField(".data.key", "hi")
	ns.Diff(framework.Revert+spec+framework.Version("3"), framework.SettingsFleet("newest"), "").Exits(1, "2 would stay the same")
	ns.CLI(framework.PinnedManifest("frozen", "1", framework.Greet("howdy")), "diff -n $NS -f -").Exits(1, `pinned to version "1"`, "key: howdy")
	ns.CLI(pinnedSet("9"), "diff -n $NS -f -").Exits(1, "VersionNotFound", `no version "9"`)
	ns.Apply(pinnedSet("9"))
	set.Reaches("Ready=False/VersionNotFound")
	shop.ConfigMap("rail").AssertField(".data.key", "hi")
}
