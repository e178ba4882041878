package patch

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/render/manifest"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// These start an object, which the rest of a flow map completes.
const (
	pod    = "{apiVersion: v1, kind: Pod, metadata: {name: a}, "
	secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, "
	custom = "{apiVersion: x.io/v1, kind: Pod, metadata: {name: a}, "
)

func read(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	documents, err := manifest.Parse([]byte(text), 0)
	require.NoError(t, err)
	return documents[0].Object
}

func parsed(t *testing.T, spec Spec) *Patch {
	t.Helper()
	patches, err := Parse([]Spec{spec})
	require.NoError(t, err)
	return patches[0]
}

func applied(u *unstructured.Unstructured, text string) (*unstructured.Unstructured, error) {
	change, err := Decode([]byte(text))
	if err != nil {
		return nil, err
	}
	return change.Apply(u)
}

func TestWhatAPatchMakesOfAnObject(t *testing.T) {
	const (
		two       = "spec: {containers: [{name: a, image: one, args: [p]}, {name: b}]}}"
		untouched = `odd: ["1e3", "on", "007", "null", "", 9007199254740993, 1.5, null, "a\n  b\n", "<\u0085\u2028>", {k: null}, [], {}]`
	)
	for _, c := range []struct{ reason, head, before, patch, after string }{
		{"containers merge by name", pod, two, "spec: {containers: [{name: b, image: two}]}",
			"spec: {containers: [{name: a, image: one, args: [p]}, {name: b, image: two}]}}"},
		{"a list without a key is replaced, and null removes", pod, two, "spec: {containers: [{name: a, args: [q], image: null}]}",
			"spec: {containers: [{name: a, args: [q]}, {name: b}]}}"},
		{"an item is deleted", pod, two, "spec: {containers: [{name: a, $patch: delete}]}", "spec: {containers: [{name: b}]}}"},
		{"a list is replaced", pod, two, "spec: {containers: [{name: c}, {$patch: replace}]}", "spec: {containers: [{name: c}]}}"},
		{"a map is deleted", pod, "spec: {containers: [{name: a, livenessProbe: {periodSeconds: 1}}]}}",
			"spec: {containers: [{name: a, livenessProbe: {$patch: delete}}]}", "spec: {containers: [{name: a}]}}"},
		{"a null of the chart's gives way", pod, "spec: {nodeSelector: null}}", "spec: {nodeSelector: {a: b}}", "spec: {nodeSelector: {a: b}}}"},
		{"an unknown field merges too", pod, "spec: {future: {a: 1, l: [1]}}}", "spec: {future: {b: 2, l: [2]}}", "spec: {future: {a: 1, b: 2, l: [2]}}}"},
		{"a custom kind gets a JSON merge patch", custom, "keep: 1, gone: 1, " + two, "{gone: null, spec: {containers: [{name: b, image: two}]}}",
			"keep: 1, spec: {containers: [{name: b, image: two}]}}"},
		{"a list is a JSON patch", custom, two, "[{op: remove, path: /spec/containers/1}, {op: add, path: /spec/containers/0/args/-, value: '1'}]",
			"spec: {containers: [{name: a, image: one, args: [p, '1']}]}}"},
		{"nothing is no change", pod, two, "\n# off\n", two},
		{"nor is an empty list", pod, two, "[]", two},
		{"a merge retypes nothing", pod, untouched + "}", "new: {" + `s: "1e3", i: 9007199254740993}`, untouched + `, new: {s: "1e3", i: 9007199254740993}}`},
		{"nor does a JSON patch", pod, untouched + "}", "[{op: copy, from: /odd, path: /new}]", untouched + ", new" + untouched[3:] + "}"},
		{"stringData does not hide new data", secret, "stringData: {a: old, b: old}}", "data: {a: bmV3}", "stringData: {b: old}, data: {a: bmV3}}"},
		{"the identity may be repeated", pod, "a: 1}", pod + "a: 2}", "a: 2}"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			before := read(t, c.head+c.before)
			after, err := applied(before, c.patch)
			require.NoError(t, err)
			assert.Equal(t, read(t, c.head+c.after), after)
			assert.Equal(t, read(t, c.head+c.before), before, "the original stays as it was")
		})
	}
}

func TestTheVersionIsNoPartOfTheIdentity(t *testing.T) {
	after, err := applied(read(t, custom+"}"), "apiVersion: x.io/v2")
	require.NoError(t, err)
	assert.Equal(t, "x.io/v2", after.GetAPIVersion())
}

