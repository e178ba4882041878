package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

// diffChart compares the Template "app" as PublishChart would leave it.
func diffChart(ns *framework.Namespace, spec, helm string) framework.Result {
	ns.T.Helper()
	return ns.CLI(framework.Manifest("Template", "name: app", "spec:\n"+framework.Indent(spec+"helm:\n"+framework.Indent(helm))), "diff -n $NS -f -")
}

func TestDiffShowsEveryInstanceAndWritesNothing(t *testing.T) {
	ns := framework.Parallel(t)
	const sized = framework.Anywhere + "parameters: [{name: size, value: small}]\n"
	kept := framework.Manifest("ConfigMap", "name: kept, annotations: {$P/deletion-policy: Orphan}", "")
	before := framework.ConfigMap("'{{ .instance.name }}'", "v1-{{ .parameters.size }}") + framework.ConfigMaps("old") + kept
	tpl := ns.Publish(framework.StrictMode+sized, before)
	b, c, d := ns.Sibling("b"), ns.Sibling("c"), ns.Sibling("d")
	fleet := []framework.Instance{ns.Instantiate("one", ""), b.Instantiate("two", ""), c.Instantiate("three", framework.Sourced("name: size, value: large")), d.Instantiate("four", "")}
	for _, i := range fleet {
		i.Ready()
	}
	d.Apply(framework.ConfigMap("new", "somebody's"))
	ns.Diff(framework.StrictMode+sized, before, "").Exits(0, "Template $NS/app is unchanged. It has 4 instances.", "4 would stay the same").Without("===")

	through, sent := ns.ProxyAPIServer()
	version := ns.ConfigMap("one").Version()
	after := framework.ConfigMap("'{{ .instance.name }}'", "v2-{{ .parameters.size }}") + framework.ConfigMap("new", "'{{ .instance.namespace }}'")
	r := ns.Diff(framework.StrictMode+sized, after, through).Exits(1, `=== TemplateInstance $NS-c/three
--- ConfigMap $NS-c/three (live)
+++ ConfigMap $NS-c/three (merged)
@@ -1,6 +1,6 @@
 apiVersion: v1
 data:
-  key: v1-large
+  key: v2-large
`, `create ConfigMap $NS-b/new
--- ConfigMap $NS-b/new (live)
+++ ConfigMap $NS-b/new (merged)
@@ -0,0 +1,7 @@
+apiVersion: v1
+data:
+  key: $NS-b
+kind: ConfigMap
+metadata:
+  name: new
+  namespace: $NS-b
prune ConfigMap $NS-b/old
release ConfigMap $NS-b/kept`, `Template $NS/app changes in spec.gotemplate. It has 4 instances.
  2 would change: `, `
      change ConfigMap <instance>: data.key
      create ConfigMap new
      prune ConfigMap old
      release ConfigMap kept (it leaves the render, and is kept)
  1 would change: $NS-c/three
`, "1 would fail: $NS-d/four", "would fail OwnershipConflict: ConfigMap $NS-d/new: it already exists")
	r.Without("\x1b", "prune ConfigMap $NS-d/old", "Warning")
	assert.Contains(t, r.Stderr, "Comparing instances [####################] 4/4")

	assert.Contains(t, sent.String(), "PATCH /api/v1/namespaces/"+ns.Name+"/configmaps/one?")
	for request := range strings.Lines(sent.String()) {
		assert.Regexp(t, `dryRun=All|/selfsubjectaccessreviews`, request)
	}
	assert.Equal(t, version, ns.ConfigMap("one").Version())
	assert.Equal(t, "1", tpl.Field(".metadata.generation"))
	ns.ConfigMap("new").AssertAbsent()
	ns.Diff(framework.StrictMode+sized, after, "--summary").Exits(1, "2 would change").Without("===", "@@")
}

