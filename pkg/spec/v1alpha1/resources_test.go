package v1alpha1

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/helm"
)

var namespace = &metav1.ObjectMeta{
	Name:        "build",
	Labels:      map[string]string{"stakater.com/tenant": "blue", "example.com/Tier": "gold"},
	Annotations: map[string]string{"owner": "ann"},
}

// plan translates a Template's fields, in namespace, with the parameter A set to a.
func plan(t require.TestingT, fields, a string) (*Resources, error) {
	template := &v1alpha1.Template{ObjectMeta: metav1.ObjectMeta{Name: "web"}}
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
parameters: [{name: A}, {name: B, value: default}, {name: Namespace, value: declared}, {name: ACTION, value: "{{ .Release.Name }}"}]
`+fields), template))
	return New(template, []v1alpha1.Parameter{{Name: "A", Value: a}}, namespace, render.Limits{TextBytes: 1 << 20})
}

func withSpec(spec string) string {
	return "resources: {manifests: [{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: " + spec + "}]}"
}

func TestSubstitution(t *testing.T) {
	for _, c := range []struct{ why, spec, a, want string }{
		{"text stays text", `"${A}"`, "1", `"1"`},
		{"several in one string", `"${A}-${B}"`, "x", `"x-default"`},
		{"a whole value is parsed", `["${{A}}"]`, "{a: [1, true]}", `[{"a":[1,true]}]`},
		{"a part is not", `"n=${{A}}"`, "[1]", `"n=[1]"`},
		{"an empty value removes its key", `{a: "${{A}}", b: null}`, "", `{"b":null}`},
		{"escapes", `["$${A}", "$${{A}}", "$${HOME}", "$$"]`, "x", `["${A}","${{A}}","${HOME}","$$"]`},
		{"unknown names", `["${a}", "${{HOME}}", "${X:-y}", "${", "${}"]`, "x", `["${a}","${{HOME}}","${X:-y}","${","${}"]`},
		{"values are not searched again", `["${A}", "${{A}}"]`, "${B}", `["${B}","${B}"]`},
		{"keys", `{"${A}": 1}`, "x", `{"x":1}`},
		{"predefined names win, in any case", `"${Namespace} ${NAMESPACE} ${tenant}"`, "", `"build build blue"`},
		{"metadata", `"${NAMESPACE.METADATA.LABELS.EXAMPLE.COM/TIER} ${namespace.metadata.annotations.owner}"`, "", `"gold ann"`},
		{"large integers", `9007199254740993`, "", `9007199254740993`},
	} {
		p, err := plan(t, withSpec(c.spec), c.a)
		if assert.NoError(t, err, c.why) {
			assert.Equal(t, c.want, string(object.Encode(p.Manifests[0].Object.Object["spec"])), c.why)
		}
	}
}

func TestRefusedSubstitutions(t *testing.T) {
	aliases := "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a, ", 20) + "]"
	helmValues := func(values string) string {
		return fmt.Sprintf("resources: {helm: {chart: {repository: {name: web}}, values: %q}}", values)
	}
	for _, c := range []struct{ fields, a, want string }{
		{withSpec(`"${namespace.metadata.labels.env}"`), "", "namespace build has no label env"},
		{withSpec(`"${{namespace.metadata.annotations.env}}"`), "", "has no annotation env"},
		{withSpec(`{"${A}": 1, x: 2}`), "x", "becomes the same as another"},
		{withSpec(`"${{A}}"`), "[hunter2", "not one YAML document"},
		{withSpec(`"${{A}}"`), "a: hunter2\n---\nb: 2", "not one YAML document"},
		{withSpec(`"${{A}}"`), aliases, "--max-rendered-size"},
		{withSpec(`"${{A}}"`), strings.Repeat("x", maxParsed+1), "256 KiB"},
		{withSpec(`"` + strings.Repeat("${A}", 20) + `"`), strings.Repeat("x", 100_000), "--max-rendered-size"},
		{helmValues("a: ${A}"), "{{ hunter2 }}", "would put {{"},
		{helmValues("a: '{${A}'"), "{ hunter2 }}", "would put {{"},
		{helmValues("a: ${{A}}"), `["\x7b\x7b hunter2 }}"]`, "would put {{"},
		{`resources: {helm: {chart: {repository: {name: web}}, setValues: [{name: a, value: "${A}"}]}}`, "{{ hunter2 }}", "would put {{"},
	} {
		_, err := plan(t, c.fields, c.a)
		var failure *Error
		if assert.ErrorAs(t, err, &failure, c.want) {
			assert.Equal(t, v1alpha1.ReasonReplaceParameters, failure.Reason)
			assert.ErrorContains(t, err, c.want)
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestAValueAddsNoKeysAndNoObjects(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		value := "x" + strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{
			"\n", "---", ": ", `"`, "'", `\`, ",", "=", "{a", "}", "[", "]", "#", "${B}", "é", "\u2028", " ",
		})).Draw(t, "parts"), "")
		p, err := plan(t, `resources:
  manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {key: "${A}"}}]
  helm: {chart: {repository: {name: web}}, values: "{a: ${A}}", setValues: [{name: b, value: "${A}"}]}`, value)
		require.NoError(t, err)
		require.Len(t, p.Manifests, 1)
		require.Equal(t, map[string]any{"key": value}, p.Manifests[0].Object.Object["data"])

		var file any
		require.NoError(t, yaml.Unmarshal([]byte(p.Chart.Request.Helm.Values), &file))
		values, err := helm.Values([]any{file}, p.Chart.Request.Helm.Set)
		require.NoError(t, err)
		require.Equal(t, map[string]any{"a": value, "b": value}, values)
	})
}

