package outputs

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/internal/values"
)

func decoded[T any](t testing.TB, text string) *T {
	t.Helper()
	value := new(T)
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), value))
	return value
}

// scopeOf returns the scope of the instance team/app, which owns these objects.
func scopeOf(t testing.TB, objects ...string) Scope {
	t.Helper()
	scope := Scope{
		Instance: &v2alpha1.TemplateInstance{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "app", Labels: map[string]string{"tier": "web"}}},
		Status:   &v2alpha1.TemplateInstanceStatus{},
		Plural:   func(kind schema.GroupKind) string { return strings.ToLower(kind.Kind) + "s" },
	}
	for _, text := range objects {
		scope.Objects = append(scope.Objects, object.Snapshot(decoded[unstructured.Unstructured](t, text)))
	}
	return scope
}

var owned = []string{
	`{apiVersion: v1, kind: Service, metadata: {namespace: team, name: web}, spec: {clusterIP: 10.0.0.1, ready: true, size: 10000000,
	  selector: {app: web}, families: [v4, v6], ports: [{name: http, port: 80}, {name: admin, port: 81, hidden: true}]},
	  status: {conditions: [{type: Ready, status: "True"}]}}`,
	`{apiVersion: v1, kind: Service, metadata: {namespace: other, name: web}, spec: {clusterIP: 10.0.0.2}}`,
	`{apiVersion: v1, kind: Namespace, metadata: {name: other}, status: {phase: Active}}`,
}

const fromWeb = "from: {apiVersion: v1, kind: Service, name: web}, "

func TestValueFormatting(t *testing.T) {
	for path, want := range map[string]string{
		"{.spec.clusterIP}":   "10.0.0.1",
		"{.spec.ready}":       "true",
		"{.spec.size}":        "10000000",
		"{.spec.selector}":    `{"app":"web"}`,
		"{.spec.families}":    `["v4","v6"]`,
		"{.spec.families[0]}": "v4",
		"{.spec.families[*]}": `["v4","v6"]`,
		"{.spec.absent[*]}":   "[]",
		"{..clusterIP}":       `["10.0.0.1"]`,
		"{..absent}":          "[]",
		`{.status.conditions[?(@.type=="Ready")].status}`: `["True"]`,
		`{.status.conditions[?(@.type=="Gone")].status}`:  "[]",
		"http://{.spec.clusterIP}:{.spec.ports[0].port}":  "http://10.0.0.1:80",
	} {
		spec := decoded[v2alpha1.TemplateSpec](t, fmt.Sprintf("outputs: [{name: o, %s fields: [{name: f, jsonPath: %q}]}]", fromWeb, path))
		got, problems := resolve(spec, scopeOf(t, owned...))
		assert.Empty(t, problems, path)
		assert.Equal(t, want, got["f"]["web"], path)
	}
}

func TestSourcesAndKeys(t *testing.T) {
	const services, ip, port = "fromAll: {apiVersion: v1, kind: Service}, ", "{.spec.clusterIP}", "{.port}"
	for _, c := range []struct {
		why, entry, path string
		want             map[string]string
		problem          string
	}{
		{"from looks in the instance's namespace", fromWeb, ip, map[string]string{"web": "10.0.0.1"}, ""},
		{"selectors read parameters and the instance", `from: {apiVersion: v1, kind: Service, name: "{.instance.labels.tier}", namespace: "{.parameters.where}"}, `,
			ip, map[string]string{"web": "10.0.0.2"}, ""},
		{"a cluster-scoped kind ignores the namespace", "from: {apiVersion: v1, kind: Namespace, name: other, namespace: x}, ",
			"{.status.phase}", map[string]string{"other": "Active"}, ""},
		{"fromAll keys hold the namespace", services, ip, map[string]string{"team/web": "10.0.0.1", "other/web": "10.0.0.2"}, ""},
		{"unless there is none", "fromAll: {apiVersion: v1, kind: Namespace}, ", "{.status.phase}", map[string]string{"other": "Active"}, ""},
		{"fromAll can keep to one namespace", "fromAll: {apiVersion: v1, kind: Service, namespace: other}, ", ip, map[string]string{"other/web": "10.0.0.2"}, ""},
		{"fromAll may find nothing", "fromAll: {apiVersion: v1, kind: Pod}, ", ip, nil, ""},
		{"a kind of another group is another kind", "from: {apiVersion: x.io/v1, kind: Service, name: web}, ", ip, nil, `has no Service.x.io "web"`},
		{"a duplicate key keeps the first", services + `keyTemplate: "{.metadata.name}", `, ip, map[string]string{"web": "10.0.0.2"}, `duplicate key "web"`},
		{"a missing scalar spares the other objects", services, "{.spec.size}", map[string]string{"team/web": "10000000"}, `Service other/web: field "f": {.spec.size} matches nothing`},
		{"a key is one scalar", fromWeb + `keyTemplate: "{.spec.ports}", `, ip, nil, "must match one string"},
		{"forEach counts from 0", fromWeb + `forEach: "{.spec.ports}", keyTemplate: "{.__index}", `, port, map[string]string{"0": "80", "1": "81"}, ""},
		{"forEach takes a wildcard", fromWeb + `forEach: "{.spec.ports[*]}", keyTemplate: "{.name}", `, port, map[string]string{"http": "80", "admin": "81"}, ""},
		{"an item without a key is left out", fromWeb + `forEach: "{.spec.ports}", keyTemplate: "{.hidden}", `, port, map[string]string{"true": "81"}, "item 0: keyTemplate"},
		{"forEach needs objects", fromWeb + `forEach: "{.spec.families}", keyTemplate: "{.__index}", `, port, nil, "must give objects"},
		{"forEach needs a list", fromWeb + `forEach: "{.spec.selector}", keyTemplate: "{.__index}", `, port, nil, "is not a list"},
		{"a Secret's value stays out of messages", `from: {apiVersion: v1, kind: Service, name: "{.parameters.password}"}, `, ip, nil, `has no Service "{.parameters.password}"`},
		{"an unrecorded parameter keeps the last values", `from: {apiVersion: v1, kind: Service, name: "{.parameters.lost}"}, `, ip, map[string]string{"last": "value"}, `needs parameter "lost"`},
	} {
		t.Run(c.why, func(t *testing.T) {
			spec := decoded[v2alpha1.TemplateSpec](t, fmt.Sprintf(`{sync: {mode: revert}, parameters: [{name: where}, {name: password}, {name: lost}],
				outputs: [{name: o, %s fields: [{name: f, jsonPath: %q}]}]}`, c.entry, c.path))
			scope := scopeOf(t, owned...)
			scope.Status.Outputs = table{"f": {"last": "value"}}
			scope.Parameters = Parameters{known: map[string]any{"where": "other", "password": "hunter2"}, secret: []string{"password"}, unrecorded: []string{"lost"}}
			got, problems := resolve(spec, scope)
			assert.Equal(t, c.want, got["f"])
			if c.problem == "" {
				assert.Empty(t, problems)
			} else if assert.Len(t, problems, 1) {
				assert.Contains(t, problems[0], `output "o": `)
				assert.Contains(t, problems[0], c.problem)
			}
		})
	}
}

