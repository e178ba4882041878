package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/chartserver"
)

// diffChart compares the Template "app" as publishChart would leave it.
func (ns *namespace) diffChart(spec, helm string) ran {
	ns.t.Helper()
	return ns.cli(manifest("Template", "name: app", "spec:\n"+indent(spec+"helm:\n"+indent(helm))), "diff -n $NS -f -")
}

func TestDiffShowsEveryInstanceAndWritesNothing(t *testing.T) {
	ns := parallel(t)
	const sized = anywhere + "parameters: [{name: size, value: small}]\n"
	kept := manifest("ConfigMap", "name: kept, annotations: {$P/deletion-policy: Orphan}", "")
	before := configMap("'{{ .instance.name }}'", "v1-{{ .parameters.size }}") + configMaps("old") + kept
	tpl := ns.publish(strictMode+sized, before)
	b, c, d := ns.sibling("b"), ns.sibling("c"), ns.sibling("d")
	fleet := []instance{ns.instantiate("one", ""), b.instantiate("two", ""), c.instantiate("three", sourced("name: size, value: large")), d.instantiate("four", "")}
	for _, i := range fleet {
		i.ready()
	}
	d.apply(configMap("new", "somebody's"))
	ns.diff(strictMode+sized, before, "").exits(0, "Template $NS/app is unchanged. It has 4 instances.", "4 would stay the same").without("===")

	through, sent := ns.tap()
	version := ns.configMap("one").version()
	after := configMap("'{{ .instance.name }}'", "v2-{{ .parameters.size }}") + configMap("new", "'{{ .instance.namespace }}'")
	r := ns.diff(strictMode+sized, after, through).exits(1, `=== TemplateInstance $NS-c/three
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
	r.without("\x1b", "prune ConfigMap $NS-d/old", "Warning")
	assert.Contains(t, r.stderr, "Comparing instances [####################] 4/4")

	assert.Contains(t, sent.String(), "PATCH /api/v1/namespaces/"+ns.name+"/configmaps/one?")
	for request := range strings.Lines(sent.String()) {
		assert.Regexp(t, `dryRun=All|/selfsubjectaccessreviews`, request)
	}
	assert.Equal(t, version, ns.configMap("one").version())
	assert.Equal(t, "1", tpl.field(".metadata.generation"))
	ns.configMap("new").assertAbsent()
	ns.diff(strictMode+sized, after, "--summary").exits(1, "2 would change").without("===", "@@")
}

func TestDiffNamesTheInstancesThatWouldFail(t *testing.T) {
	ns := parallel(t)
	ns.installWidgets()
	web := func(label string) string { return deployment("name: web", label, 1, oneContainer) }
	ns.deploy(revert, web("a")+configMaps("settings"))
	for _, c := range []struct{ spec, body, want string }{
		{"parameters: [{name: size, required: true}]", web("a"), `would fail InvalidParameter: parameter "size": is required`},
		{"", "{{ .instance.labels.team }}", "would fail TemplateExecutionFailed: template line 1:"},
		{"targetNamespaces: {explicit: {deny: {literal: [$NS]}}}", web("a"), "would fail NamespaceNotPermitted"},
		{"", web("b") + configMap("settings", "changed"), "that field is immutable"},
		{"", web("a") + rejectedConfigMap("settings"), "would fail ApplyFailed: ConfigMap $NS/settings:"},
		{"", web("a") + manifest("Widget", "name: w", ""), "the operator is forbidden to list, watch, patch, delete widgets"},
	} {
		ns.diff(revert+c.spec, c.body, "").exits(1, c.want, "1 would fail: $NS/app").without("prune ", "@@")
	}
	recreated := deployment("name: web, annotations: {$P/recreate: 'true'}", "b", 1, oneContainer)
	ns.diff(revert+"prune: {maxPercent: 10}", recreated, "").exits(1,
		"recreate Deployment $NS/web", "prune ConfigMap $NS/settings (blocked by prune.maxPercent until approved)")
}

func TestDiffNamesTheInstancesThatWouldRecover(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, configMaps("settings"))
	ns.publish(revert, "{{ .instance.labels.team }}")
	app.reaches("Ready=False/TemplateExecutionFailed")
	ns.diff(revert, "{{ .instance.labels.team }}", "").exits(0, "1 would still fail: $NS/app")
	ns.diff(revert, configMaps("settings"), "").exits(1, "1 would recover: $NS/app")
}

func TestDiffKnowsThatAFailedHookStaysFailed(t *testing.T) {
	ns := parallel(t)
	chart := ns.servedChart(chartFiles{"templates/all.yaml": configMaps("web") + hookJob(hookMetadata("migrate", "pre-install", 0, ""), "")})
	ns.publishChart(revert, chart)
	app := ns.instantiate("app", "")
	app.reaches(waitingForHook, "migrate")
	failHookJob(ns.object("Job", "migrate"))
	app.reaches("Ready=False/HookFailed")
	ns.diffChart(revert, chart).exits(0, "1 would still fail: $NS/app", "HookFailed: pre-install hook Job $NS/migrate").without("run hook", "create")
	ns.diffChart(revert, chart+valuesTemplate("mended: true")).exits(1, "run hook Job $NS/migrate", "create ConfigMap $NS/web").without("fail")
}

func TestDiffForeseesObjectsThatNeedOneAnother(t *testing.T) {
	ns := parallel(t)
	ns.deploy(revert, configMaps("settings"))
	ns.grant("", "namespaces")
	ns.diff(revert, configMaps("settings", "inside, namespace: $NS-new")+manifest("Namespace", "name: $NS-new", "")+
		manifest("Role", "name: reader", "rules: []")+manifest("RoleBinding", "name: reader", "roleRef: {kind: Role, name: reader}"), "").
		exits(1, "create ConfigMap $NS-new/inside", "create RoleBinding $NS/reader").without("fail")
	ns.cli(templateManifest("other", "", configMaps("x")), "diff -n $NS -f -").exits(1, "Template $NS/other is new. It has 0 instances.")
	ns.cli(templateManifest("other", "", "{{ fail `broken` }}"), "diff -n $NS -f -").exits(1, "Warning: <stdin>:", "it would be Invalid", "broken")
}

func TestDiffNamesTheInstancesThatWouldNotMove(t *testing.T) {
	ns := parallel(t)
	ns.publish(frozen, settingsFleet("v1"))
	ns.instantiate("cold", "").ready()
	ns.instantiate("paused", "").ready()
	ns.instantiate("paused", "suspend: true")
	ns.diff(frozen, settingsFleet("v2"), "").exits(1, "2 would not move (frozen): $NS/cold, $NS/paused").without("v2")
	ns.diff(revert, settingsFleet("v2"), "").exits(1, "+  key: v2", "1 would change: $NS/cold", "1 would not move (suspended): $NS/paused")
}

func TestDiffMasksSecretsAndKeepsGeneratedValues(t *testing.T) {
	ns := parallel(t)
	const spec = "parameters: [{name: token}]\n"
	body := func(version, more string) string {
		return manifest("Secret", "name: login", "stringData: {password: '{{ randAlphaNum 20 }}', literal: plain-"+version+"}") +
			manifest("ConfigMap", "name: uses", "data: {url: '"+version+"://{{ .parameters.token }}', packed: '{{ b64enc .parameters.token }}'}") + more
	}
	ns.apply(secretWithKey("source", "hunter2-hunter2"))
	ns.publish(revert+spec, body("v1", ""))
	app := ns.instantiate("app", sourced(fromSecretKey("token", "source")))
	app.ready()
	hidden := []string{"hunter2", encoded("hunter2-hunter2"), "plain-v", encoded("plain-v1"), encoded("plain-v2"), ns.object("Secret", "login").field(".data.password")}

	ns.diff(revert+spec, body("v1", ""), "").exits(0)
	ns.diff(revert+spec, "# a comment\n"+body("v1", ""), "").exits(1, "1 would stay the same")
	ns.diff(revert+spec, body("v2", ""), "").exits(1,
		"-  literal: '[redacted] (before)'\n+  literal: '[redacted] (after)'\n   password: '[redacted]'\n",
		"   packed: '[redacted]'\n-  url: v1://[redacted]\n+  url: v2://[redacted]\n").without(hidden...)
	ns.diff(revert+spec, body("v1", "{{ fail .parameters.token }}"), "").exits(1, "template line", "[redacted]").without(hidden...)

	// A frozen instance still holds the value from before a rotation.
	ns.publish(frozen+spec, body("v1", ""))
	app.reaches("Synced=False/Frozen")
	ns.apply(secretWithKey("source", "rotated-rotated"))
	ns.diff(revert+spec, configMap("uses", "nothing"), "").exits(1, "-  url: '[redacted]'").without(append(hidden, "rotated-rotated")...)
}

func TestDiffMasksWhatATemplateDerivesFromASecret(t *testing.T) {
	ns := parallel(t)
	const spec = revert + "parameters: [{name: token}]\n"
	ns.apply(manifest("Secret", "name: source", `stringData: {key: '{"db": {"password": "Hunter2/Hunter2"}}'}`))
	ns.publish(spec, configMaps("settings"))
	ns.instantiate("app", sourced(fromSecretKey("token", "source"))).ready()
	const password = "(fromJson .parameters.token).db.password"
	ns.diff(spec, manifest("Secret", "name: login", "stringData: {hash: '{{ sha1sum "+password+" }}'}")+
		configMap("settings", "'{{ "+password+" }} {{ upper "+password+" }} {{ lower "+password+" }} {{ urlquery "+password+" }}'"), "").
		exits(1, "+  hash: '[redacted]'\n", "+  key: '[redacted] [redacted] [redacted] [redacted]'\n")
}

func TestDiffMasksTheCopiesThatToolsKeepOfASecret(t *testing.T) {
	ns := parallel(t)
	const copies = `annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"key":"hunter2"}', kapp.k14s.io/original: '{"key":"hunter2"}'}`
	ns.apply(manifest("Secret", "name: login, "+copies, "stringData: {key: hunter2}"))
	ns.deploy(revert, configMaps("settings"))
	ns.diff(revert+"adopt: true", configMaps("settings")+manifest("Secret", "name: login, annotations: {note: shown}", "stringData: {key: hunter3}"), "").
		exits(1, "change Secret login", "+    note: shown", "+    $P/instance-ref: $NS/app").without("hunter", encoded("hunter2"))
}

