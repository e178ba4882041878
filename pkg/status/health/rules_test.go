package health

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

const bucketRule = `{group: x.io, kind: Bucket, healthy: "status.state == 'Available'", degraded: "status.state == 'Error'", message: status.reason}`

// rules compiles the items of a YAML flow list.
func rules(t *testing.T, items ...string) *Rules {
	t.Helper()
	var specs []v2alpha1.HealthRule
	require.NoError(t, yaml.UnmarshalStrict([]byte("["+strings.Join(items, ", ")+"]"), &specs))
	return Compile(specs)
}

func healthyIf(kind, expression string) *Rules {
	return Compile([]v2alpha1.HealthRule{{Kind: kind, Healthy: expression}})
}

func TestVerdictOfARule(t *testing.T) {
	for _, c := range []struct{ why, rule, status, reason, message string }{
		{"healthy is true", bucketRule, "state: Available, reason: fine", "Healthy", ""},
		{"degraded is true", bucketRule, "state: Error, reason: no quota", "Degraded", "no quota"},
		{"neither is true", bucketRule, "state: Creating, reason: soon", "Progressing", "soon"},
		{"degraded comes first", `{kind: Bucket, healthy: "true", degraded: "true"}`, "", "Degraded", "has failed, since true"},
		{"a missing message changes no verdict", bucketRule, "state: Error", "Degraded", "has failed, since status.state == 'Error'"},
		{"without a message the rule is quoted", bucketRule, "state: Creating", "Progressing", "is not healthy until status.state == 'Available'"},
		{"a message that is a number", bucketRule, "state: Error, reason: 507", "Degraded", "507"},
		{"a message that is a map", bucketRule, "state: Error, reason: {a: b}", "Degraded", "has failed, since status.state == 'Error'"},
		{"an optional message", `{kind: Bucket, healthy: "false", message: "status.?reason"}`, "reason: soon", "Progressing", "soon"},
		{"a loop takes a map's keys in order", `{kind: Bucket, healthy: "false", message: "status.map(k, k).join() + status.transformList(k, v, v).join()"}`,
			"e: E, b: B, h: H, a: A, d: D, g: G, c: C, f: F, i: I", "Progressing", "abcdefghiABCDEFGHI"},
		{"a missing field", bucketRule, "reason: new", "Progressing", "the expression degraded of its health rule has no answer: no such key: state (new)"},
		{"a missing field in degraded alone", `{kind: Bucket, healthy: "true", degraded: "status.error != ''"}`, "", "Progressing",
			"the expression degraded of its health rule has no answer: no such key: error"},
		{"a missing top-level field", `{kind: Bucket, healthy: spec.ok}`, "", "Progressing", "the expression healthy of its health rule has no answer: no such attribute(s): spec.ok"},
		{"an answer that is no boolean", `{kind: Bucket, healthy: status.state}`, "state: Up", "Progressing",
			"the expression healthy of its health rule has no answer: it gives string, and must give true or false"},
		{"an old success", bucketRule, "state: Available, observedGeneration: 1", "Progressing", "its status.observedGeneration is 1, and its controller has yet to see generation 2"},
		{"an old failure", bucketRule, "state: Error, observedGeneration: '1'", "Progressing", "its status.observedGeneration is 1, and its controller has yet to see generation 2"},
		{"a current status", bucketRule, "state: Available, observedGeneration: 2", "Healthy", ""},
		{"a rule replaces the built-in verdict", bucketRule, `state: Available, conditions: [{type: Stalled, status: "True"}]`, "Healthy", ""},
	} {
		compiled := rules(t, c.rule)
		require.NoError(t, compiled.Err(), c.why)
		reason, message := compiled.Of(live(t, "x.io/v1", "Bucket", "", "status: {"+c.status+"}"))
		assert.Equal(t, c.reason, reason, c.why)
		assert.Equal(t, c.message, message, c.why)
	}
}

