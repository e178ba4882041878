package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestDefaultValueStandsInAndSaysWhy(t *testing.T) {
	ns := parallel(t)
	ns.installWidgets()
	ns.apply(manifest("ConfigMap", "name: keyless", "") + manifest("Secret", "name: keyless", ""))
	const failed, denied = "ParameterResolutionFailed", "ParameterAccessDenied"
	cases := []struct {
		name, source string
		fallback     v2alpha1.FallbackReason
		// These are what an instance without a default reports.
		reason, message string
	}{
		{"no-secret", fromSecretKey("v", "absent"), "SourceNotFound", failed, "Secret $NS/absent does not exist"},
		{"no-config", fromConfigMapKey("v", "absent"), "SourceNotFound", failed, "ConfigMap $NS/absent does not exist"},
		{"no-object", fromObjectField("v", "Service", "name: absent", ".spec"), "SourceNotFound", failed, "Service $NS/absent"},
		{"no-namespace", fromSecretKey("v", "a, namespace: $NS-absent"), "SourceNotFound", failed, "$NS-absent/a"},
		{"no-secret-key", fromSecretKey("v", "keyless"), "ResolutionFailed", failed, `no key "key"`},
		{"no-config-key", fromConfigMapKey("v", "keyless"), "ResolutionFailed", failed, `no key "key"`},
		{"no-field", fromObjectField("v", "ConfigMap", "name: keyless", ".data.key"), "ResolutionFailed", failed, ".data.key matches nothing"},
		{
			"no-match", fromObjectField("v", "ConfigMap", "namespaceSelector: {matchLabels: {team: $NS}}", ".data"),
			"ResolutionFailed", "NamespaceSelectorMatchedZero", "team=$NS",
		},
		{"no-get", fromObjectField("v", "Widget", "name: a", ".spec"), "AccessDenied", denied, `resources: ["widgets"]`},
		{"no-list", fromObjectField("v", "Widget", "namespace: $NS", ".spec"), "AccessDenied", denied, `resources: ["widgets"]`},
	}
	ns.publishEcho(revert, "v, exposeInStatus: true")
	for _, tc := range cases {
		ns.instantiate(tc.name, sourced(tc.source))
		ns.instantiate(tc.name+"-default", sourced(tc.source+orDefault))
	}

	for _, tc := range cases {
		ns.instance(tc.name).reaches("ParametersValid=False/"+tc.reason, `parameter "v"`, tc.message)
		ns.configMap(tc.name).assertAbsent()

		app := ns.instance(tc.name + "-default")
		status := app.ready()
		app.echoes("v", `"fallback"`)
		assert.Contains(t, message(status.Conditions, "ParametersValid"), `"v" (`+string(tc.fallback)+")", tc.name)
		require.Len(t, status.ResolvedParameters, 1)
		resolved := status.ResolvedParameters[0]
		resolved.ValueFrom = nil
		assert.Equal(t, v2alpha1.ResolvedParameter{Name: "v", Value: "fallback", UsedDefault: true, FallbackReason: tc.fallback}, resolved, tc.name)
	}
}

func TestDefaultValueTakesAnyJSONAndIsTyped(t *testing.T) {
	ns := parallel(t)
	unmatched := func(parameter string) string {
		return fromObjectField(parameter, "ConfigMap", "namespaceSelector: {matchLabels: {team: $NS}}", ".items[*].data.key")
	}
	ns.publishEcho(revert, "list", "text, type: array", "empty, value: unused", "count, type: number")
	spec := func(count string) string {
		return sourced(unmatched("list")+", defaultValue: [a, 1]", unmatched("text")+", defaultValue: '[]'",
			fromSecretKey("empty", "absent")+", defaultValue: ''", fromSecretKey("count", "absent")+", defaultValue: "+count)
	}

	app := ns.instantiate("app", spec("'3'"))
	app.ready()
	assert.JSONEq(t, `{"list": "[\"a\",1]", "text": "[]", "empty": "\"\"", "count": "3"}`, ns.configMap("app").field(".data"))

	ns.instantiate("app", spec("three")).reaches("ParametersValid=False/InvalidParameter", "count", "defaultValue", "not a number")
}