func TestDiffNamesTheInstancesThatWouldFail(t *testing.T) {
	ns := framework.Parallel(t)
	ns.InstallWidgets()
	web := func(label string) string { return framework.Deployment("name: web", label, 1, framework.OneContainer) }
	ns.Deploy(framework.Revert, web("a")+framework.ConfigMaps("settings"))
	for _, c := range []struct{ spec, body, want string }{
		{"parameters: [{name: size, required: true}]", web("a"), `would fail InvalidParameter: parameter "size": is required`},
		{"", "{{ .instance.labels.team }}", "would fail TemplateExecutionFailed: template line 1:"},
		{"targetNamespaces: {explicit: {deny: {literal: [$NS]}}}", web("a"), "would fail NamespaceNotPermitted"},
		{"", web("b") + framework.ConfigMap("settings", "changed"), "that field is immutable"},
		{"", web("a") + framework.RejectedConfigMap("settings"), "would fail ApplyFailed: ConfigMap $NS/settings:"},
		{"", web("a") + framework.Manifest("Widget", "name: w", ""), "the operator is forbidden to list, watch, patch, delete widgets"},
	} {
		ns.Diff(framework.Revert+c.spec, c.body, "").Exits(1, c.want, "1 would fail: $NS/app").Without("prune ", "@@")
	}
	recreated := framework.Deployment("name: web, annotations: {$P/recreate: 'true'}", "b", 1, framework.OneContainer)
	ns.Diff(framework.Revert+"prune: {maxPercent: 10}", recreated, "").Exits(1,
		"recreate Deployment $NS/web", "prune ConfigMap $NS/settings (blocked by prune.maxPercent until approved)")
}

func TestDiffNamesTheInstancesThatWouldRecover(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("settings"))
	ns.Publish(framework.Revert, "{{ .instance.labels.team }}")
	app.Reaches("Ready=False/TemplateExecutionFailed")
	ns.Diff(framework.Revert, "{{ .instance.labels.team }}", "").Exits(0, "1 would still fail: $NS/app")
	ns.Diff(framework.Revert, framework.ConfigMaps("settings"), "").Exits(1, "1 would recover: $NS/app")
}

func TestDiffKnowsThatAFailedHookStaysFailed(t *testing.T) {
	ns := framework.Parallel(t)
	chart := ns.ServedChart(framework.ChartFiles{"templates/all.yaml": framework.ConfigMaps("web") + hookJob(hookMetadata("migrate", "pre-install", 0, ""), "")})
	ns.PublishChart(framework.Revert, chart)
	app := ns.Instantiate("app", "")
	app.Reaches(waitingForHook, "migrate")
	failJob(ns.Object("Job", "migrate"))
	app.Reaches("Ready=False/HookFailed")
	diffChart(ns, framework.Revert, chart).Exits(0, "1 would still fail: $NS/app", "HookFailed: pre-install hook Job $NS/migrate").Without("run hook", "create")
	diffChart(ns, framework.Revert, chart+framework.ValuesTemplate("mended: true")).Exits(1, "run hook Job $NS/migrate", "create ConfigMap $NS/web").Without("fail")
}

func TestDiffPreviewsObjectsThatNeedOneAnother(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Deploy(framework.Revert, framework.ConfigMaps("settings"))
	ns.Grant("", "namespaces")
	ns.Diff(framework.Revert, framework.ConfigMaps("settings", "inside, namespace: $NS-new")+framework.Manifest("Namespace", "name: $NS-new", "")+
		framework.Manifest("Role", "name: reader", "rules: []")+framework.Manifest("RoleBinding", "name: reader", "roleRef: {kind: Role, name: reader}"), "").
		Exits(1, "create ConfigMap $NS-new/inside", "create RoleBinding $NS/reader").Without("fail")
	ns.CLI(framework.TemplateManifest("other", "", framework.ConfigMaps("x")), "diff -n $NS -f -").Exits(1, "Template $NS/other is new. It has 0 instances.")
	ns.CLI(framework.TemplateManifest("other", "", "{{ fail `broken` }}"), "diff -n $NS -f -").Exits(1, "Warning: <stdin>:", "it would be Invalid", "broken")
}

