package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestAnEditedPatchRunsNoHookAndKeepsThePassword(t *testing.T) {
	ns := framework.Parallel(t)
	chart := ns.ServedChart(framework.ChartFiles{"templates/all.yaml": framework.ConfigMap("web", "'{{ .Release.Revision }}'") +
		framework.ConfigMaps("extra") + framework.Manifest("Secret", "name: db", "stringData: {key: {{ randAlphaNum 20 | quote }} }") +
		hookJob(hookMetadata("migrate", "pre-install,pre-upgrade", 0, ""), "") + hookJob(hookMetadata("unwanted", "post-install", 0, ""), "")})
	publish := func(more string) framework.Template {
		return ns.PublishChart(framework.Revert+"parameters: [{name: team, value: red}]", chart+`patches:
- patch: 'metadata: {labels: {team: {{ .parameters.team | quote }}, $P/instance-uid: forged}}'
- {target: {name: unwanted}, drop: true}
- {target: {name: web}, patch: 'metadata: {annotations: {$P/deletion-policy: Orphan}}'}
`+more)
	}
	publish("- {target: {name: migrate}, patch: 'spec: {template: {spec: {restartPolicy: OnFailure}}}'}").Reaches("Valid=True/ValidationSucceeded")
	app, migrate, web, secret := ns.Instantiate("app", ""), ns.Object("Job", "migrate"), ns.ConfigMap("web"), ns.Object("Secret", "db")
	app.Reaches(waitingForHook, "migrate")
	migrate.AssertField(".spec.template.spec.restartPolicy", "OnFailure")
	framework.FinishJob(migrate)
	hooks, password := app.Ready().Hooks, secret.Field(".data.key")
	assert.Equal(t, string(app.UID()), web.Get().GetLabels()[ns.Expand("$P/instance-uid")])

	asked := ns.RecordRequests()
	publish("- {target: {name: extra}, drop: true}")
	ns.ConfigMap("extra").AwaitGone()
	ns.Instantiate("app", "parameters: [{name: team, value: 'on'}]")
	secret.Await(".metadata.labels.team", "on")
	assert.Equal(t, hooks, app.Ready().Hooks)
	secret.AssertField(".data.key", password)
	web.AssertField(".data.key", "1")
	assert.Empty(t, asked().To("jobs").Writes().Lines())
	ns.Object("Job", "unwanted").AssertAbsent()

	publish("- {target: {kind: Ingress}, drop: true}").Reaches("Valid=False/ValidationFailed", "spec.helm.patches[3]: the target {kind: Ingress} matches nothing")
	app.Reaches("Rendered=False/TemplateExecutionFailed", "spec.helm.patches[3]")
	app.Remove()
	web.AssertOrphaned(app)
	secret.AwaitGone()
}

func TestAPatchCanPutAnObjectInALaterStep(t *testing.T) {
	ns := framework.Parallel(t)
	chart := ns.ServedChart(framework.ChartFiles{"templates/all.yaml": framework.ConfigMaps("web") + hookJob("name: prepare", "")})
	ns.PublishChart("", chart+`patches: [{target: {name: web}, patch: 'metadata: {annotations: {$P/step: "1"}}'}]`)
	app := ns.Instantiate("app", "")
	app.Reaches("Applied=Unknown/Waiting", "prepare")
	ns.ConfigMap("web").AssertAbsent()
	framework.FinishJob(ns.Object("Job", "prepare"))
	app.Ready()
	ns.ConfigMap("web").AssertAlive()
}

func TestDroppingAHookDuringARunDisturbsNoOther(t *testing.T) {
	ns := framework.Parallel(t)
	var hooks string
	for _, name := range []string{"a", "b", "c", "d"} {
		hooks += hookJob(hookMetadata(name, "pre-install", 0, ""), "")
	}
	chart := ns.ServedChart(framework.ChartFiles{"templates/all.yaml": framework.ConfigMaps("web") + hooks})
	drop := func(names ...string) {
		ns.PublishChart("", chart+"patches: [{drop: true, target: {name: "+strings.Join(names, "}}, {drop: true, target: {name: ")+"}}]")
	}
	ns.PublishChart("", chart)
	app := ns.Instantiate("app", "")
	app.Reaches(waitingForHook, "$NS/a")
	framework.FinishJob(ns.Object("Job", "a"))
	app.Reaches(waitingForHook, "$NS/b")
	failJob(ns.Object("Job", "b"))
	app.Reaches("Applied=False/HookFailed", "$NS/b")

	drop("a", "b")
	app.Reaches(waitingForHook, "$NS/c")
	framework.FinishJob(ns.Object("Job", "c"))
	app.Reaches(waitingForHook, "$NS/d")
	failJob(ns.Object("Job", "d"))
	app.Reaches("Applied=False/HookFailed", "$NS/d")

	drop("d")
	assert.Empty(t, app.Ready().Hooks.Failure)
}

func TestOnlyAPublisherMayPatchAndIsWarnedOfAFault(t *testing.T) {
	ns := framework.Parallel(t)
	author := ns.Editor("$NS-author")
	chart := ns.ServedChart(framework.ChartFiles{"templates/web.yaml": framework.ConfigMaps("web")})
	write := func(patch string) error {
		return author.Apply(framework.Manifest("Template", "name: app",
			"spec:\n"+framework.Indent("applyAs: InstanceServiceAccount\nhelm:\n"+framework.Indent(chart+"patches: ["+patch+"]"))))
	}
	require.NoError(t, write(""))
	ns.AssertRefused(write("{drop: true}"), "may not escalate", "only a publisher may patch a chart")

	ns.Permit("", author.Name, "escalate", "templates.templates.v2.stakater.com")
	ns.Template("app").Reaches("Valid=True/ValidationSucceeded")
	framework.Eventually(t, func() error { return write("{optional: true}") })
	assert.Contains(t, strings.Join(*author.Warnings, "\n"), "spec.helm.patches[0]: it does nothing")
	ns.Template("app").Reaches("Valid=False/SpecInvalid", "spec.helm.patches[0]: it does nothing")
	// A new text each time, since an unchanged spec is not looked at, and a slow worker gives no warning.
	framework.Eventually(t, func() error {
		require.NoError(t, write(fmt.Sprintf("{patch: text-%d}", framework.NextID())))
		if said := strings.Join(*author.Warnings, "\n"); !strings.Contains(said, "spec.helm.patches[0].patch: it prints a single value") {
			return fmt.Errorf("the warnings are %q", said)
		}
		return nil
	})
	assert.NotContains(t, strings.Join(*author.Warnings, "\n"), "valuesTemplate")
}
