package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

const (
	takesSize   = "parameters: [{name: size, value: small}]\n"
	largeSize   = "parameters: [{name: size, value: large}]\n"
	sizedByName = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .instance.name }}'}, data: {key: '{{ .parameters.size }}'}}\n"
)

func diffFiles(ns *framework.Namespace, manifests string, flags ...string) framework.Result {
	ns.T.Helper()
	return ns.CLI(manifests, "diff -n $NS -f - "+strings.Join(flags, " "))
}

func instanceWith(metadata, spec string) string {
	return framework.Manifest("TemplateInstance", metadata, "spec: {"+spec+"}")
}

func TestDiffPreviewsANewInstanceAndWritesNothing(t *testing.T) {
	ns := framework.Parallel(t)
	chart := ns.ServedChart(framework.ChartFiles{
		"templates/web.yaml":    framework.ConfigMaps("web") + framework.Manifest("ConfigMap", "name: hook, annotations: {helm.sh/hook: pre-install}", ""),
		"templates/secret.yaml": framework.Manifest("Secret", "name: login", "stringData: {password: '{{ randAlphaNum 20 }}', literal: hunter2}"),
		"templates/odd.yaml":    framework.Manifest("ConfigMap", "name: odd, annotations: {helm.sh/hook: sometimes}", ""),
	})
	ns.PublishChart(framework.Revert+framework.Anywhere, helm3+chart)
	app, hidden := framework.InstanceManifest("app", ""), []string{"hunter2", framework.Base64("hunter2"), "fail"}

	through, sent := ns.ProxyAPIServer()
	r := diffFiles(ns, app, through).Exits(1, "TemplateInstance $NS/app is new.\n  With Template $NS/app, it would change\n",
		"      create ConfigMap $NS/web\n", "run hook ConfigMap $NS/hook", "+  password: '[redacted]'")
	r.Without(hidden...)
	assert.Regexp(t, `Warning: TemplateInstance \S+/app: .*a hook with an unknown event is left out`, r.Stderr)
	assert.Contains(t, sent.String(), "/templateinstances?dryRun=All")
	for request := range strings.Lines(sent.String()) {
		assert.Regexp(t, `dryRun=All|/selfsubjectaccessreviews`, request)
	}
	ns.Instance("app").AssertAbsent()

	ns.CLI(instanceWith("name: app, namespace: $NS-new", "templateRef: {name: app, namespace: $NS}"), "diff -f -").
		Exits(1, "namespace $NS-new does not exist", "create Secret $NS-new/login", "run hook ConfigMap $NS-new/hook").Without(hidden...)

	ns.Apply(framework.ConfigMap("web", "somebody's"))
	diffFiles(ns, app).Exits(1, "would fail OwnershipConflict: ConfigMap $NS/web: it already exists")
	ns.PublishChart(framework.Revert+"adopt: true\n", helm3+chart)
	diffFiles(ns, app).Exits(1, "change ConfigMap $NS/web: becomes the instance's with the policy Orphan, data.key\n", "+  key: rendered", "+    $P/instance-ref: $NS/app",
		"+    $P/deletion-policy: Orphan").Without("create ConfigMap $NS/web")
}

func TestDiffMergesAnEditedInstanceAsKubectlWould(t *testing.T) {
	t.Parallel()
	for name, apply := range map[string]string{"client-side": "apply", "server-side": "apply --server-side"} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Publish(framework.Revert+takesSize, sizedByName+"{{ range $key, $_ := .instance.labels }}\n"+framework.ConfigMaps("'{{ $key }}'")+"{{ end }}")
			applied := instanceWith("name: app, labels: {a: x, b: x}", "templateRef: {name: app}, "+largeSize)
			framework.Cluster.KubectlWithInput(t, applied, apply+" -f - -n "+ns.Name)
			app := ns.Instance("app")
			app.Ready()
			saved := ns.Kubectl("get", "ti", "app", "-o", "yaml")
			app.Patch("metadata: {labels: {others: x}}")
			ns.ConfigMap("others").Await(".data.key", "rendered")
			app.Ready()

			diffFiles(ns, applied).Exits(0, "TemplateInstance $NS/app is unchanged.", "it would stay the same").Without("Warning")
			diffFiles(ns, instanceWith("name: app, labels: {a: x}, annotations: {note: x}", "templateRef: {name: app}")).Exits(1,
				"changes in spec.parameters, metadata.labels, metadata.annotations.", "-  key: large\n+  key: small", "prune ConfigMap $NS/b").Without("$NS/others")

			clean := diffFiles(ns, strings.ReplaceAll(applied, "large", "huge")).Exits(1, "+  key: huge")
			stale := strings.NewReplacer("large", "huge", string(app.UID()), "another", "tracked-gvks: ", "tracked-gvks: old").Replace(saved)
			assert.Equal(t, clean.Stdout, diffFiles(ns, stale).Exits(1).Stdout)
		})
	}
}

