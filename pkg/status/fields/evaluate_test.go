package fields

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/probe"
)

func specOf(t *testing.T, text string) *v2alpha1.StatusSpec {
	t.Helper()
	spec := &v2alpha1.StatusSpec{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), spec))
	return spec
}

// inputOf returns the input of a successful reconcile. Both arguments are YAML.
func inputOf(t *testing.T, spec, context string) Input {
	t.Helper()
	plan, err := Compile(specOf(t, spec), nil)
	require.NoError(t, err)
	data, err := yaml.YAMLToJSON([]byte(context))
	require.NoError(t, err)
	return Input{Fields: plan.Fields, External: plan.External, Context: data, Succeeded: true}
}

const someParameters = `parameters: {text: hello, number: 10, flag: true, empty: "", nothing: null, list: [a, b], map: {b: 2, a: 1}}`

func TestOperators(t *testing.T) {
	for condition, want := range map[string]bool{
		"field: spec.text, equals: hello":                 true,
		"field: .spec.text, equals: hell":                 false,
		"field: spec.number, equals: 10":                  true,
		"field: spec.number, equals: '10'":                true,
		"field: spec.flag, equals: true":                  true,
		"field: 'spec.list[1]', equals: b":                true,
		"field: '{{ upper .spec.text }}', equals: HELLO":  true,
		"field: spec.text, equals: '{{ .spec.text }}'":    true,
		"field: spec.text, notEquals: hello":              false,
		"field: spec.text, contains: ell":                 true,
		"field: spec.text, notContains: ell":              false,
		"field: spec.text, prefix: he":                    true,
		"field: spec.text, prefix: lo":                    false,
		"field: spec.text, suffix: lo":                    true,
		"field: spec.text, suffix: he":                    false,
		"field: spec.text, regex: '^hel{2}o$'":            true,
		"field: spec.text, regex: '^ello'":                false,
		"field: spec.text, exists: true":                  true,
		"field: spec.text, exists: false":                 false,
		"field: spec.text, notExists: true":               false,
		"field: spec.number, in: [9, 10]":                 true,
		"field: spec.text, in: [a, b]":                    false,
		"field: spec.text, notIn: [a, b]":                 true,
		"field: spec.number, greaterThan: 9":              true,
		"field: spec.number, greaterThan: '10'":           false,
		"field: spec.number, greaterThanOrEqual: 10":      true,
		"field: spec.number, greaterThanOrEqual: 10.5":    false,
		"field: spec.number, lessThan: 10":                false,
		"field: spec.number, lessThan: 11":                true,
		"field: spec.number, lessThanOrEqual: 10":         true,
		"field: spec.number, lessThanOrEqual: 9":          false,
		"field: spec.number, greaterThan: 1, lessThan: 5": false,
		"field: spec.absent.deeper, equals: ''":           true,
		"field: spec.nothing, equals: ''":                 true,
		"field: '{{ .spec.nothing.deeper }}', equals: ''": true,
		"field: spec.absent, notEquals: x":                true,
		"field: spec.absent, notExists: true":             true,
		"field: spec.empty, exists: true":                 false,
		"field: spec.absent, lessThan: 1":                 false,
		"field: spec.absent, greaterThanOrEqual: 0":       false,
	} {
		out := Evaluate(inputOf(t, "fields: [{path: f, value: x, when: [{"+condition+"}]}]", someParameters))
		assert.Empty(t, out.Problems, condition)
		assert.Equal(t, want, out.Fields != nil, condition)
	}
}

