package outputs

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/status/fields"
)

func inputFor(t *testing.T, value string, scope Scope) *fields.Input {
	t.Helper()
	plan, err := fields.Compile(&v2alpha1.StatusSpec{Fields: []v2alpha1.StatusField{{Path: "f", Value: value}}}, nil)
	require.NoError(t, err)
	return FieldsInput(plan, scope, nil)
}

func readyScope(t *testing.T, objects ...string) Scope {
	scope := scopeOf(t, objects...)
	scope.Status = decoded[v2alpha1.TemplateInstanceStatus](t, `{phase: Ready, fields: {last: value}, outputs: {ip: {web: 10.0.0.1}},
		outputsObservedAt: "2020-01-01T00:00:00Z", conditions: [{type: Ready, status: "True", lastTransitionTime: "2020-01-01T00:00:00Z"}]}`)
	scope.Parameters = Resolved(&parameters.Resolved{
		Values: map[string]any{"replicas": int64(3), "password": "hunter2"},
		Status: []v2alpha1.ResolvedParameter{{Name: "password", ValueFrom: &v2alpha1.ValueFrom{SecretKeyRef: &v2alpha1.KeyRef{}}}},
	})
	return scope
}

func TestContextOfFields(t *testing.T) {
	scope := readyScope(t, append(owned, "{apiVersion: v1, kind: Service, metadata: {namespace: team, name: z-last}}")...)
	for value, want := range map[string]string{
		"{{ .metadata.name }} {{ .instance.labels.tier }} {{ .status.phase }}":          "app web Ready",
		"{{ .spec.replicas }} {{ .parameters.replicas }} {{ .outputs.ip.web }}":         "3 3 10.0.0.1",
		"{{ .children.service.spec.clusterIP }}":                                        "10.0.0.1",
		`{{ (index .children.services "other/web").spec.clusterIP }}`:                   "10.0.0.2",
		"{{ range $name, $_ := .children.services }}{{ $name }} {{ end }}":              "other/web web z-last ",
		"{{ with .children }}{{ .namespace.status.phase }}{{ end }}":                    "Active",
		"{{ with .metadata }}{{ $.spec.replicas }}{{ end }}":                            "3",
		`{{ define "x" }}{{ .spec.replicas }}{{ end }}{{ template "x" . }}`:             "3",
		`{{ $key := "replicas" }}{{ index .spec $key }}{{ (index . "spec").replicas }}`: "33",
		`{{ hasCondition . "Ready" }}`:                                                  "true",
	} {
		out := fields.Evaluate(*inputFor(t, value, scope))
		assert.Empty(t, out.Problems, value)
		assert.JSONEq(t, fmt.Sprintf(`{"f": %q}`, want), string(out.Fields), value)
	}
}

func TestContextHoldsNoSecretAndNothingThatOurWritesChange(t *testing.T) {
	scope := readyScope(t, `{apiVersion: v1, kind: Secret, data: {key: aHVudGVyMg==},
		metadata: {name: db, resourceVersion: "12345", annotations: {copy: hunter2}}}`)
	scope.Instance.ResourceVersion = "12345"
	context := string(inputFor(t, "{{ toJson . }}", scope).Context)
	assert.Contains(t, context, `"name":"db"`)
	for _, absent := range []string{"hunter2", "aHVudGVyMg", "12345", "2020", `"last"`} {
		assert.NotContains(t, context, absent)
	}
}

func TestInputHoldsOnlyWhatIsRead(t *testing.T) {
	const value = "{{ .children.namespace.status.phase }}"
	assert.Equal(t, object.Encode(inputFor(t, value, readyScope(t, owned[2]))), object.Encode(inputFor(t, value, readyScope(t, owned...))),
		"equal inputs are answered without a worker")
}

func TestRecordedParameters(t *testing.T) {
	template := decoded[v2alpha1.Template](t, `{metadata: {generation: 2}, spec: {parameters: [
		{name: typed, type: number}, {name: literal, value: 7}, {name: given}, {name: text, value: "7"}, {name: list, type: array},
		{name: empty, exposeInStatus: true}, {name: hidden}, {name: password, exposeInStatus: true}, {name: added},
		{name: cut, exposeInStatus: true}, {name: dropped, exposeInStatus: true}]}}`)
	instance := decoded[v2alpha1.TemplateInstance](t, `{spec: {parameters: [{name: given, value: true}]}, status: {
		resolvedTemplateRef: {generation: 2}, resolvedParameters: [
		{name: typed, value: "1.5"}, {name: literal, value: "7"}, {name: given, value: "true"}, {name: text, value: "7"}, {name: list, value: '["a"]'},
		{name: cut, value: sta…, truncated: true}, {name: dropped, truncated: true},
		{name: empty}, {name: hidden}, {name: password, valueFrom: {secretKeyRef: {name: db, key: key}}}]}}`)
	got := Recorded(template, instance, &instance.Status)
	assert.Equal(t, Parameters{
		known:      map[string]any{"typed": 1.5, "literal": int64(7), "given": true, "text": "7", "list": []any{"a"}, "empty": ""},
		secret:     []string{"password"},
		unrecorded: []string{"hidden", "password", "added", "cut", "dropped"},
	}, got)

	scope := scopeOf(t)
	scope.Parameters = got
	assert.Equal(t, []string{"hidden"}, inputFor(t, "{{ .spec.hidden }}{{ .spec.password }}", scope).Unrecorded)

	template.Generation = 3
	assert.Contains(t, Recorded(template, instance, &instance.Status).unrecorded, "empty", "it may have been hidden when it was applied")
}
