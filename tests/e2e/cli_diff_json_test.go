package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

const onFailure = "--fail-on=failure"

// reportField returns a field of the one JSON document that a diff has printed.
func reportField(t *testing.T, r framework.Result, name string) string {
	t.Helper()
	var report map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(r.Stdout), &report), r.Stdout)
	return string(report[name])
}

func TestDiffPrintsOneJSONDocument(t *testing.T) {
	ns := framework.Parallel(t)
	spec := framework.Staged("maxUnavailable: 1, waves: [{matchLabels: {ring: canary}}]")
	secret := func(value string) string {
		return framework.Manifest("Secret", "name: login", "stringData: {key: "+value+"}")
	}
	ns.Publish(spec, framework.ConfigMap("web", "v1")+secret("hunter2")+framework.ConfigMaps("old"))
	ns.Sibling("a", framework.Tenant, "ring: canary")
	ns.ApplySet("base", "").Serves(1)
	files := framework.TemplateManifest("app", spec, framework.ConfigMap("web", "v2")+secret("hunter3")+framework.ConfigMaps("new")) + framework.SetManifest("base", "")

	assert.JSONEq(t, ns.Expand(`{
	"formatVersion": 1, "wouldChange": true, "wouldFail": false, "failures": [], "errors": [],
	"warnings": ["only Templates, instances, sets and typed objects are compared, with the live sources; passing over 1 other object"],
	"templates": [{"namespace": "$NS", "name": "app", "edit": {"new": false, "fields": ["spec.gotemplate"]}, "instanceCount": 1,
		"rollout": {"maxUnavailable": 1, "paused": false, "halted": false,
			"waves": [{"number": 1, "selector": "ring=canary", "instances": [{"namespace": "$NS-a", "name": "base"}]}]}}],
	"sets": [{"namespace": "$NS", "name": "base", "template": {"namespace": "$NS", "name": "app"}, "edit": {"new": false, "fields": []},
		"deleting": false, "selected": 1, "namespaces": [{"name": "$NS-a", "action": "Keep"}], "warnings": []}],
	"instances": [{"namespace": "$NS-a", "name": "base", "template": {"namespace": "$NS", "name": "app"}, "set": {"namespace": "$NS", "name": "base"},
		"outcome": "Changed", "notes": [], "warnings": [], "objects": [
		{"action": "Change", "group": "", "kind": "ConfigMap", "namespace": "$NS-a", "name": "web", "fields": ["data.key"], "description": "change ConfigMap $NS-a/web: data.key"},
		{"action": "Change", "group": "", "kind": "Secret", "namespace": "$NS-a", "name": "login", "fields": ["data.key"], "description": "change Secret $NS-a/login: data.key"},
		{"action": "Create", "group": "", "kind": "ConfigMap", "namespace": "$NS-a", "name": "new", "fields": [], "description": "create ConfigMap $NS-a/new"},
		{"action": "Prune", "group": "", "kind": "ConfigMap", "namespace": "$NS-a", "name": "old", "fields": [], "description": "prune ConfigMap $NS-a/old"}]}]
	}`), diffFiles(ns, files+framework.ConfigMaps("other"), "-o json --summary", onFailure).Exits(0).Stdout)

	whole, text := diffFiles(ns, files, "-o json").Exits(1, "[redacted] (after)"), diffFiles(ns, files).Stdout
	whole.Without("hunter", framework.Base64("hunter2"), framework.Base64("hunter3"))
	var instances []struct{ Objects []struct{ Diff string } }
	require.NoError(t, json.Unmarshal([]byte(reportField(t, whole, "instances")), &instances))
	for _, o := range instances[0].Objects[:3] {
		assert.Contains(t, o.Diff, "@@")
		assert.Contains(t, text, o.Diff)
	}
}

func TestDiffCanFailOnlyForWhatWouldFail(t *testing.T) {
	ns := framework.Parallel(t)
	const spec = framework.Revert + framework.Anywhere + takesSize
	own := func(value string) string { return framework.ConfigMap("'{{ .instance.name }}'", value) }
	ns.Publish(spec, own("v1"))
	const misspelt = "parameters: [{name: sise, value: 1}]"
	ns.Instantiate("broken", misspelt).Reaches("Ready=False/InvalidParameter")
	ns.Instantiate("app", "").Ready()
	ns.Sibling("a", framework.Tenant).Apply(instanceWith("name: base", "templateRef: {name: another}"))

	ns.Diff(spec, own("v2"), onFailure).Exits(0, "1 would change: $NS/app", "1 would still fail: $NS/broken").Without("Would fail")
	refused := ns.Diff(spec, own("v1")+framework.RejectedConfigMap("refused"), "-o json "+onFailure).Exits(1, "Would fail:\n  TemplateInstance $NS/app: ApplyFailed")
	assert.Equal(t, "true", reportField(t, refused, "wouldFail"))
	assert.Contains(t, reportField(t, refused, "failures"), `"reason": "ApplyFailed"`)

	idle := framework.Manifest("TemplateInstanceSet", "name: idle", "spec: {templateRef: {name: app, version: '9'}, namespaceSelector: {matchLabels: {nobody: $NS}}}")
	diffFiles(ns, idle, onFailure).Exits(0, `has no version "9"`)

	repository := ns.ChartRepository(chartserver.Options{}, framework.ChartFiles{"templates/a.yaml": "{{ fail `broken chart` }}"})
	chart := framework.Manifest("Template", "name: chart", "spec:\n  helm:\n"+framework.Indent(framework.Indent(framework.ChartAt(repository.URL(), "1.0.0", ""))))
	// Each of these fails for a cause of its own.
	diffFiles(ns, strings.Join([]string{
		framework.TemplateManifest("unused", "", "{{ fail `no instances` }}"), chart,
		instanceWith("name: broken", "templateRef: {name: app}, "+misspelt), framework.SetManifest("base", ""),
		strings.Replace(framework.SetManifest("lost", ""), "name: app", "name: absent", 1),
		framework.TemplateManifest("shared", "", framework.ConfigMaps("shared")),
		instanceWith("name: one", "templateRef: {name: shared}"), instanceWith("name: two", "templateRef: {name: shared}"),
	}, ""), onFailure).Exits(1, "  Template $NS/unused: ValidationFailed", "  Template $NS/chart: ValidationFailed", "broken chart",
		"  TemplateInstance $NS/broken: InvalidParameter", "  TemplateInstanceSet $NS/base: OwnershipConflict", "  TemplateInstanceSet $NS/lost: TemplateNotFound",
		"  TemplateInstance $NS/one: OwnershipConflict")
}