func TestEntries(t *testing.T) {
	const holds, fails, unknown = "{field: spec.flag, equals: true}", "{field: spec.flag, equals: false}", "{field: spec.lost, equals: x}"
	for _, c := range []struct {
		why, fields   string
		failed        bool
		want, problem string
	}{
		{why: "the first match wins", fields: "{path: f, value: a, when: [" + fails + "]}, {path: f, value: b}, {path: f, value: c}", want: `{"f":"b"}`},
		{why: "when needs all", fields: "{path: f, value: a, when: [" + holds + ", " + fails + "]}"},
		{why: "or needs one", fields: "{path: f, value: a, or: [" + fails + ", " + holds + "]}", want: `{"f":"a"}`},
		{why: "or does not excuse when", fields: "{path: f, value: a, when: [" + fails + "], or: [" + holds + "]}"},
		{why: "when does not excuse or", fields: "{path: f, value: a, when: [" + holds + "], or: [" + fails + "]}"},
		{why: "paths nest, and undeclared ones go", fields: "{path: a.b.c, value: x}, {path: a.d, value: '{{ .spec.number }}'}", want: `{"a":{"b":{"c":"x"},"d":"10"}}`},
		{why: "an unconditional field outlasts a failure", fields: "{path: f, value: new}, {path: g, value: new}", failed: true, want: `{"f":"last"}`},
		{why: "a conditional one is evaluated", fields: "{path: f, value: new, when: [" + holds + "]}", failed: true, want: `{"f":"new"}`},
		{why: "or removed", fields: "{path: f, value: new, when: [" + fails + "]}", failed: true},
		{why: "types", fields: "{path: i, value: ' 3', type: int}, {path: f, value: '-0.0', type: float}, {path: b, value: 'True', type: bool}, {path: e, type: int}",
			want: `{"b":true,"f":0,"i":3}`},
		{why: "a bool takes what ParseBool takes, in any case", want: `{"a":true,"b":false,"c":true,"d":false,"e":true}`,
			fields: "{path: a, value: '1', type: bool}, {path: b, value: '0', type: bool}, {path: c, value: t, type: bool}, " +
				"{path: d, value: F, type: bool}, {path: e, value: tRuE, type: bool}"},
		{why: "collections print as JSON, in order", fields: "{path: f, value: '{{ keys .spec.map }}{{ values .spec.map }}'}", want: `{"f":"[\"a\",\"b\"][1,2]"}`},
		{why: "index is safe on what is missing", fields: `{path: f, value: '{{ index .children.pods "a-b" "x" }}{{ index .spec.list 5 }}{{ index .spec.list 0 }}'}`, want: `{"f":"a"}`},
		{why: "index is not silent on nonsense", fields: `{path: f, value: '{{ index .spec.list "a" }}'}`, want: `{"f":"last"}`, problem: "a list and a number"},
		{why: "a wrong type is an error", fields: "{path: f, value: '{{ .spec.text }}', type: int}", want: `{"f":"last"}`, problem: `field "f": value: "hello" is not an int`},
		{why: "an error is not false", fields: `{path: f, value: a, when: [{field: '{{ fail "no" }}', equals: x}]}, {path: f, value: b}`, want: `{"f":"last"}`, problem: "when[0]: "},
		{why: "an unrecorded parameter keeps the value", fields: "{path: f, value: '{{ .spec.lost }}'}", want: `{"f":"last"}`},
		{why: "also from a condition", fields: "{path: f, value: a, when: [" + unknown + "]}, {path: f, value: b}", want: `{"f":"last"}`},
		{why: "unless another settles it", fields: "{path: f, value: a, when: [" + unknown + ", " + fails + "]}, {path: f, value: b}", want: `{"f":"b"}`},
		{why: "too much is cut", fields: `{path: f, value: '{{ repeat 300000 "x" }}'}, {path: g, value: x}`, want: `{"g":"x"}`, problem: "status.fields is cut at 256 KiB"},
	} {
		t.Run(c.why, func(t *testing.T) {
			in := inputOf(t, "fields: ["+c.fields+"]", someParameters)
			in.Succeeded, in.Previous, in.Unrecorded = !c.failed, []byte(`{"f":"last"}`), []string{"lost"}
			out := Evaluate(in)
			assert.Equal(t, c.want, string(out.Fields))
			if c.problem == "" {
				assert.Empty(t, out.Problems)
			} else if assert.Len(t, out.Problems, 1) {
				assert.Contains(t, out.Problems[0], c.problem)
			}
			in.Previous = out.Fields
			assert.Equal(t, out, Evaluate(in), "a write causes no other")
		})
	}
}