func TestDiffNamesTheInstancesThatWouldNotMove(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Frozen, framework.SettingsFleet("v1"))
	ns.Instantiate("cold", "").Ready()
	ns.Instantiate("paused", "").Ready()
	ns.Instantiate("paused", "suspend: true")
	ns.Diff(framework.Frozen, framework.SettingsFleet("v2"), "").Exits(1, "2 would not move (frozen): $NS/cold, $NS/paused").Without("v2")
	ns.Diff(framework.Revert, framework.SettingsFleet("v2"), "").Exits(1, "+  key: v2", "1 would change: $NS/cold", "1 would not move (suspended): $NS/paused")
}

func TestDiffMasksSecretsAndKeepsGeneratedValues(t *testing.T) {
	ns := framework.Parallel(t)
	const spec = "parameters: [{name: token}]\n"
	body := func(version, more string) string {
		return framework.Manifest("Secret", "name: login", "stringData: {password: '{{ randAlphaNum 20 }}', literal: plain-"+version+"}") +
			framework.Manifest("ConfigMap", "name: uses", "data: {url: '"+version+"://{{ .parameters.token }}', packed: '{{ b64enc .parameters.token }}'}") + more
	}
	ns.Apply(framework.SecretWithKey("source", "hunter2-hunter2"))
	ns.Publish(framework.Revert+spec, body("v1", ""))
	app := ns.Instantiate("app", framework.Sourced(framework.FromSecretKey("token", "source")))
	app.Ready()
	hidden := []string{"hunter2", framework.Base64("hunter2-hunter2"), "plain-v", framework.Base64("plain-v1"), framework.Base64("plain-v2"), ns.Object("Secret", "login").Field(".data.password")}

	ns.Diff(framework.Revert+spec, body("v1", ""), "").Exits(0)
	ns.Diff(framework.Revert+spec, "# a comment\n"+body("v1", ""), "").Exits(1, "1 would stay the same")
	ns.Diff(framework.Revert+spec, body("v2", ""), "").Exits(1,
		"-  literal: '[redacted] (before)'\n+  literal: '[redacted] (after)'\n   password: '[redacted]'\n",
		"   packed: '[redacted]'\n-  url: v1://[redacted]\n+  url: v2://[redacted]\n").Without(hidden...)
	ns.Diff(framework.Revert+spec, body("v1", "{{ fail .parameters.token }}"), "").Exits(1, "template line", "[redacted]").Without(hidden...)

	// A frozen instance still holds the value from before a rotation.
	ns.Publish(framework.Frozen+spec, body("v1", ""))
	app.Reaches("Synced=False/Frozen")
	ns.Apply(framework.SecretWithKey("source", "rotated-rotated"))
	ns.Diff(framework.Revert+spec, framework.ConfigMap("uses", "nothing"), "").Exits(1, "-  url: '[redacted]'").Without(append(hidden, "rotated-rotated")...)
}

func TestDiffMasksWhatATemplateDerivesFromASecret(t *testing.T) {
	ns := framework.Parallel(t)
	const spec = framework.Revert + "parameters: [{name: token}]\n"
	ns.Apply(framework.Manifest("Secret", "name: source", `stringData: {key: '{"db": {"password": "Hunter2/Hunter2"}}'}`))
	ns.Publish(spec, framework.ConfigMaps("settings"))
	ns.Instantiate("app", framework.Sourced(framework.FromSecretKey("token", "source"))).Ready()
	const password = "(fromJson .parameters.token).db.password"
	ns.Diff(spec, framework.Manifest("Secret", "name: login", "stringData: {hash: '{{ sha1sum "+password+" }}'}")+
		framework.ConfigMap("settings", "'{{ "+password+" }} {{ upper "+password+" }} {{ lower "+password+" }} {{ urlquery "+password+" }}'"), "").
		Exits(1, "+  hash: '[redacted]'\n", "+  key: '[redacted] [redacted] [redacted] [redacted]'\n")
}