func TestDiffReplaysAChartsStoredRender(t *testing.T) {
	ns := parallel(t)
	files := chartFiles{"templates/web.yaml": configMap("web", "{{ randAlphaNum 12 }}-{{ .Values.greeting }}")}
	repository := ns.chartRepository(chartserver.Options{}, files)
	ns.publishChart(revert, chartAt(repository.URL(), "1.0.0", ""))
	ns.instantiate("app", "").ready()
	diff := func(spec, version string) ran { return ns.diffChart(spec, chartAt(repository.URL(), version, "")) }
	diff(revert+"adopt: true\n", "1.0.0").exits(1, "changes in spec.adopt", "1 would stay the same")

	files["templates/hook.yaml"] = manifest("ConfigMap", "name: hook, annotations: {helm.sh/hook: pre-upgrade}", "")
	files["crds/widgets.yaml"], files["templates/widget.yaml"] = crd("Widget", ""), manifest("Widget", "name: w", "")
	repository.Add("web", "2.0.0", ns.pack("2.0.0", files))
	diff(revert, "2.0.0").exits(1, "run hook ConfigMap $NS/hook", "create CustomResourceDefinition "+widgetCRD, "create Widget $NS/w").without("fail")
	ns.object("CustomResourceDefinition", widgetCRD).assertAbsent()
}

