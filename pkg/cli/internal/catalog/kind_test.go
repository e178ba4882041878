package catalog

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestAPublishedKindIsListedExplainedAndStartedFrom(t *testing.T) {
	template := &v2alpha1.Template{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
metadata: {name: web, namespace: platform}
spec:
  api: {group: example.com, kind: WebApp}
  instantiableBy: Kind
  version: "2"
  parameters:
    - {name: "no", type: string, value: "a # b"}
    - {name: image, type: string, required: true}
    - {name: region, value: eu, disableOverride: true}
  status: {fields: [{path: url, value: x}]}
status:
  conditions: [{type: APIPublished, status: "False", reason: AccessDenied}]`), template))

	var out strings.Builder
	PrintList(&out, []Entry{{Template: template}, {Template: &v2alpha1.Template{}}})
	assert.Regexp(t, `NAME +KIND +VERSION.*\nplatform +web +WebApp +2 .*\n +<none> +<none> +<none>`, out.String())
	Explain(&out, template)
	for _, want := range []string{"WebApp in example.com/v1 (kubectl explain webapps.example.com)", "only through the kind WebApp", "AccessDenied", "Fields, in the status of each WebApp"} {
		assert.Contains(t, out.String(), want)
	}

	const head = "{apiVersion: example.com/v1, kind: WebApp, metadata: {name: web, namespace: shop}"
	starter, blanks, err := Starter(template, "shop")
	require.NoError(t, err)
	assert.Equal(t, []string{"spec.image"}, blanks)
	assert.YAMLEq(t, head+", spec: {image: null}}", starter)
	assert.YAMLEq(t, head+`, spec: {image: null, "no": "a # b", instance: {version: "2"}}}`, regexp.MustCompile(`# ("no"|instance)`).ReplaceAllString(starter, "$1"))

	template.Spec.Parameters = template.Spec.Parameters[:1]
	starter, _, err = Starter(template, "shop")
	require.NoError(t, err)
	assert.YAMLEq(t, head+"}", starter, "a spec that holds only comments would be null")
}