func TestDiffFollowsAnInstanceThatStopsOrMoves(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert+takesSize, sizedByName)
	ns.PublishAs("other", framework.Revert, framework.ConfigMaps("moved"))
	app := ns.Instantiate("app", "")
	app.Ready()
	diffFiles(ns, instanceWith("name: app", "templateRef: {name: other}")).Exits(1, "changes in spec.templateRef", "create ConfigMap $NS/moved", "prune ConfigMap $NS/app")
	diffFiles(ns, framework.InstanceManifest("app", largeSize+"suspend: true")).Exits(1, "would not move (suspended)", "nothing would be applied").Without("large")

	app.Patch("spec: {suspend: true}")
	diffFiles(ns, framework.InstanceManifest("app", largeSize)).Exits(1, "would not move (suspended)", "spec.suspend is not in the file")
	diffFiles(ns, framework.InstanceManifest("app", largeSize+"suspend: false")).Exits(1, "changes in spec.parameters, spec.suspend", "+  key: large")

	app.Patch("spec: {suspend: false}")
	ns.Publish(framework.Frozen+takesSize, sizedByName)
	app.Reaches("Synced=False/Frozen")
	diffFiles(ns, framework.InstanceManifest("app", largeSize)+framework.InstanceManifest("fresh", "")).
		Exits(1, "would not move (frozen)\n      nothing would be applied", "create ConfigMap $NS/fresh").Without("large")

	app.JSONPatch(`[{"op": "add", "path": "/metadata/finalizers/-", "value": "example.com/hold"}]`)
	defer app.Patch("metadata: {finalizers: null}")
	app.Delete()
	diffFiles(ns, framework.InstanceManifest("app", largeSize)).Exits(1, "would not move (being deleted)")
}

func TestDiffPreviewsAHeldInstanceOnItsOwnRevision(t *testing.T) {
	ns := framework.Parallel(t)
	body := func(version string) string { return framework.SettingsFleet(version + "-{{ .parameters.size }}") }
	tpl := ns.Publish(framework.Staged("maxUnavailable: 1")+takesSize, body("v1"))
	app := ns.Instantiate("app", "")
	app.Ready()
	tpl.AwaitCounts(framework.AllHealthy(1))
	paused := framework.Staged("maxUnavailable: 1, paused: true") + takesSize
	ns.Publish(paused, body("v2"))
	app.Reaches("Synced=False/RolloutPending")

	edited := framework.InstanceManifest("app", largeSize)
	diffFiles(ns, edited+framework.InstanceManifest("fresh", "")).Exits(1, "+  key: v1-large", "+  key: v1-small", "holds it on generation 1 of the Template, which is at 2").Without("v2-")
	diffFiles(ns, edited+framework.TemplateManifest("app", paused, body("v3"))).Exits(1, "+  key: v3-large")

	// An instance that has missed a rollout moves as soon as it is resumed.
	ns.Instantiate("app", "suspend: true").Reaches("Synced=False/Suspended")
	ns.Publish(framework.Staged("maxUnavailable: 1")+takesSize, body("v2"))
	diffFiles(ns, edited).Exits(1, "+  key: v2-large").Without("holds it")
}

func TestDiffOfAHeldInstanceWhoseRevisionWasNotKept(t *testing.T) {
	ns := framework.Parallel(t)
	tpl := ns.Publish(framework.Staged("paused: true")+takesSize, sizedByName)
	app := ns.Instantiate("app", "")
	tpl.AwaitCounts(framework.AllHealthy(1))
	ns.Settle()
	app.PatchStatus("status: {revision: {name: 0123456789abcdef}}")
	diffFiles(ns, framework.InstanceManifest("app", largeSize)).Exits(1, "would not move (held)", "until its turn in the rollout").Without("ConfigMap")
}

func TestDiffOfAHeldInstanceWhoseChartIsGone(t *testing.T) {
	ns := framework.Parallel(t)
	paused, old := framework.Staged("paused: true")+takesSize, ns.ChartRepository(chartserver.Options{}, framework.GreetingChart)
	tpl := ns.PublishChart(paused, framework.ChartAt(old.URL(), "1.0.0", ""))
	app := ns.Instantiate("app", "")
	tpl.AwaitCounts(framework.AllHealthy(1))
	ns.PublishChart(paused, ns.ServedChart(framework.GreetingChart)+framework.ValuesTemplate("greeting: new"))
	app.Reaches("Synced=False/RolloutPending")
	old.SetFile("charts/web-1.0.0.tgz", nil)

	diffFiles(ns, framework.InstanceManifest("app", "")).Exits(0, "would not move (held)", "holds it on generation 1")
	diffFiles(ns, framework.InstanceManifest("app", largeSize)).Exits(1, "would fail", "holds it on generation 1")
}

