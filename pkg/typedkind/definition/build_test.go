package definition

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdvalidation "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

type crd = apiextensionsv1.CustomResourceDefinition

// parse reads YAML as the API server does, with integers as int64.
func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &value))
	return value
}

// webApp returns a Template that publishes WebApp, unless the given fields of its spec have another api.
func webApp(t *testing.T, fields string) *v2alpha1.Template {
	t.Helper()
	template := parse[*v2alpha1.Template](t, "{metadata: {namespace: platform, name: web}, spec: {"+fields+"}}")
	if template.Spec.API == nil {
		template.Spec.API = &v2alpha1.APISpec{Group: "example.com", Kind: "WebApp"}
	}
	return template
}

// build fails unless the API server would take the CRD, and a second Build would leave it as it is.
func build(t *testing.T, in Input) *crd {
	t.Helper()
	built, err := Build(in)
	require.NoError(t, err)
	defaulted, internal := built.DeepCopy(), &apiextensions.CustomResourceDefinition{}
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(defaulted)
	require.NoError(t, apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(defaulted, internal, nil))
	require.Empty(t, crdvalidation.ValidateCustomResourceDefinition(t.Context(), internal))

	in.Served = defaulted
	again, err := Build(in)
	require.NoError(t, err)
	require.True(t, IsServed(again, defaulted), "a second Build changes the CRD")
	require.True(t, IsServed(built, defaulted), "Build has changed its input")
	return built
}

func validate(t *testing.T, built *crd, spec string) error {
	t.Helper()
	typed := &unstructured.Unstructured{Object: parse[map[string]any](t, "{metadata: {name: shop, namespace: team}, spec: "+spec+"}")}
	typed.SetAPIVersion(built.Spec.Group + "/" + built.Spec.Versions[0].Name)
	typed.SetKind(built.Spec.Names.Kind)
	return Validate(t.Context(), built, typed)
}

func TestBuild(t *testing.T) {
	template := webApp(t, `description: A web shop., parameters: [{name: image, type: string, required: true}],
		api: {group: example.com, kind: WebApp, columns: [{name: URL, field: url}, {name: Port, field: db.port}]},
		status: {fields: [{path: url, value: x}, {path: db.port, type: int, value: "1"}]}`)
	built := build(t, Input{Template: template})

	wanted, _ := typedkind.Of(template)
	got, _ := typedkind.OfCRD(built)
	assert.Equal(t, wanted, got)
	assert.Equal(t, "CustomResourceDefinition webapps.example.com Namespaced", built.Kind+" "+built.Name+" "+string(built.Spec.Scope))
	assert.Equal(t, "A web shop.", rootOf(built).Description)
	assert.Equal(t, []string{"spec"}, rootOf(built).Required)
	assert.NotNil(t, built.Spec.Versions[0].Subresources.Status)
	var headings []string
	for _, c := range built.Spec.Versions[0].AdditionalPrinterColumns {
		headings = append(headings, c.Name+" "+c.Type)
	}
	assert.Equal(t, []string{"Ready string", "Healthy string", "Reason string", "URL string", "Port integer", "Age date"}, headings)

	require.NoError(t, validate(t, built, `{image: a, instance: {suspend: true, version: "1", dependsOn: [{kind: Database, name: db}, {name: x}]}}`))
	var paths []string
	for _, err := range messages.Split(validate(t, built, `{imgae: a, instance: {version: 1, dependsOn: [{}]}}`)) {
		paths = append(paths, messages.PathOf(err))
	}
	assert.Equal(t, []string{"spec.image", "spec.imgae", "spec.instance.dependsOn[0].name", "spec.instance.version"}, paths)

	_, err := Build(Input{Template: webApp(t, "parameters: [{name: a, type: number, value: x}]")})
	require.ErrorContains(t, err, `parameter "a"`)
	_, err = Build(Input{Template: webApp(t, "api: {group: apps, kind: Deployment}")})
	require.ErrorContains(t, err, "spec.api.group")
	_, err = Build(Input{Template: &v2alpha1.Template{}})
	require.ErrorContains(t, err, "no spec.api")
}

func TestIsServed(t *testing.T) {
	wanted := build(t, Input{Template: webApp(t, `parameters: [{name: a, enum: ["<"]}]`)})
	assert.False(t, IsServed(wanted, nil))
	for name, c := range map[string]struct {
		edit   func(*crd)
		served bool
	}{
		"short names and categories": {func(c *crd) { c.Spec.Names.ShortNames, c.Spec.Names.Categories = []string{"wa"}, []string{"all"} }, true},
		"other metadata":             {func(c *crd) { c.Labels["team"], c.Annotations["note"] = "a", "b" }, true},
		"JSON spelt another way":     {func(c *crd) { rootOf(c).Properties["spec"].Properties["a"].Enum[0].Raw = []byte(` "<"`) }, true},
		"no label":                   {func(c *crd) { c.Labels = nil }, false},
		"another Template":           {func(c *crd) { c.Annotations[typedkind.AnnotationTemplate] = "a/b" }, false},
		"another singular":           {func(c *crd) { c.Spec.Names.Singular = "app" }, false},
		"a field less":               {func(c *crd) { delete(rootOf(c).Properties["spec"].Properties, "a") }, false},
		"not served":                 {func(c *crd) { c.Spec.Versions[0].Served = false }, false},
		"a version more":             {func(c *crd) { c.Spec.Versions = append(c.Spec.Versions, c.Spec.Versions[0]) }, false},
	} {
		served := wanted.DeepCopy()
		c.edit(served)
		assert.Equal(t, c.served, IsServed(wanted, served), name)
	}
}
