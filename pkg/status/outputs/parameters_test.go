package outputs

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestAFrozenInstanceRemembersARenamedParameter(t *testing.T) {
	template, instance := &v2alpha1.Template{}, &v2alpha1.TemplateInstance{}
	require.NoError(t, yaml.Unmarshal([]byte(`spec: {parameters: [{name: replicas, aliases: [size], schema: {type: integer}}, {name: password, aliases: [pw]}]}`), template))
	require.NoError(t, yaml.Unmarshal([]byte(`status: {resolvedParameters: [{name: size, value: "3"}, {name: pw, valueFrom: {secretKeyRef: {name: a, key: b}}}]}`), instance))

	assert.Equal(t, Parameters{known: map[string]any{"replicas": int64(3)}, secret: []string{"password"}, unrecorded: []string{"password"}},
		Recorded(template, instance, &instance.Status))
}
