package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	standingInRollout = ".status.revision.state"
	// blameParameters are those of blameFleet. The API server judges "key", and only the Deployment's status "image".
	blameParameters = "parameters: [{name: key, value: key}, {name: image, value: 'web:1'}, {name: size, type: number, value: 1}]\n"
)

// blameFleet renders a ConfigMap and a Deployment, both of which differ from one version to the next.
func blameFleet(version string) string {
	return `{{ if lt (int .parameters.size) 0 }}{{ fail "size is negative" }}{{ end }}` + "\n" +
		framework.Manifest("ConfigMap", "name: '{{ .instance.name }}'", "data: {'{{ .parameters.key }}': "+version+"}") +
		framework.Deployment("name: '{{ .instance.name }}'", "web", 1, "[{name: "+version+", image: '{{ .parameters.image }}'}]")
}

// startLingeringRollout moves the first of two instances, which then holds the only turn for an hour.
func startLingeringRollout(ns *framework.Namespace, firstSpec string) (tpl framework.Template, first, second framework.Instance) {
	ns.T.Helper()
	ns.RunDeploymentController()
	spec := framework.Staged("maxUnavailable: 1, minReadySeconds: 3600") + blameParameters
	tpl = ns.Publish(spec, blameFleet("one"))
	first, second = ns.Instantiate("app-000", firstSpec), ns.Instantiate("app-001", "")
	tpl.AwaitCounts(framework.AllHealthy(2))
	ns.Publish(spec, blameFleet("two")).Reaches(rolloutProgressing, "1 of 2")
	first.Ready()
	first.Reaches("Healthy=True/Healthy")
	return tpl, first, second
}

func TestATenantsMistakeAfterItsTurnHaltsNoRollout(t *testing.T) {
	t.Parallel()
	edit := func(spec string) func(*framework.Namespace) {
		return func(ns *framework.Namespace) {
			require.NoError(ns.T, ns.Editor("$NS-tenant").Apply(framework.InstanceManifest("app-000", spec)))
		}
	}
	for name, c := range map[string]struct {
		mistake func(*framework.Namespace)
		shows   string
	}{
		"a mistyped name":                 {edit("parameters: [{name: siez, value: 2}]"), "Ready=False/InvalidParameter"},
		"a source that is deleted":        {func(ns *framework.Namespace) { ns.ConfigMap("source").Delete() }, "Ready=False/ParameterResolutionFailed"},
		"a value that does not render":    {edit("parameters: [{name: size, value: -1}]"), "Ready=False/TemplateExecutionFailed"},
		"a value that the server refuses": {edit("parameters: [{name: key, value: 'not a key!'}]"), "Ready=False/ApplyFailed"},
		"an image that does not start": {
			func(ns *framework.Namespace) { ns.Apply(framework.ConfigMap("source", framework.BadImage)) }, "Healthy=False/Degraded",
		},
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Apply(framework.ConfigMap("source", "web:1"))
			tpl, first, second := startLingeringRollout(ns, framework.Sourced(framework.FromConfigMapKey("image", "source")))

			c.mistake(ns)
			first.Reaches(c.shows)
			first.Await(standingInRollout, "Excused")
			second.Ready()
			tpl.Reaches(rolloutProgressing, "2 of 2", "waiting for $NS/app-001")

			ns.Publish(framework.Staged("maxUnavailable: 1")+blameParameters, blameFleet("three")).Reaches(rolloutComplete)
			ns.ConfigMap("app-001").AssertField(".data.key", "three")
		})
	}
}

func TestWhatOnlyTheNewRevisionRefusesHaltsTheRollout(t *testing.T) {
	ns := framework.Parallel(t)
	tpl, first, _ := startLingeringRollout(ns, "")
	spec := framework.Staged("maxUnavailable: 1, minReadySeconds: 3600") + blameParameters
	const picky = `{{ if eq (int .parameters.size) 2 }}{{ fail "no longer allowed" }}{{ end }}` + "\n"
	ns.Publish(spec, picky+blameFleet("three"))
	first.Ready()

	ns.Instantiate("app-000", "parameters: [{name: siez, value: 2}]")
	first.Await(standingInRollout, "Excused")
	ns.Instantiate("app-000", "parameters: [{name: size, value: 2}]")
	tpl.Reaches(rolloutHalted, "app-000 is Failed", "no longer allowed")

	// It is compared with the last revision that it worked on, and not with the one that broke it.
	ns.Publish(spec, picky+blameFleet("four")).Reaches(rolloutHalted, "1 of 2", "no longer allowed")
	ns.Publish(spec, blameFleet("five")+framework.RejectedConfigMap("added")).Reaches(rolloutHalted, "1 of 2", "ApplyFailed")
	ns.Publish(framework.Staged("maxUnavailable: 1")+"parameters: [{name: needed, required: true}]", framework.SettingsFleet("six")).
		Reaches(rolloutHalted, "1 of 2", "InvalidParameter")
}