func TestHelpers(t *testing.T) {
	const context = `children:
  done: {kind: Deployment, metadata: {generation: 2}, spec: {replicas: 2},
    status: {observedGeneration: 2, replicas: 2, readyReplicas: 2, updatedReplicas: 2, availableReplicas: 2}}
  behind: {kind: Deployment, metadata: {generation: 3}, spec: {replicas: 2},
    status: {observedGeneration: 2, replicas: 2, readyReplicas: 2, updatedReplicas: 2, availableReplicas: 2}}
  starting: {kind: StatefulSet, spec: {replicas: 2}, status: {readyReplicas: 1}}
  daemons: {kind: DaemonSet, status: {desiredNumberScheduled: 3, numberReady: 3}}
  fresh: {kind: DaemonSet, status: {desiredNumberScheduled: 0}}
  job: {status: {conditions: [{type: Complete, status: "True"}, {type: Failed, status: "False"}]}}
  failed: {status: {conditions: [{type: Failed, status: "True"}]}}
  ip: {status: {loadBalancer: {ingress: [{hostname: lb.example.com}, {ip: 192.0.2.1}]}}}
  named: {status: {loadBalancer: {ingress: [{hostname: lb.example.com}]}}}`
	for call, wanted := range map[string]map[string]string{
		"allReplicasReady %s":              {"done": "true", "starting": "false", "daemons": "true", "fresh": "false", "missing": "false"},
		"readyReplicas %s":                 {"starting": "1", "daemons": "3", "missing": "0"},
		"rolloutComplete %s":               {"done": "true", "behind": "false", "starting": "false", "missing": "false"},
		"jobSucceeded %s":                  {"job": "true", "failed": "false", "missing": "false"},
		"jobFailed %s":                     {"job": "false", "failed": "true", "missing": "false"},
		`hasCondition %s "Failed"`:         {"job": "false", "failed": "true", "missing": "false"},
		`hasCondition %s "Failed" "False"`: {"job": "true"},
		"%s | serviceLoadBalancerIP":       {"ip": "192.0.2.1", "named": "lb.example.com", "missing": ""},
	} {
		for child, want := range wanted {
			value := fmt.Sprintf(call, ".children."+child)
			out := Evaluate(inputOf(t, "fields: [{path: f, value: '{{ "+value+" }}'}]", context))
			assert.Empty(t, out.Problems, value)
			assert.Equal(t, `{"f":"`+want+`"}`, string(out.Fields), value)
		}
	}
}

func TestChecks(t *testing.T) {
	in := inputOf(t, `external:
  - {name: first, url: "http://{{ .spec.text }}/", interval: 1ms}
  - {name: second, url: "http://second/", timeout: 1s, when: [{field: external.first.status, equals: 200}]}
fields:
  - {path: f, value: "{{ .external.first.called }} {{ .external.first.status }} {{ .external.first.error }}|{{ .external.second.body }}"}`, someParameters)
	first := probe.Check{Name: "first", URL: "http://hello/", Interval: time.Second, Timeout: 5 * time.Second}
	second := probe.Check{Name: "second", URL: "http://second/", Interval: 30 * time.Second, Timeout: time.Second, Body: true}
	assert.Equal(t, Output{Fields: []byte(`{"f":"false  |"}`), Checks: []probe.Check{first}}, Evaluate(in))

	in.Resumed, in.Previous = true, []byte(`{"f":"last"}`)
	in.Results = map[string]probe.Result{"first": {URL: "http://earlier/", Status: "200"}}
	assert.Equal(t, Output{Fields: in.Previous, Checks: []probe.Check{first}, Awaiting: true}, Evaluate(in), "stored fields wait for an answer")

	in.Results = map[string]probe.Result{"first": {URL: first.URL, Status: "200"}, "second": {URL: second.URL, Body: "ok"}}
	assert.Equal(t, Output{Fields: []byte(`{"f":"true 200 |ok"}`), Checks: []probe.Check{first, second}}, Evaluate(in))

	in.Results["first"] = probe.Result{URL: first.URL, Error: "connection refused"}
	assert.Equal(t, Output{Fields: []byte(`{"f":"true  connection refused|"}`), Checks: []probe.Check{first}}, Evaluate(in), "an outage is a result")

	in.Results["first"] = probe.Result{URL: first.URL, Error: "not allowed", Refused: true}
	assert.Equal(t, Output{Fields: []byte(`{"f":"false  not allowed|"}`), Checks: []probe.Check{first}, Problems: []string{`check "first": not allowed`}}, Evaluate(in))
}

func TestFieldsOutlastACheckThatNeedsAnUnrecordedParameter(t *testing.T) {
	in := inputOf(t, `external: [{name: ping, url: "http://{{ .spec.lost }}/"}]
fields: [{path: f, value: Degraded, when: [{field: external.ping.status, notEquals: 200}]}]`, someParameters)
	in.Resumed, in.Previous, in.Unrecorded = true, []byte(`{"f":"Active"}`), []string{"lost"}
	out := Evaluate(in)
	assert.Equal(t, in.Previous, out.Fields)
	assert.Empty(t, out.Checks)
	require.Len(t, out.Problems, 1)
	assert.Contains(t, out.Problems[0], `check "ping": url: it needs parameter "lost"`)
}
