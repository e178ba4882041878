package typedkind

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestFailing(t *testing.T) {
	template := &v2alpha1.Template{}
	require.NoError(t, yaml.Unmarshal([]byte(`{metadata: {namespace: platform, name: web}, spec: {
		api: {group: example.com, kind: WebApp}, version: "3", retiredVersions: ["1"],
		parameters: [{name: image, required: true}, {name: size, schema: {type: integer, maximum: 3}}, {name: token, valueFrom: {secretKeyRef: {name: s, key: k}}}]}}`), template))
	kind, _ := Of(template)
	instances := []*v2alpha1.TemplateInstance{{Spec: v2alpha1.TemplateInstanceSpec{TemplateRef: v2alpha1.TemplateReference{Namespace: "platform", Name: "web"}}}}
	for name, spec := range map[string]string{
		"fine": "{image: a}", "large": "{image: a, size: 4}", "pinned": `{instance: {version: "2"}}`,
		"current": `{instance: {version: "3"}}`, "retired": `{instance: {version: "1"}}`,
	} {
		typed := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte("{kind: WebApp, metadata: {namespace: shop, name: "+name+"}, spec: "+spec+"}"), typed))
		instance, err := kind.Instance(typed, nil, nil)
		require.NoError(t, err)
		instances = append(instances, instance)
	}
	assert.Equal(t, []string{
		`WebApp shop/current: parameter "image": is required; add it to spec`,
		`WebApp shop/large: parameter "size": the value does not fit the schema: it should be less than or equal to 3`,
		`WebApp shop/retired: parameter "image": is required; add it to spec`,
	}, Failing(template, instances))
}