func TestAMistakeLiftsNoHaltAndOutlastsNone(t *testing.T) {
	ns := framework.Parallel(t)
	spec := framework.Staged("maxUnavailable: 1")
	tpl := ns.Publish(spec, framework.SettingsFleet("first"))
	fleet := ns.InstantiateFleet(2)
	tpl.AwaitCounts(framework.AllHealthy(2))
	ns.Publish(spec, `{{ fail "a bad edit" }}`).Reaches(rolloutHalted, "1 of 2")

	ns.Instantiate("app-000", "parameters: [{name: unknown, value: x}]").Reaches("Ready=False/InvalidParameter")
	ns.Settle()
	fleet[0].AssertField(standingInRollout, "Broken")
	fleet[1].Reaches(framework.RolloutPending)

	ns.Publish(spec, framework.SettingsFleet("third")).Reaches(rolloutComplete)
	ns.ConfigMap("app-001").AssertField(".data.key", "third")
	tpl.AwaitStoredRevisions(1)
}

func TestAdmissionJudgesAnInstanceByTheRevisionThatItIsOn(t *testing.T) {
	ns := framework.Parallel(t)
	tenant := ns.Editor("$NS-tenant")
	tpl := ns.Publish(framework.Staged("")+"parameters: [{name: old, value: x}]", framework.SettingsFleet("first"))
	held := ns.Instantiate("held", "")
	tpl.AwaitCounts(framework.AllHealthy(1))
	const renamed = "parameters: [{name: new, required: true}]\n"
	ns.PublishAs("other", framework.Staged("paused: true")+renamed, framework.SettingsFleet("other")).Reaches(rolloutComplete)
	ns.Publish(framework.Staged("paused: true")+renamed, framework.SettingsFleet("second")).Reaches(rolloutPaused)
	held.Reaches(framework.RolloutPending)
	ns.Settle()

	// A new instance starts on the last complete revision too.
	for _, name := range []string{"held", "newcomer"} {
		require.NoError(t, tenant.Apply(framework.InstanceManifest(name, "parameters: [{name: old, value: edited}]")))
		assert.Empty(t, *tenant.Warnings, name)
		ns.Instance(name).Reaches("Ready=True/Reconciled")
	}
	require.NoError(t, tenant.Apply(framework.InstanceManifest("held", "parameters: [{name: new, value: early}]")))
	assert.Equal(t, framework.WarningLog{`parameter "new": is unknown to the Template, which declares old`}, *tenant.Warnings)
	held.Reaches("Ready=False/InvalidParameter")

	require.NoError(t, tenant.Apply(framework.Manifest("TemplateInstance", "name: held",
		"spec: {templateRef: {name: other}, parameters: [{name: new, value: moved}]}")))
	assert.Empty(t, *tenant.Warnings, "its revision says nothing of another Template")
}

// Each render outlasts the moment for which a reconcile waits, so the trial spans several.
func TestSlowRevisionsAreComparedToo(t *testing.T) {
	ns := framework.Parallel(t)
	const slow = `{{ if ne .instance.name "dry-run" }}{{ range 2000 }}{{ range 2000 }}{{ end }}{{ end }}{{ end }}`
	spec := framework.Staged("minReadySeconds: 3600") + framework.GreetingParameter
	refusing := func(word string) string {
		return slow + `{{ if eq .parameters.greeting "mistake" "` + word + `" }}{{ fail .parameters.greeting }}{{ end }}` + "\n" + framework.SettingsFleet(word)
	}
	tpl := ns.Publish(spec, refusing("first"))
	app := ns.Instantiate("app", "")
	tpl.AwaitCounts(framework.AllHealthy(1))
	ns.Publish(spec, refusing("second"))
	app.Ready()

	ns.Instantiate("app", framework.Greet("second"))
	tpl.Reaches(rolloutHalted, "app is Failed")
	ns.Instantiate("app", framework.Greet("mistake")).Reaches("Ready=False/TemplateExecutionFailed", "mistake")
	ns.Publish(spec, refusing("third")).Reaches(rolloutComplete)
	app.AssertField(standingInRollout, "Excused")
}