func TestDiffMasksTheCopiesThatToolsKeepOfASecret(t *testing.T) {
	ns := framework.Parallel(t)
	const copies = `annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"key":"hunter2"}', kapp.k14s.io/original: '{"key":"hunter2"}'}`
	ns.Apply(framework.Manifest("Secret", "name: login, "+copies, "stringData: {key: hunter2}"))
	ns.Deploy(framework.Revert, framework.ConfigMaps("settings"))
	ns.Diff(framework.Revert+"adopt: true", framework.ConfigMaps("settings")+framework.Manifest("Secret", "name: login, annotations: {note: shown}", "stringData: {key: hunter3}"), "").
		Exits(1, "change Secret login", "+    note: shown", "+    $P/instance-ref: $NS/app").Without("hunter", framework.Base64("hunter2"))
}

func TestDiffReplaysAChartsStoredRender(t *testing.T) {
	ns := framework.Parallel(t)
	files := framework.ChartFiles{"templates/web.yaml": framework.ConfigMap("web", "{{ randAlphaNum 12 }}-{{ .Values.greeting }}")}
	repository := ns.ChartRepository(chartserver.Options{}, files)
	ns.PublishChart(framework.Revert, framework.ChartAt(repository.URL(), "1.0.0", ""))
	ns.Instantiate("app", "").Ready()
	diff := func(spec, version string) framework.Result {
		return diffChart(ns, spec, framework.ChartAt(repository.URL(), version, ""))
	}
	diff(framework.Revert+"adopt: true\n", "1.0.0").Exits(1, "changes in spec.adopt", "1 would stay the same")

	files["templates/hook.yaml"] = framework.Manifest("ConfigMap", "name: hook, annotations: {helm.sh/hook: pre-upgrade}", "")
	files["crds/widgets.yaml"], files["templates/widget.yaml"] = framework.CRD("Widget", ""), framework.Manifest("Widget", "name: w", "")
	repository.Add("web", "2.0.0", ns.Pack("2.0.0", files))
	diff(framework.Revert, "2.0.0").Exits(1, "run hook ConfigMap $NS/hook", "create CustomResourceDefinition "+framework.WidgetCRD, "create Widget $NS/w").Without("fail")
	ns.Object("CustomResourceDefinition", framework.WidgetCRD).AssertAbsent()
}

func TestDiffShowsTheWaves(t *testing.T) {
	ns := framework.Parallel(t)
	spec := framework.Staged("maxUnavailable: 2, waves: [{matchLabels: {ring: canary}}]")
	ns.Publish(spec, framework.SettingsFleet("v1"))
	canary := ns.Sibling("canary")
	ns.Object("Namespace", canary.Name).Patch("metadata: {labels: {ring: canary}}")
	for _, i := range append(ns.InstantiateFleet(2), canary.Instantiate("first", "")) {
		i.Ready()
	}
	ns.Diff(spec, framework.SettingsFleet("v2"), "").Exits(1, "3 would change", `Rollout, 2 at a time:
  wave 1 (ring=canary), 1 instance: $NS-canary/first
  wave 2 (the rest), 2 instances: $NS/app-000, $NS/app-001
`)
	ns.CLI("", "rollout pause app -n $NS").Exits(0)
	ns.Diff(spec, framework.SettingsFleet("v1"), "").Exits(0).Without("Rollout")
	ns.Diff(spec, framework.SettingsFleet("v2"), "").Exits(1, "Rollout, 2 at a time, once it is resumed:")
	ns.Diff(framework.Revert, framework.SettingsFleet("v2"), "").Exits(1, "changes in spec.gotemplate, spec.rollout").Without("Rollout")

	ns.PublishAs("plain", framework.Revert, "# nothing")
	for _, command := range []string{"pause", "resume"} {
		ns.CLI("", "rollout "+command+" plain -n $NS").Exits(0)
		ns.CLI(framework.TemplateManifest("plain", framework.Revert, "# nothing"), "diff -n $NS -f -").Exits(0, "is unchanged")
	}
}