func TestMistakeInASourceNeverFallsBack(t *testing.T) {
	ns := parallel(t)
	ns.apply(configMap("source", "text"))
	const failed, teams = "ParameterResolutionFailed", "namespaceSelector: {matchLabels: {team: a}}"
	field := func(selection, path string) string { return fromObjectField("v", "ConfigMap", selection, path) }
	cases := []struct{ name, source, reason, message string }{
		{"operator", field("namespace: $NS", `.items[?(@.data.key="text")].data`), failed, `unknown filter operator "="`},
		{"braces", field("name: source", "{.data.key}"), failed, "start with a dot"},
		{"syntax", field("name: source", ".data["), failed, "jsonPath"},
		{"both-scopes", field("namespace: $NS, "+teams, ".data"), failed, "not both"},
		{"named-list", field("name: source, labelSelector: {}", ".data"), failed, "for lists"},
		{"selector", field("labelSelector: {matchExpressions: [{key: a, operator: Near}]}", ".data"), failed, "Near"},
		{"cluster-scoped", fromObjectField("v", "Namespace", teams, ".metadata.name"), failed, "cluster-scoped"},
		{"name", fromSecretKey("v", "a/b"), failed, `"a/b"`},
		{"type", fromConfigMapKey("v", "source"), "InvalidParameter", `"text" is not a number`},
	}
	ns.publishEcho(frozen, "v, type: number")
	for _, tc := range cases {
		ns.instantiate(tc.name, sourced(tc.source+", defaultValue: 1"))
	}

	for _, tc := range cases {
		status := ns.instance(tc.name).reaches("ParametersValid=False/"+tc.reason, tc.message)
		assert.Nil(t, status.FirstAppliedAt, tc.name)
		ns.configMap(tc.name).assertAbsent()
	}
}

func TestFrozenInstanceKeepsItsDefault(t *testing.T) {
	ns := parallel(t)
	ns.publishEcho(frozen, "v")
	app := ns.instantiate("app", sourced(fromSecretKey("v", "late")+orDefault))
	app.reaches("Synced=False/Frozen")

	ns.apply(secretWithKey("late", "real"))
	app.touch()
	ns.settle()
	assert.True(t, app.ready().ResolvedParameters[0].UsedDefault)
	assert.Equal(t, `"fallback"`, ns.configMap("app").field(".data.v"))

	ns.publishEcho(revert, "v")
	assert.False(t, app.ready().ResolvedParameters[0].UsedDefault)
	app.echoes("v", `"real"`)
}

func TestNewInstanceDoesNotFreezeOnAnothersOldAnswer(t *testing.T) {
	ns := parallel(t)
	reader := ns.readerAccount("reader")
	ns.publishEcho(revert, "denied", "polled")
	spec, body := echoTemplate(frozen, "denied", "polled")
	ns.publishAs("once", spec, body)
	ns.apply(secretWithKey("denied", "real"))
	ns.permitUser(reader, "secrets/polled", "get")
	reads := asReader + sourced(fromSecretKey("denied", "denied")+orDefault, fromSecretKey("polled", "polled")+orDefault)
	ns.instantiate("first", reads).reaches("ParameterWatchesActive=False/Polling")

	// No watch tells the operator of either change.
	ns.permitUser(reader, "secrets/denied", "get")
	ns.apply(secretWithKey("polled", "real") + manifest("TemplateInstance", "name: second", "spec:\n"+indent("templateRef: {name: once}\n"+reads)))
	ns.instance("second").reaches("Synced=False/Frozen")
	assert.JSONEq(t, `{"denied": "\"real\"", "polled": "\"real\""}`, ns.configMap("second").field(".data"))
}