func TestDiffShowsTheWaves(t *testing.T) {
	ns := parallel(t)
	spec := staged("maxUnavailable: 2, waves: [{matchLabels: {ring: canary}}]")
	ns.publish(spec, settingsFleet("v1"))
	canary := ns.sibling("canary")
	ns.object("Namespace", canary.name).patch("metadata: {labels: {ring: canary}}")
	for _, i := range append(ns.instantiateFleet(2), canary.instantiate("first", "")) {
		i.ready()
	}
	ns.diff(spec, settingsFleet("v2"), "").exits(1, "3 would change", `Rollout, 2 at a time:
  wave 1 (ring=canary), 1 instance: $NS-canary/first
  wave 2 (the rest), 2 instances: $NS/app-000, $NS/app-001
`)
	ns.cli("", "rollout pause app -n $NS").exits(0)
	ns.diff(spec, settingsFleet("v1"), "").exits(0).without("Rollout")
	ns.diff(spec, settingsFleet("v2"), "").exits(1, "Rollout, 2 at a time, once it is resumed:")
	ns.diff(revert, settingsFleet("v2"), "").exits(1, "changes in spec.gotemplate, spec.rollout").without("Rollout")

	ns.publishAs("plain", revert, "# nothing")
	for _, command := range []string{"pause", "resume"} {
		ns.cli("", "rollout "+command+" plain -n $NS").exits(0)
		ns.cli(templateManifest("plain", revert, "# nothing"), "diff -n $NS -f -").exits(0, "is unchanged")
	}
}