func TestDiffUsesTheRightsThatItHas(t *testing.T) {
	ns := framework.Parallel(t)
	ns.EditingAccount()
	ns.Publish(framework.StrictMode+framework.AppliedAsOwn, framework.ConfigMap("a", "v1"))
	ns.Instantiate("app", "serviceAccountRef: {name: deployer}").Ready()
	ns.Diff(framework.StrictMode+framework.AppliedAsOwn, framework.ConfigMap("a", "v2"), "").Exits(1, "+  key: v2")
	ns.Diff(framework.StrictMode+framework.AppliedAsOwn, framework.ConfigMap("a", "v2")+framework.Manifest("Role", "name: r", ""), "").Exits(1, "would fail", "$NS:deployer")
	ns.Diff(framework.StrictMode, framework.ConfigMap("a", "v2"), "--operator-namespace $NS").Exits(2, "no operator has run in namespace $NS")

	tenant := ns.Editor("$NS-tenant")
	ns.Diff(framework.StrictMode, framework.ConfigMap("a", "v2"), "--as "+tenant.Name).Exits(2, "may not escalate")
	ns.Diff(framework.StrictMode+framework.AppliedAsOwn, framework.ConfigMap("a", "v2"), "--as "+tenant.Name).Exits(2, "cannot act as the operator", "reading the operator's state")
	for _, resource := range []string{"secrets", "configmaps", "namespaces", "templateinstances.templates.v2.stakater.com"} {
		ns.Permit("", tenant.Name, "get,list,watch", resource)
	}
	ns.Diff(framework.StrictMode+framework.AppliedAsOwn, framework.ConfigMap("a", "v2"), "--as "+tenant.Name).Exits(1, "cannot act as the operator", "+  key: v2")
	ns.Permit("", tenant.Name, "escalate", "templates.templates.v2.stakater.com")
	ns.Diff(framework.StrictMode, framework.ConfigMap("a", "v2"), "--as "+tenant.Name).Exits(2, "1 instance could not be compared", "the strict guard refuses your dry run")
	unseen := ns.Diff(framework.StrictMode, framework.ConfigMap("a", "v2"), "-o json "+onFailure+" --as "+tenant.Name).Exits(2)
	assert.Contains(t, reportField(t, unseen, "instances"), `"outcome": "NotCompared"`)
}

func TestDiffTakesTheManagersUserAndTrust(t *testing.T) {
	ns := framework.Parallel(t)
	outside := ns.Sibling("outside")
	ns.Apply(framework.ConfigMap("source", "shared"))
	ns.Publish(framework.Revert+takesText+framework.Anywhere, echoText)
	outside.Instantiate("app", textFrom("configMapKeyRef: {name: source, namespace: "+ns.Name+", key: key}")).Ready()
	diff := func(flags string) framework.Result {
		return ns.Diff(framework.Revert+takesText+framework.Anywhere, echoText, flags)
	}

	diff("--trusted-namespaces $NS,$NS-outside").Exits(0, "1 would stay the same")
	diff("--trusted-namespaces $NS").Exits(1, "would fail ParameterAccessDenied", "--trusted-namespaces")
	diff("--trusted-namespaces $NS-outside").Exits(2, "namespace $NS is not among the operator's --trusted-namespaces")

	diff("--operator-user $NS-operator").Exits(0, "cannot act as the operator ($NS-operator)")
	ns.Permit("", ns.Name+"-operator", "list", "namespaces")
	diff("--operator-user $NS-operator").Exits(2, "reading the operator's state", `User "$NS-operator" cannot get`).Without("cannot act")
}
