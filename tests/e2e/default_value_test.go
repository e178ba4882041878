package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
)

func TestDefaultValueStandsInAndSaysWhy(t *testing.T) {
	ns := framework.Parallel(t)
	ns.InstallWidgets()
	ns.Apply(framework.Manifest("ConfigMap", "name: keyless", "") + framework.Manifest("Secret", "name: keyless", ""))
	const failed, denied = "ParameterResolutionFailed", "ParameterAccessDenied"
	cases := []struct {
		name, source string
		fallback     v2alpha1.FallbackReason
		// These are what an instance without a default reports.
		reason, message string
	}{
		{"no-secret", framework.FromSecretKey("v", "absent"), "SourceNotFound", failed, "Secret $NS/absent does not exist"},
		{"no-config", framework.FromConfigMapKey("v", "absent"), "SourceNotFound", failed, "ConfigMap $NS/absent does not exist"},
		{"no-object", framework.FromObjectField("v", "Service", "name: absent", ".spec"), "SourceNotFound", failed, "Service $NS/absent"},
		{"no-namespace", framework.FromSecretKey("v", "a, namespace: $NS-absent"), "SourceNotFound", failed, "$NS-absent/a"},
		{"no-secret-key", framework.FromSecretKey("v", "keyless"), "ResolutionFailed", failed, `no key "key"`},
		{"no-config-key", framework.FromConfigMapKey("v", "keyless"), "ResolutionFailed", failed, `no key "key"`},
		{"no-field", framework.FromObjectField("v", "ConfigMap", "name: keyless", ".data.key"), "ResolutionFailed", failed, ".data.key matches nothing"},
		{
			"no-match", framework.FromObjectField("v", "ConfigMap", "namespaceSelector: {matchLabels: {team: $NS}}", ".data"),
			"ResolutionFailed", "NamespaceSelectorMatchedZero", "team=$NS",
		},
		{"no-get", framework.FromObjectField("v", "Widget", "name: a", ".spec"), "AccessDenied", denied, `resources: ["widgets"]`},
		{"no-list", framework.FromObjectField("v", "Widget", "namespace: $NS", ".spec"), "AccessDenied", denied, `resources: ["widgets"]`},
	}
	ns.PublishEcho(framework.Revert, "v, exposeInStatus: true")
	for _, tc := range cases {
		ns.Instantiate(tc.name, framework.Sourced(tc.source))
		ns.Instantiate(tc.name+"-default", framework.Sourced(tc.source+framework.OrDefault))
	}

	for _, tc := range cases {
		ns.Instance(tc.name).Reaches("ParametersValid=False/"+tc.reason, `parameter "v"`, tc.message)
		ns.ConfigMap(tc.name).AssertAbsent()

		app := ns.Instance(tc.name + "-default")
		status := app.Ready()
		app.Echoes("v", `"fallback"`)
		assert.Contains(t, framework.Message(status.Conditions, "ParametersValid"), `"v" (`+string(tc.fallback)+")", tc.name)
		require.Len(t, status.ResolvedParameters, 1)
		resolved := status.ResolvedParameters[0]
		resolved.ValueFrom = nil
		assert.Equal(t, v2alpha1.ResolvedParameter{Name: "v", Value: "fallback", UsedDefault: true, FallbackReason: tc.fallback}, resolved, tc.name)
	}
}

func TestDefaultValueTakesAnyJSONAndIsTyped(t *testing.T) {
	ns := framework.Parallel(t)
	unmatched := func(parameter string) string {
		return framework.FromObjectField(parameter, "ConfigMap", "namespaceSelector: {matchLabels: {team: $NS}}", ".items[*].data.key")
	}
	ns.PublishEcho(framework.Revert, "list", "text, type: array", "empty, value: unused", "count, type: number")
	spec := func(count string) string {
		return framework.Sourced(unmatched("list")+", defaultValue: [a, 1]", unmatched("text")+", defaultValue: '[]'",
			framework.FromSecretKey("empty", "absent")+", defaultValue: ''", framework.FromSecretKey("count", "absent")+", defaultValue: "+count)
	}

	app := ns.Instantiate("app", spec("'3'"))
	app.Ready()
	assert.JSONEq(t, `{"list": "[\"a\",1]", "text": "[]", "empty": "\"\"", "count": "3"}`, ns.ConfigMap("app").Field(".data"))

	ns.Instantiate("app", spec("three")).Reaches("ParametersValid=False/InvalidParameter", "count", "defaultValue", "not a number")
}