func TestDiffUsesTheRightsThatItHas(t *testing.T) {
	ns := parallel(t)
	ns.editingAccount()
	ns.publish(strictMode+appliedAsOwn, configMap("a", "v1"))
	ns.instantiate("app", "serviceAccountRef: {name: deployer}").ready()
	ns.diff(strictMode+appliedAsOwn, configMap("a", "v2"), "").exits(1, "+  key: v2")
	ns.diff(strictMode+appliedAsOwn, configMap("a", "v2")+manifest("Role", "name: r", ""), "").exits(1, "would fail", "$NS:deployer")
	ns.diff(strictMode, configMap("a", "v2"), "--operator-namespace $NS").exits(2, "no operator has run in namespace $NS")

	tenant := ns.editor("$NS-tenant")
	ns.diff(strictMode, configMap("a", "v2"), "--as "+tenant.name).exits(2, "may not escalate")
	ns.diff(strictMode+appliedAsOwn, configMap("a", "v2"), "--as "+tenant.name).exits(2, "cannot act as the operator", "reading the operator's state")
	for _, resource := range []string{"secrets", "configmaps", "namespaces", "templateinstances.templates.v2.stakater.com"} {
		ns.permit("", tenant.name, "get,list,watch", resource)
	}
	ns.diff(strictMode+appliedAsOwn, configMap("a", "v2"), "--as "+tenant.name).exits(1, "cannot act as the operator", "+  key: v2")
	ns.permit("", tenant.name, "escalate", "templates.templates.v2.stakater.com")
	ns.diff(strictMode, configMap("a", "v2"), "--as "+tenant.name).exits(2, "1 instance could not be compared", "the strict guard refuses your dry run")
}

func TestDiffTakesTheManagersUserAndTrust(t *testing.T) {
	ns := parallel(t)
	outside := ns.sibling("outside")
	ns.apply(configMap("source", "shared"))
	ns.publish(revert+takesText+anywhere, echoText)
	outside.instantiate("app", textFrom("configMapKeyRef: {name: source, namespace: "+ns.name+", key: key}")).ready()
	diff := func(flags string) ran { return ns.diff(revert+takesText+anywhere, echoText, flags) }

	diff("--trusted-namespaces $NS,$NS-outside").exits(0, "1 would stay the same")
	diff("--trusted-namespaces $NS").exits(1, "would fail ParameterAccessDenied", "--trusted-namespaces")
	diff("--trusted-namespaces $NS-outside").exits(2, "namespace $NS is not among the operator's --trusted-namespaces")

	diff("--operator-user $NS-operator").exits(0, "cannot act as the operator ($NS-operator)")
	ns.permit("", ns.name+"-operator", "list", "namespaces")
	diff("--operator-user $NS-operator").exits(2, "reading the operator's state", `User "$NS-operator" cannot get`).without("cannot act")
}