func TestTheClosestRuleWins(t *testing.T) {
	says := func(target, message string) string {
		return `{kind: Bucket, healthy: "false", message: "'` + message + `'", ` + target + "}"
	}
	kind, group, name := says("", "kind"), says("group: x.io", "group"), says("name: x", "name")
	for want, items := range map[string][]string{
		"kind":  {says("name: other", "other"), says("group: y.io", "y"), says(`group: ""`, "core"), kind},
		"group": {kind, group},
		"name":  {kind, name, group},
		"both":  {name, says("name: x, group: x.io", "both"), group},
		"":      {`{kind: Queue, healthy: "false"}`},
	} {
		_, message := rules(t, items...).Of(live(t, "x.io/v1", "Bucket", "", ""))
		assert.Equal(t, want, message)
	}
}

func TestExpressionsThatPeopleWrite(t *testing.T) {
	bucket := live(t, "x.io/v1", "Bucket", "labels: {app.io/tier: gold}, creationTimestamp: '2020-01-01T00:00:00Z'", `data: {a: b}, type: big, spec: {size: 2},
		status: {size: 2.5, zones: [a, b], url: "https://X.io", none: null, conditions: [{type: Ready, status: "True", observedGeneration: 2}, {type: Synced, status: "True"}]}`)
	for _, expression := range []string{
		"status.conditions.filter(e, e.type == 'Ready').all(e, e.observedGeneration == metadata.generation && e.status == 'True')",
		"status.conditions.exists(e, e.observedGeneration == 2) && status.conditions.exists_one(e, e.type == 'Synced')",
		"status.conditions.map(e, e.type).join(', ') == 'Ready, Synced' && status.zones.all(i, zone, i < 2)",
		"has(status.url) && !has(status.error) && status.none == null && (status.error == 'x' || true)",
		"status.?error.code.orValue(0) == 0 && status.?url.hasValue() && metadata.labels[?'x'].or(optional.of('y')).value() == 'y'",
		"status.url.lowerAscii().replace('https', 'http').split('//')[1].matches('^[a-z]{1,63}\\\\.io$') && status.url.indexOf('X') == 8",
		"'%s/%d'.format([kind, spec.size]) == 'Bucket/2' && status.url.startsWith('https') && status.url.contains('X')",
		"data.a == 'b' && 'a' in data && 'b' in status.zones && apiVersion == 'x.io/v1' && metadata.labels['app.io/tier'] != 'tin'",
		"status.conditions.exists_one(e, e.type == 'Ready')",
		"status.zones.all(zone, zone in ['a', 'b'])",
		"status.?url.optMap(url, url.size() > 1).orValue(false)",
		"status.zones[spec.size - 1] == 'b' && data[status.zones[0]] == 'b' && data[?kind].orValue('') == '' && {kind: 1}[kind] == 1",
		"type == 'big' && type(status.url) == string && type(spec.size) == int",
		"status.size > spec.size && spec.size + 1 == 3 && -spec.size < 0 && size(status.zones) == 2 && int('2') == spec.size",
		"sets.contains(status.zones, ['a']) && string(base64.decode('YQ==')) == 'a' && {'a': true}[status.zones[0]]",
		"timestamp(metadata.creationTimestamp) + duration('1h') > timestamp('2020-01-01T00:30:00Z') ? true : false",
	} {
		reason, message := healthyIf("Bucket", expression).Of(bucket)
		assert.Equal(t, "Healthy", reason, "%s: %s", expression, message)
	}
}