func TestMistakeInASourceNeverFallsBack(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.ConfigMap("source", "text"))
	const failed, teams = "ParameterResolutionFailed", "namespaceSelector: {matchLabels: {team: a}}"
	field := func(selection, path string) string {
		return framework.FromObjectField("v", "ConfigMap", selection, path)
	}
	cases := []struct{ name, source, reason, message string }{
		{"operator", field("namespace: $NS", `.items[?(@.data.key="text")].data`), failed, `unknown filter operator "="`},
		{"braces", field("name: source", "{.data.key}"), failed, "start with a dot"},
		{"syntax", field("name: source", ".data["), failed, "jsonPath"},
		{"both-scopes", field("namespace: $NS, "+teams, ".data"), failed, "not both"},
		{"named-list", field("name: source, labelSelector: {}", ".data"), failed, "for lists"},
		{"selector", field("labelSelector: {matchExpressions: [{key: a, operator: Near}]}", ".data"), failed, "Near"},
		{"cluster-scoped", framework.FromObjectField("v", "Namespace", teams, ".metadata.name"), failed, "cluster-scoped"},
		{"name", framework.FromSecretKey("v", "a/b"), failed, `"a/b"`},
		{"type", framework.FromConfigMapKey("v", "source"), "InvalidParameter", `"text" is not a number`},
	}
	ns.PublishEcho(framework.Frozen, "v, type: number")
	for _, tc := range cases {
		ns.Instantiate(tc.name, framework.Sourced(tc.source+", defaultValue: 1"))
	}

	for _, tc := range cases {
		status := ns.Instance(tc.name).Reaches("ParametersValid=False/"+tc.reason, tc.message)
		assert.Nil(t, status.FirstAppliedAt, tc.name)
		ns.ConfigMap(tc.name).AssertAbsent()
	}
}

func TestFrozenInstanceKeepsItsDefault(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishEcho(framework.Frozen, "v")
	app := ns.Instantiate("app", framework.Sourced(framework.FromSecretKey("v", "late")+framework.OrDefault))
	app.Reaches("Synced=False/Frozen")

	ns.Apply(framework.SecretWithKey("late", "real"))
	app.Touch()
	ns.Settle()
	assert.True(t, app.Ready().ResolvedParameters[0].UsedDefault)
	assert.Equal(t, `"fallback"`, ns.ConfigMap("app").Field(".data.v"))

	ns.PublishEcho(framework.Revert, "v")
	assert.False(t, app.Ready().ResolvedParameters[0].UsedDefault)
	app.Echoes("v", `"real"`)
}

func TestNewInstanceDoesNotFreezeOnAnothersOldAnswer(t *testing.T) {
	ns := framework.Parallel(t)
	reader := ns.ReaderAccount("reader")
	ns.PublishEcho(framework.Revert, "denied", "polled")
	spec, body := framework.EchoTemplate(framework.Frozen, "denied", "polled")
	ns.PublishAs("once", spec, body)
	ns.Apply(framework.SecretWithKey("denied", "real"))
	ns.PermitUser(reader, "secrets/polled", "get")
	reads := asReader + framework.Sourced(framework.FromSecretKey("denied", "denied")+framework.OrDefault, framework.FromSecretKey("polled", "polled")+framework.OrDefault)
	ns.Instantiate("first", reads).Reaches("ParameterWatchesActive=False/Polling")

	// No watch tells the operator of either change.
	ns.PermitUser(reader, "secrets/denied", "get")
	ns.Apply(framework.SecretWithKey("polled", "real") + framework.Manifest("TemplateInstance", "name: second", "spec:\n"+framework.Indent("templateRef: {name: once}\n"+reads)))
	ns.Instance("second").Reaches("Synced=False/Frozen")
	assert.JSONEq(t, `{"denied": "\"real\"", "polled": "\"real\""}`, ns.ConfigMap("second").Field(".data"))
}