func TestPatchesThatAreRefused(t *testing.T) {
	for patch, want := range map[string]string{
		"metadata: {name: b}":                             "it changes metadata.name",
		"metadata: {namespace: b}":                        "it changes metadata.namespace",
		"metadata: null":                                  "it changes metadata.name",
		"metadata: {$patch: replace, labels: {a: b}}":     "it changes metadata.name",
		"metadata: {namespace: 1}":                        "metadata.namespace must be a string",
		"kind: Service":                                   "it changes kind",
		"apiVersion: x.io/v1":                             "it changes the group",
		"[{op: replace, path: /metadata/name, value: b}]": "it changes metadata.name",
		"[{op: move, from: /kind, path: /was}]":           "it changes kind",
		"[{op: replace, path: '', value: {}}]":            "it changes kind",
		"$patch: delete":                                  "use drop: true",
		"text":                                            "it prints a single value",
		"a: 1\n---\nb: 2":                                 "expected one document",
		"a: [":                                            "invalid YAML",
		"[a]":                                             "item 1 is no operation",
		"[null]":                                          "item 1 is no operation",
		"[{op: remove, path: /a}, {op: put, path: /a}]":   "item 2 is no operation",
		"[{op: add, path: /a}]":                           "item 1 is no operation",
		"[{op: remove, path: spec.a}]":                    "item 1 is no operation",
		"[{op: remove, path: /absent}]":                   "operation 1: ",
		"[{op: test, path: /kind, value: Job}]":           "operation 1: ",
		"metadata: {labels: {a: 1}}":                      `label "a" must be a string, not a number; quote it`,
		"spec: {containers: [{image: b}]}":                "merge key: name",
		"spec: {containers: [null]}":                      "list element types are not identical",
		"spec: {volumes: [{name: a}]}":                    "is malformed",
		"spec: {tolerations: [{key: a, $patch: delete}]}": "$patch stands in a list that is replaced",
	} {
		_, err := applied(read(t, pod+"spec: {containers: [{name: a}], volumes: [null], tolerations: [{key: a}]}}"), patch)
		assert.ErrorContains(t, err, want, patch)
	}
}

func TestRemove(t *testing.T) {
	const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, "
	for _, c := range []struct {
		reason, head, before, after string
		paths, absent               []string
	}{
		{"every item", pod, "l: [{a: 1, b: 2}, {a: null}, {c: 3}]}", "l: [{b: 2}, {}, {c: 3}]}", []string{"l[].a"}, nil},
		{"positions count as they were", pod, "l: [a, b, c]}", "l: [c]}", []string{"l[0]", "l[1]", "l[3]"}, []string{"l[3]"}},
		{"a key with dots", pod, "m: {a.b/c: 1, d: 2}}", "m: {d: 2}}", []string{`m["a.b/c"]`, "m.d.e"}, []string{"m.d.e"}},
		{"a Secret's key in either form", secret, "data: {a: x, b: x}, stringData: {c: x, d: x}}", "data: {b: x}, stringData: {d: x}}",
			[]string{"stringData.a", "data.c"}, nil},
		{"only a Secret has two forms", configMap, "data: {a: x}}", "data: {a: x}}", []string{"stringData.a"}, []string{"stringData.a"}},
	} {
		p, before := parsed(t, Spec{Remove: c.paths}), read(t, c.head+c.before)
		assert.Equal(t, read(t, c.head+c.after), p.Strip(before), c.reason)
		assert.Equal(t, c.absent, p.Absent([]*unstructured.Unstructured{before}), c.reason)
	}
}

func TestTargets(t *testing.T) {
	u := read(t, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {tier: front}}}")
	tier := func(value string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: map[string]string{"tier": value}}
	}
	for want, targets := range map[bool][]Target{
		true:  {{}, {LabelSelector: &metav1.LabelSelector{}}, {Group: new("apps"), Kind: "Deployment", Name: "web", LabelSelector: tier("front")}},
		false: {{Group: new("")}, {Kind: "Job"}, {Kind: "Deployment", Name: "we"}, {Name: "web", LabelSelector: tier("back")}},
	} {
		for _, target := range targets {
			assert.Equal(t, want, parsed(t, Spec{Target: target, Drop: true}).Matches(u), "%+v", target)
		}
	}
}

func TestABadEntryIsReportedWithItsField(t *testing.T) {
	selector := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "a", Operator: "Near"}}}
	for _, c := range []struct {
		spec        Spec
		field, want string
	}{
		{Spec{Optional: true, Template: " \n"}, "", "it does nothing"},
		{Spec{Drop: true, Template: "a: b"}, ".drop", "cannot be changed too"},
		{Spec{Drop: true, Remove: []string{"a"}}, ".drop", "cannot be changed too"},
		{Spec{Remove: []string{"a", "b[x]"}}, ".remove[1]", "brackets are"},
		{Spec{Remove: []string{"metadata"}}, ".remove[0]", "identity"},
		{Spec{Remove: []string{"metadata.namespace"}}, ".remove[0]", "identity"},
		{Spec{Remove: []string{"apiVersion"}}, ".remove[0]", "identity"},
		{Spec{Drop: true, Target: Target{LabelSelector: selector}}, ".target.labelSelector", `"Near"`},
		{Spec{Drop: true, Target: Target{Group: new("apps/v1")}}, ".target.group", "holds a version"},
		{Spec{Drop: true, Target: Target{Group: new("v1")}}, ".target.group", "holds a version"},
		{Spec{Remove: []string{"/spec/replicas"}}, ".remove[0]", "write it with dots"},
	} {
		_, err := Parse([]Spec{{Drop: true}, c.spec})
		require.ErrorContains(t, err, c.want)
		assert.ErrorContains(t, err, "spec.helm.patches[1]"+c.field+": ")
		assert.Equal(t, "spec.helm.patches[1]"+c.field, messages.PathOf(err))
	}
}