func TestAnInvalidRuleNamesItsFieldAndMakesNothingHealthy(t *testing.T) {
	for _, c := range []struct{ fields, path, text string }{
		{`healthy: "status.state =="`, ".healthy", "Syntax error"},
		{`healthy: ""`, ".healthy", "Syntax error"},
		{`healthy: "status.isUp()"`, ".healthy", "there is no function isUp"},
		{`healthy: "status.url.startsWith()"`, ".healthy", "with 0 arguments"},
		{`healthy: "status.state = 'Up'"`, ".healthy", "(at 1:14 of the CEL expression)"},
		{`healthy: "1 + 1"`, ".healthy", "must give true or false"},
		{`healthy: "status.conditions.filter(c, c.type == 'Ready')"`, ".healthy", "must give true or false"},
		{`healthy: "google.protobuf.ListValue{} == []"`, ".healthy", "there is no type"},
		{`healthy: "'yes'"`, ".healthy", "must give true or false"},
		{`healthy: "status.url.matches('(')"`, ".healthy", "missing closing )"},
		{`healthy: "true", degraded: "size(status)"`, ".degraded", "must give true or false"},
		{`healthy: "true", message: "it is down"`, ".message", "Syntax error"},
		{`healthy: "true", message: "[status.reason]"`, ".message", "must give text"},
		{`healthy: "true", group: x.io/v1`, ".group", "leave out the version"},
		{`healthy: "` + strings.Repeat("[", 40) + strings.Repeat("]", 40) + ` == []"`, ".healthy", "recursion"},
	} {
		compiled := rules(t, `{kind: Queue, healthy: "true"}`, "{kind: Bucket, "+c.fields+"}")
		assert.Equal(t, "spec.health[1]"+c.path, messages.PathOf(compiled.Err()), c.fields)
		assert.ErrorContains(t, compiled.Err(), c.text, c.fields)
		reason, message := compiled.Of(live(t, "x.io/v1", "Bucket", "", ""))
		assert.Equal(t, "Progressing", reason, c.fields)
		assert.Contains(t, message, "spec.health[1]"+c.path, c.fields)
		reason, _ = compiled.Of(live(t, "x.io/v1", "Queue", "", ""))
		assert.Equal(t, "Healthy", reason, "the other rules still count")
	}
	assert.ErrorContains(t, rules(t, bucketRule, bucketRule).Err(), "spec.health[1]: it is for the same objects as spec.health[0]")
}

func TestARuleCannotReadASecretsData(t *testing.T) {
	for _, expression := range []string{"data.password == 'x'", "has(stringData.password)", ".data.size() > 0", "[1].all(i, 'a' in data)"} {
		assert.ErrorContains(t, healthyIf("Secret", expression).Err(), "cannot read a Secret's data", expression)
	}
	assert.NoError(t, rules(t, `{group: vault.io, kind: Secret, healthy: "has(data.a)"}`).Err(), "it is another kind")

	secret := live(t, "v1", "Secret", `annotations: {issued: "yes", kubectl.kubernetes.io/last-applied-configuration: hunter2, kapp.k14s.io/original: hunter2,
		openshift.io/token-secret.value: hunter2, backup: '{"data": {"password": "aHVudGVyMg=="}}'},
		managedFields: [{manager: template-operator, operation: Apply, fieldsV1: {"f:data": {}}}]`, "type: Opaque, data: {password: aHVudGVyMg==}")
	reason, message := healthyIf("Secret", "type == 'Opaque' && metadata.annotations == {'issued': 'yes'} && !has(metadata.managedFields)").Of(secret)
	assert.Equal(t, "Healthy", reason, message)
	assert.NotContains(t, variablesOf(secret.Decode()), "data")
}

func TestEqualRulesAreCompiledOnce(t *testing.T) {
	first := rules(t, bucketRule)
	assert.Same(t, first, rules(t, bucketRule))
	assert.NotSame(t, healthyIf("Bucket", "true"), healthyIf("Bucket", "false"))

	none := rules(t)
	require.Nil(t, none)
	reason, _ := none.Of(live(t, "v1", "Pod", "", "status: {phase: Failed}"))
	assert.Equal(t, "Degraded", reason)
}

func FuzzRule(f *testing.F) {
	for _, seed := range []string{"status.state == 'Up'", "spec.items.exists(i, spec.items[i] == 1)", "{spec.text: 1}[?'a'].optMap(a, a > 0).orValue(spec.text.matches('a+'))"} {
		f.Add(seed)
	}
	bucket := largeBucket("x", 10, 10)
	f.Fuzz(func(t *testing.T, source string) {
		compiled := Compile([]v2alpha1.HealthRule{{Kind: "Bucket", Healthy: source}})
		reason, message := compiled.Of(bucket)
		assert.Equal(t, reason == "Healthy", message == "")
		assert.False(t, reason == "Healthy" && compiled.Err() != nil)
		assert.NotContains(t, message, "internal error")
	})
}
