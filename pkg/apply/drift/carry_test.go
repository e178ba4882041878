package drift

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCarry(t *testing.T) {
	for _, c := range []struct{ why, ignore, desired, live, applied, want string }{
		{
			"a field that we own is sent with its live value", "spec.replicas",
			`spec: {replicas: 5, paused: true}`, `spec: {replicas: 2}`, `f:spec: {f:replicas: {}}`,
			`spec: {replicas: 2, paused: true}`,
		},
		{
			"a field that another took is left to them", "spec.replicas",
			`spec: {replicas: 5, paused: true}`, `spec: {replicas: 9}`, `f:spec: {f:paused: {}}`,
			`spec: {paused: true}`,
		},
		{
			"a field that another removed stays removed", "data.a",
			`data: {a: x, b: y1}`, `data: {b: y0}`, `f:data: {f:b: {}}`,
			`data: {b: y1}`,
		},
		{
			"a field that the template dropped, with its parent, is kept", "data.a",
			`{}`, `data: {a: x, b: z}`, `f:data: {f:a: {}, f:b: {}}`,
			`data: {a: x}`,
		},
		{
			"other people's labels do not become ours", "metadata.labels",
			`metadata: {labels: {app: new}}`, `metadata: {labels: {app: old, theirs: x}}`, `f:metadata: {f:labels: {f:app: {}}}`,
			`metadata: {labels: {app: old}}`,
		},
		{
			"nor do those of an object that we never applied", "metadata.labels",
			`metadata: {name: a, labels: {app: new}}`, `metadata: {name: a, labels: {theirs: x}}`, `{}`,
			`metadata: {name: a}`,
		},
		{
			"nor do their finalizers", "metadata.finalizers",
			`metadata: {finalizers: [a]}`, `metadata: {finalizers: [theirs, a]}`, `f:metadata: {f:finalizers: {'v:"a"': {}}}`,
			`metadata: {finalizers: [a]}`,
		},
		{
			"items pair by merge key, although one omits a defaulted key", "ports[].nodePort",
			`ports: [{port: 53, nodePort: 1}, {port: 53, protocol: UDP, nodePort: 2}]`,
			`ports: [{port: 53, protocol: UDP, nodePort: 20}, {port: 53, protocol: TCP, nodePort: 10}]`,
			`f:ports: {'k:{"port":53,"protocol":"TCP"}': {.: {}, f:nodePort: {}}, 'k:{"port":53,"protocol":"UDP"}': {.: {}, f:nodePort: {}}}`,
			`ports: [{port: 53, protocol: TCP, nodePort: 10}, {port: 53, protocol: UDP, nodePort: 20}]`,
		},
		{
			"an atomic list pairs by name, and a new item gets its rendered value", "rules[].weight",
			`rules: [{name: new, weight: 1}, {name: b, weight: 1}]`, `rules: [{name: b, weight: 7}]`, `{}`,
			`rules: [{name: new, weight: 1}, {name: b, weight: 7}]`,
		},
		{
			"an atomic list without names pairs by position", "rules[1].host",
			`rules: [{host: a}, {host: b}]`, `rules: [{host: x}, {host: z}]`, `f:rules: {}`,
			`rules: [{host: a}, {host: z}]`,
		},
		{
			"one whole item", "args[0]",
			`args: [a, b]`, `args: [x, z]`, `f:args: {}`,
			`args: [x, b]`,
		},
		{
			"a key of an atomic map is sent even if another took the map", "spec.selector.track",
			`spec: {type: A, selector: {app: web, track: blue}}`, `spec: {selector: {app: web, track: green}}`, `f:spec: {f:type: {}}`,
			`spec: {type: A, selector: {app: web, track: green}}`,
		},
	} {
		desired := tree(t, c.desired)
		got := Carry(desired, tree(t, c.live), tree(t, c.applied), ignoring(t, c.ignore))
		assert.Equal(t, tree(t, c.want), got, c.why)
		assert.Equal(t, tree(t, c.desired), desired, "the rendered object is not changed: "+c.why)
	}
}

