package cli

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

const login = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {username: ann, password: open-sesame}}\n"

// serveChart serves the chart "web" to the holder of login, and returns the repository's URL.
func serveChart(t *testing.T) string {
	t.Helper()
	hook := "{apiVersion: batch/v1, kind: Job, metadata: {name: %s, annotations: {helm.sh/hook: %[1]s}}}"
	repository := framework.ServeChart(t, chartserver.Options{Username: "ann", Password: "open-sesame"}, "web", "1.0.0", map[string]string{
		"values.yaml": "greeting: hello",
		"templates/web.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {greeting: {{ .Values.greeting }},
  routes: "{{ .Capabilities.APIVersions.Has "route.openshift.io/v1" }}", old: "{{ semverCompare "<1.30" .Capabilities.KubeVersion.Version }}"}}`,
		"templates/migrate.yaml": fmt.Sprintf(hook, "pre-install"),
		"templates/test.yaml":    fmt.Sprintf(hook, "test"),
		"crds/carts.yaml":        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: carts.x.io}}",
	})
	return repository.URL()
}

func TestAChartRendersWithTheLoginGiven(t *testing.T) {
	f := newFolder(t)
	f.write("login.yaml", login)
	chart := fmt.Sprintf("  chart: {repository: {url: %q, name: web, version: 1.0.0, auth: {secretRef: {name: login}}}}", serveChart(t))
	write := func(more string) {
		f.write("a.yaml", v2alpha1Object("Template", "parameters: [{name: greeting, value: hi}]", "helm:", chart,
			"  valuesTemplate: 'greeting: {{ .parameters.greeting }}'", "  "+more))
	}
	const render = "render -f a.yaml -f login.yaml"
	for _, sdk := range []string{"v3", "v4"} {
		write("version: " + sdk)
		objects := f.objects(render)
		require.ElementsMatch(t, []string{"CustomResourceDefinition /carts.x.io", "ConfigMap default/a", "Job default/pre-install"}, slices.Collect(maps.Keys(objects)))
		assert.Equal(t, map[string]any{"greeting": "hi", "routes": "false", "old": "false"}, objects["ConfigMap default/a"].Object["data"])
	}
	assert.Equal(t, map[string]any{"greeting": "hey", "routes": "true", "old": "true"},
		f.data(render+" --set greeting=hey --kube-version v1.20.0 --api-versions v1,route.openshift.io/v1", "ConfigMap default/a"))
	f.fails("render -f a.yaml", "a.yaml:7: Template a:", "Secret default/login is not among the files")
	write("hooks: Skip")
	assert.NotContains(t, f.objects(render), "Job default/pre-install")
}

const v1alpha1Template = `apiVersion: templates.stakater.com/v1alpha1
kind: Template
metadata: {name: old}
parameters:
  - {name: PORT, value: "80", validation: "^[0-9]+$"}
resources:
  manifests:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: listed}, data: {key: "${PORT} ${namespace}"}}
  gotemplate: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: rendered}
    data: {key: "{{ .PORT | add1 }}"}
`

func v1alpha1Object(kind, spec string) string {
	return fmt.Sprintf("apiVersion: templates.stakater.com/v1alpha1\nkind: %s\nmetadata: {name: a}\nspec:\n  template: old\n  %s\n---\n", kind, spec)
}

func TestV1alpha1Renders(t *testing.T) {
	f := newFolder(t)
	f.write("old.yaml", v1alpha1Template)
	assert.Equal(t, map[string]any{"key": "80 default"}, f.data("render -f old.yaml", "ConfigMap default/listed"))
	assert.Equal(t, map[string]any{"key": "91"}, f.data("render -f old.yaml --set PORT=90 -n b", "ConfigMap b/rendered"))

	f.write("a.yaml", v1alpha1Object("TemplateInstance", "parameters: [{name: PORT, value: '70'}]"))
	assert.Equal(t, map[string]any{"key": "70 b"}, f.data("render -f old.yaml -f a.yaml -n b", "ConfigMap b/listed"))
	f.fails("render -f old.yaml -f a.yaml --set PORT=x", "a.yaml:6: TemplateInstance a:", "does not match the validation pattern")
	f.fails("render -f a.yaml", "a.yaml:5: TemplateInstance a: spec.template: Template old is not among the files")
	f.edit("old.yaml", "add1", "add2")
	f.fails("render -f edited.yaml", "edited.yaml:13: Template old:", "add2")
	f.edit("old.yaml", "{name: listed}", "{name: listed, namespace: other}")
	f.fails("render -f edited.yaml -f a.yaml", "cannot own an object in another namespace")
	f.edit("old.yaml", "validation:", "validate:")
	f.fails("render -f edited.yaml", "edited.yaml:5: Template old: parameters[0].validate: unknown field")
}

func TestAClusterInstanceRendersInEachNamespaceThatItSelects(t *testing.T) {
	f := newFolder(t)
	ref := "{name: login, namespace: default, key: %s}"
	f.write("all.yaml", v1alpha1Template+fmt.Sprintf(`  resourceMappings: {secrets: [{name: login, namespace: default}]}
  helm:
    setValues: [{name: greeting, value: "${TENANT}"}]
    chart: {repository: {repoUrl: %q, name: web, username: `+ref+`, password: `+ref+`}}
---
`, serveChart(t), "username", "password")+v1alpha1Object("ClusterTemplateInstance", "selector: {matchExpressions: [{key: stakater.com/tenant, operator: Exists}]}")+login+`---
{apiVersion: v1, kind: List, items: [
  {apiVersion: v1, kind: Namespace, metadata: {name: one, labels: {stakater.com/tenant: blue}}},
  {apiVersion: v1, kind: Namespace, metadata: {name: two, labels: {stakater.com/tenant: red}}},
  {apiVersion: v1, kind: Namespace, metadata: {name: three}}]}`)
	objects := f.objects("render -f all.yaml")
	assert.Len(t, objects, 11, "five in each of two namespaces, and the chart's CRD once")
	for namespace, tenant := range map[string]string{"one": "blue", "two": "red"} {
		assert.Subset(t, objects["ConfigMap "+namespace+"/old"].Object["data"], map[string]any{"greeting": tenant})
		assert.Subset(t, objects["Secret "+namespace+"/login"].Object["data"], map[string]any{"username": "YW5u"})
	}
}
