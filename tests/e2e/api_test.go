package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/tests/framework"
)

func helmSpec(url, version, more string) string {
	return "helm: {chart: {repository: {url: '" + url + "', name: chart, version: '" + version + "'}}, " + more + "}"
}

func TestAPIRefusesBadSpecs(t *testing.T) {
	ns := framework.Parallel(t)
	const (
		body   = "gotemplate: x, "
		ref    = "templateRef: {name: app}, "
		from   = "from: {apiVersion: v1, kind: Service, name: web}, "
		fields = "fields: [{name: ip, jsonPath: '{.spec.clusterIP}'}]"
		repo   = "https://127.0.0.1"
	)
	for _, tc := range []struct{ reason, kind, spec, want string }{
		{"no engine", "Template", "adopt: true", "exactly one of gotemplate and helm"},
		{"both engines", "Template", body + helmSpec(repo, "1.0.0", ""), "exactly one of gotemplate and helm"},
		{"nobody could set it", "Template", body + "parameters: [{name: a, required: true, disableOverride: true}]", "disableOverride"},
		{"a parameter has a name", "Template", body + "parameters: [{name: ''}]", "spec.parameters[0].name"},
		{"types are an enum", "Template", body + "parameters: [{name: a, type: integer}]", "spec.parameters[0].type"},
		{"modes are an enum", "Template", body + "sync: {mode: always}", "spec.sync.mode"},
		{"a repository is HTTP or OCI", "Template", helmSpec("ftp://127.0.0.1", "1.0.0", ""), "repository.url"},
		{"a chart version is exact", "Template", helmSpec(repo, "^1.0.0", ""), "repository.version"},
		{"SDKs are an enum", "Template", helmSpec(repo, "1.0.0", "version: v2"), "spec.helm.version"},
		{"Helm limits release names", "Template", helmSpec(repo, "1.0.0", "releaseName: "+strings.Repeat("a", 54)), "releaseName"},
		{"an output's name is an identifier", "Template", body + "outputs: [{name: a-b, " + from + fields + "}]", "spec.outputs[0].name"},
		{"an output has fields", "Template", body + "outputs: [{name: a, " + from + "fields: []}]", "spec.outputs[0].fields"},
		{"an output has a source", "Template", body + "outputs: [{name: a, " + fields + "}]", "fromAll"},
		{"status is no place for Secrets", "Template", body + "outputs: [{name: a, fromAll: {apiVersion: v1, kind: Secret}, " + fields + "}]", "Secret"},
		{"at most 50 outputs", "Template", body + "outputs: [" + strings.Repeat("{name: a, "+from+fields+"},", 51) + "]", "at most 50"},
		{"an instance names a Template", "TemplateInstance", "suspend: true", "spec.templateRef"},
		{"an account has a name", "TemplateInstance", ref + "serviceAccountRef: {name: ''}", "serviceAccountRef.name"},
		{"an account's name has a limit", "TemplateInstance", ref + "serviceAccountRef: {name: " + strings.Repeat("a", 254) + "}", "253"},
		{"a value has a name", "TemplateInstance", ref + "parameters: [{name: '', value: x}]", "spec.parameters[0].name"},
		{
			"a field reference has a path", "TemplateInstance",
			ref + "parameters: [{name: a, valueFrom: {objectFieldRef: {apiVersion: v1, kind: Pod}}}]", "objectFieldRef.jsonPath",
		},
		{"valueFrom needs a source", "TemplateInstance", ref + "parameters: [{name: a, valueFrom: {}}]", "valueFrom"},
		{
			"valueFrom takes one source", "TemplateInstance",
			ref + "parameters: [{name: a, valueFrom: {secretKeyRef: {name: a, key: b}, configMapKeyRef: {name: a, key: b}}}]", "valueFrom",
		},
		{"a key reference has a key", "TemplateInstance", ref + "parameters: [{name: a, valueFrom: {secretKeyRef: {name: a}}}]", "secretKeyRef.key"},
	} {
		assert.ErrorContains(t, ns.TryApply(framework.Manifest(tc.kind, "name: bad", "spec: {"+tc.spec+"}")), tc.want, tc.reason)
	}
}

func TestAPIDefaults(t *testing.T) {
	ns := framework.Parallel(t)
	// A dry run, because a stored chart would be fetched.
	chart := ns.Object("Template", "chart").Stub()
	spec := "spec: {sync: {}, " + helmSpec("https://127.0.0.1", "v1.2.3-rc.1+b", "") + "}"
	require.NoError(t, yaml.Unmarshal([]byte(spec), &chart.Object))
	require.NoError(t, framework.Cluster.Client.Create(t.Context(), chart, client.DryRunAll))

	mode, _, _ := unstructured.NestedString(chart.Object, "spec", "sync", "mode")
	sdk, _, _ := unstructured.NestedString(chart.Object, "spec", "helm", "version")
	assert.Equal(t, "off", mode)
	assert.Equal(t, "v3", sdk)
}

func TestAPIKeepsAnyJSONValue(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Instantiate("app", `parameters:
  - {name: empty, value: ""}
  - {name: number, value: 1000000}
  - {name: bool, value: false}
  - {name: list, value: [1, a]}
  - {name: object, value: {a: {b: c}}}
  - {name: fallback, defaultValue: [a], valueFrom: {configMapKeyRef: {name: a, key: b}}}`)
	assert.JSONEq(t, `[
		{"name": "empty", "value": ""},
		{"name": "number", "value": 1000000},
		{"name": "bool", "value": false},
		{"name": "list", "value": [1, "a"]},
		{"name": "object", "value": {"a": {"b": "c"}}},
		{"name": "fallback", "defaultValue": ["a"], "valueFrom": {"configMapKeyRef": {"name": "a", "key": "b"}}}
	]`, app.Field(".spec.parameters"))
}

func TestAPIDescribesEveryField(t *testing.T) {
	ns := framework.Parallel(t)
	var check func(path string, schema apiextensionsv1.JSONSchemaProps)
	check = func(path string, schema apiextensionsv1.JSONSchemaProps) {
		if schema.Items != nil {
			check(path+"[]", *schema.Items.Schema)
		}
		for name, property := range schema.Properties {
			if name != "metadata" {
				assert.NotEmpty(t, property.Description, "kubectl explain has nothing to say on %s.%s", path, name)
				check(path+"."+name, property)
			}
		}
	}
	for _, plural := range []string{"templates", "templateinstances"} {
		var served apiextensionsv1.CustomResourceDefinition
		require.NoError(t, ns.Object("CustomResourceDefinition", plural+".templates.v2.stakater.com").Read(&served))
		check(plural, *served.Spec.Versions[0].Schema.OpenAPIV3Schema)
	}
}