func TestOutputsAreCutAtTheLimit(t *testing.T) {
	var objects []string
	for i := range 5 {
		objects = append(objects, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}, data: {key: %s}}", i, strings.Repeat("x", 100<<10)))
	}
	got, problems := resolve(decoded[v2alpha1.TemplateSpec](t,
		`outputs: [{name: o, fromAll: {apiVersion: v1, kind: ConfigMap}, fields: [{name: big, jsonPath: "{.data.key}"}, {name: small, jsonPath: "{.kind}"}]}]`),
		scopeOf(t, objects...))
	assert.Len(t, got["big"], 2)
	assert.Len(t, got["small"], 5)
	assert.LessOrEqual(t, len(object.Encode(got)), values.MaxBytes)
	assert.Equal(t, []string{`status.outputs is cut at 256 KiB, which leaves out 3 of its values, first that of "big"; publish less`}, problems)
}

func TestCheckNamesEachFault(t *testing.T) {
	const field = `fields: [{name: f, jsonPath: "{.kind}"}]`
	for spec, fault := range map[string]string{
		"outputs: [{name: o, " + fromWeb + field + "}, {name: o, " + fromWeb + "fields: []}]":           `output "o": name: another output has it`,
		"outputs: [{name: o, " + fromWeb + "fields: [{name: f, jsonPath: .kind}]}]":                     "put it in braces",
		"outputs: [{name: o, " + fromWeb + "fields: [{name: f, jsonPath: '{.a[}'}]}]":                   "is not a JSONPath template",
		"outputs: [{name: o, " + field + "}]":                                                           "exactly one of from and fromAll",
		"outputs: [{name: o, " + fromWeb + "forEach: '{.a}', " + field + "}]":                           "needs from and keyTemplate",
		"outputs: [{name: o, fromAll: {apiVersion: v1, kind: Secret}, " + field + "}]":                  "cannot read a Secret",
		"outputs: [{name: o, fromAll: {apiVersion: a/b/c, kind: X}, " + field + "}]":                    "an apiVersion such as",
		"outputs: [{name: o, from: {apiVersion: v1, kind: X, name: '{.spec.a}'}, " + field + "}]":       "but not .spec",
		"outputs: [{name: o, from: {apiVersion: v1, kind: X, name: '{.parameters.a}'}, " + field + "}]": `declares no parameter "a"`,
		"status: {include: f.yaml}": "spec.status: include: ",
	} {
		assert.ErrorContains(t, Check(decoded[v2alpha1.TemplateSpec](t, spec)), fault, spec)
	}
}

func FuzzOutputs(f *testing.F) {
	f.Add("{.instance.labels.tier}", "{.spec.ports[*]}", "{.__index}-{.name}", "{..port}")
	f.Add("web", "", "", `{.status.conditions[?(@.type=="Ready")]}`)
	scope := scopeOf(f, owned...)
	f.Fuzz(func(t *testing.T, name, forEach, key, path string) {
		spec := &v2alpha1.TemplateSpec{Outputs: []v2alpha1.TemplateOutput{{
			Name: "o", From: &v2alpha1.OutputSourceRef{APIVersion: "v1", Kind: "Service", Name: name},
			ForEach: forEach, KeyTemplate: key, Fields: []v2alpha1.OutputField{{Name: "f", JSONPath: path}},
		}}}
		got, problems := resolve(spec, scope)
		again, _ := resolve(spec, scope)
		assert.Equal(t, got, again)
		if Check(spec) != nil {
			assert.Empty(t, got)
			assert.NotEmpty(t, problems)
		}
	})
}