func TestParameterRules(t *testing.T) {
	for _, c := range []struct {
		declared v1alpha1.TemplateParameter
		given    []v1alpha1.Parameter
		want     string
	}{
		{v1alpha1.TemplateParameter{Validation: "^[0-9]+$"}, nil, ""},
		{v1alpha1.TemplateParameter{Validation: "[0-9]"}, []v1alpha1.Parameter{{Name: "A", Value: "a1"}}, ""},
		{v1alpha1.TemplateParameter{Required: true}, []v1alpha1.Parameter{{Name: "A"}}, ""},
		{v1alpha1.TemplateParameter{Required: true, Value: "default"}, nil, "is required"},
		{v1alpha1.TemplateParameter{Validation: "^[0-9]+$"}, []v1alpha1.Parameter{{Name: "A"}}, "the value does not match"},
		{v1alpha1.TemplateParameter{Validation: "^[0-9]+$", Value: "x"}, nil, "the default does not match"},
		{v1alpha1.TemplateParameter{Validation: "("}, nil, "not a regular expression"},
		{v1alpha1.TemplateParameter{}, []v1alpha1.Parameter{{Name: "a"}}, "does not declare it"},
	} {
		c.declared.Name = "A"
		_, err := resolve(&v1alpha1.Template{Parameters: []v1alpha1.TemplateParameter{c.declared}}, c.given, namespace)
		if c.want == "" {
			assert.NoError(t, err, "%+v", c)
		} else {
			assert.ErrorContains(t, err, c.want)
		}
	}
}

func TestAGoTemplateSeesParametersAtItsRoot(t *testing.T) {
	p, err := plan(t, `resources:
  gotemplate: '{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .A }} {{ .B }} {{ .NAMESPACE }} {{ .Namespace }} {{ .tenant }} ${A}"}}'`, "x")
	require.NoError(t, err)
	result, err := render.Run(*p.GoTemplate, render.Limits{})
	require.NoError(t, err)
	documents, err := result.Documents()
	require.NoError(t, err)
	assert.Equal(t, "x default build declared blue ${A}", documents[0].Object.GetName())
}

func TestCharts(t *testing.T) {
	for url, want := range map[string]string{
		"oci://example.com/charts/web": "oci://example.com/charts", "oci://example.com/charts/web/": "oci://example.com/charts",
		"oci://example.com/cobweb": "oci://example.com/cobweb", "oci://web": "oci://web", "https://example.com/web": "https://example.com/web",
	} {
		p, err := plan(t, `resources:
  helm:
    values: "own: '{{ .Values.x }} ${A} ${ACTION}'"
    chart: {repository: {name: web, repoUrl: "`+url+`", username: {name: login, key: user}}}`, "x")
		require.NoError(t, err)
		assert.Equal(t, want, p.Chart.Source.URL)
		assert.JSONEq(t, `{"own": "{{ .Values.x }} x {{ .Release.Name }}"}`, p.Chart.Request.Helm.Values)
		assert.Equal(t, map[string]v1alpha1.SecretKeyRef{"username": {Namespace: "build", Name: "login", Key: "user"}}, p.Chart.Credentials)
	}
}