func TestProjectSeesOnlyDrift(t *testing.T) {
	const (
		desired = `{status: {}, spec: {hostNetwork: false, selector: {app: a}, replicas: 1, env: [{name: A, value: "1"}, {name: B}]}}`
		live    = `{status: {ready: 0}, spec: {selector: {app: a}, replicas: 1, env: [{name: A, value: "1"}, {name: B}]}}`
		applied = `f:spec: {f:hostNetwork: {}, f:selector: {}, f:replicas: {}, f:env: {'k:{"name":"A"}': {.: {}, f:value: {}}, 'k:{"name":"B"}': {.: {}, f:name: {}}}}`
	)
	ig := ignoring(t, "spec.replicas")
	before := Project(tree(t, desired), tree(t, live), tree(t, applied), ig)
	for _, c := range []struct {
		why, from, to string
		drift         bool
	}{
		{"a controller wrote status", "ready: 0", "ready: 1", false},
		{"an ignored field changed", "replicas: 1", "replicas: 3", false},
		{"a field was added beside ours", "replicas: 1", "replicas: 1, extra: x", false},
		{"an item was added to a merged list", "env: [", "env: [{name: Z}, ", false},
		{"a value changed", `value: "1"`, `value: "2"`, true},
		{"an item was removed", ", {name: B}", "", true},
		{"items changed places", `{name: A, value: "1"}, {name: B}`, `{name: B}, {name: A, value: "1"}`, true},
		{"a key was added to an atomic map", "app: a", "app: a, more: b", true},
		{"a false that the server omits was set", "replicas: 1", "replicas: 1, hostNetwork: true", true},
	} {
		after := Project(tree(t, desired), tree(t, strings.Replace(live, c.from, c.to, 1)), tree(t, applied), ig)
		assert.Equal(t, c.drift, !assert.ObjectsAreEqual(before, after), c.why)
	}
}

func TestProjectSeesWhatWeAppliedAndNoLongerWant(t *testing.T) {
	const desired = `{spec: {env: [{name: A}]}}`
	const mine = `'k:{"name":"A"}': {.: {}, f:name: {}}`
	ig := ignoring(t, "spec.scale.replicas")
	before := Project(tree(t, desired), tree(t, desired), tree(t, `f:spec: {f:env: {`+mine+`}}`), ig)
	for _, c := range []struct {
		why, live, applied string
		surplus            bool
	}{
		{"a key", `{spec: {a: 1, env: [{name: A}]}}`, `f:spec: {f:a: {}, f:env: {` + mine + `}}`, true},
		{"a key at the top", `{data: {a: b}, spec: {env: [{name: A}]}}`, `{f:data: {f:a: {}}, f:spec: {f:env: {` + mine + `}}}`, true},
		{"an item", `{spec: {env: [{name: A}, {name: B}]}}`, `f:spec: {f:env: {` + mine + `, 'k:{"name":"B"}': {.: {}}}}`, true},
		{"a key beside an ignored one", `{spec: {scale: {a: 1}, env: [{name: A}]}}`, `f:spec: {f:scale: {f:a: {}}, f:env: {` + mine + `}}`, true},
		{"an ignored key", `{spec: {scale: {replicas: 1}, env: [{name: A}]}}`, `f:spec: {f:scale: {f:replicas: {}}, f:env: {` + mine + `}}`, false},
	} {
		assert.Equal(t, c.surplus, !assert.ObjectsAreEqual(before, Project(tree(t, desired), tree(t, c.live), tree(t, c.applied), ig)), c.why)
	}
}

func TestChanged(t *testing.T) {
	for _, c := range []struct {
		why, ignore, before, after string
		want                       []string
	}{
		{"keys are spelt as ignoreFields takes them", "x", `data: {a.b: "1", c: "1"}`, `data: {a.b: "2"}`, []string{`data.c`, `data["a.b"]`}},
		{"an ignored key may bring its parent", `m.annotations["a.b"]`, `m: {}`, `m: {annotations: {a.b: x}}`, nil},
		{"an item's field is named", "c[].env", `c: [{image: a, env: [1]}]`, `c: [{image: b}]`, []string{"c[0].image"}},
		{"a new item is no ignored field", "c[].env", `c: [{image: a}]`, `c: [{image: a}, {env: [1]}]`, []string{"c"}},
		{"an empty map is a value", "x", `spec: {}`, `spec: {podSelector: {}}`, []string{"spec.podSelector"}},
	} {
		assert.Equal(t, c.want, Changed(tree(t, c.before), tree(t, c.after), ignoring(t, c.ignore)), c.why)
	}
}