func TestDiffWarnsThatAParentMayUndoAnEdit(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishAs("inner", framework.Revert+takesSize, sizedByName)
	child := func(spec string) string { return instanceWith("name: child", "templateRef: {name: inner}, "+spec) }
	ns.Deploy(framework.Revert, child(""))
	ns.Instance("child").Ready()
	diffFiles(ns, child("")).Exits(0).Without("Warning")
	diffFiles(ns, child(largeSize)).Exits(1, "+  key: large", "TemplateInstance $NS/app renders it, and may undo this edit")
}

func TestDiffPreviewsInstancesWithTheirTemplate(t *testing.T) {
	ns := framework.Parallel(t)
	const spec = framework.Revert + takesSize + "targetNamespaces: {selector: {matchLabels: {ring: one}}}\n"
	elsewhere := instanceWith("name: far, namespace: $NS-new", "templateRef: {name: app, namespace: $NS}")
	template := strings.Replace(framework.TemplateManifest("app", spec, sizedByName), "name: app", "name: app, namespace: $NS", 1)
	ns.CLI(elsewhere+template+framework.Manifest("Namespace", "name: $NS-new, labels: {ring: one}", ""), "diff -f -").
		Exits(1, "Template $NS/app is new. It has 1 instance.", "TemplateInstance $NS-new/far is new.", "create ConfigMap $NS-new/far").Without("Warning", "fail")
	ns.CLI(elsewhere+template, "diff -f -").Exits(1, "would fail NamespaceNotPermitted")

	ns.Publish(framework.Revert+takesSize, sizedByName)
	ns.Instantiate("one", "").Ready()
	ns.Instantiate("two", "").Ready()
	r := diffFiles(ns, framework.InstanceManifest("one", largeSize)+framework.TemplateManifest("app", framework.Revert+takesSize, sizedByName+framework.ConfigMaps("shared"))).
		Exits(1, "It has 2 instances.", "+  key: large", "TemplateInstance $NS/one changes in spec.parameters.", "$NS/two would create ConfigMap $NS/shared too")
	assert.Equal(t, 1, strings.Count(r.Stdout, ns.Expand("=== TemplateInstance $NS/one")))
}

func TestDiffMasksTheSecretThatAnInstanceNoLongerReads(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.SecretWithKey("source", "hunter2-hunter2"))
	ns.Publish(framework.Revert+takesSize, sizedByName)
	app := ns.Instantiate("app", framework.Sourced(framework.FromSecretKey("size", "source")))
	app.Ready()
	diffFiles(ns, framework.InstanceManifest("app", largeSize)).Exits(1, "-  key: '[redacted]", "+  key: large").Without("hunter2")
	ns.Object("Secret", "source").Remove()
	diffFiles(ns, framework.InstanceManifest("app", largeSize)).Exits(1, "-  key: '[redacted]", "+  key: large").Without("hunter2")
}

func TestDiffSaysWhatIsWrongWithAnInstance(t *testing.T) {
	ns := framework.Parallel(t)
	app := framework.InstanceManifest("app", "")
	diffFiles(ns, app).Exits(1, "would fail TemplateNotFound: Template $NS/app does not exist")
	ns.Publish(framework.Revert, "{{ nonsense }}")
	diffFiles(ns, app).Exits(1, "it would fail", `function "nonsense" not defined`)
	ns.Publish(framework.Revert+takesSize, sizedByName)
	diffFiles(ns, framework.InstanceManifest("app", "parameters: [{name: sise, value: x}]")).Exits(1, "would fail InvalidParameter", "sise")
	ns.CLI(instanceWith("name: app", "templateRef: {name: app, namespace: $NS}"), "diff -f -").Exits(1, "TemplateInstance default/app is new.", "would fail NamespaceNotPermitted")

	diffFiles(ns, app, "--as $NS-nobody").Exits(2, `cannot get resource "templateinstances"`)
	ns.Permit(ns.Name, ns.Name+"-reader", "get", "templateinstances.templates.v2.stakater.com")
	diffFiles(ns, app, "--as $NS-reader").Exits(2, `cannot create resource "templateinstances"`)
	diffFiles(ns, app, "--as "+ns.Editor("$NS-tenant").Name).Exits(2, "cannot act as the operator", `cannot get resource "secrets"`)
}
