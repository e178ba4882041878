package diff

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

func TestCoverShowsThatASecretChangesAndNeverItsValue(t *testing.T) {
	tree := func(text string) (parsed map[string]any) {
		require.NoError(t, yaml.Unmarshal([]byte(text), &parsed))
		return parsed
	}
	for name, c := range map[string]struct{ before, after, rendered, was, is string }{
		"plain values stay":    {"{a: 1}", "{a: 2}", "{a: 2}", "{a: 1}", "{a: 2}"},
		"a number":             {"{a: 1}", "{a: 5432}", "{a: 5432}", "{a: '[redacted] (before)'}", "{a: '[redacted] (after)'}"},
		"keys":                 {"{}", "{hunter2: x, 5432: z}", "{}", "{}", `{'[redacted]': z, "[redacted]'": x}`},
		"an ignored old value": {"{a: [old]}", "{a: [old]}", "{a: [hunter2]}", "{a: ['[redacted]']}", "{a: ['[redacted]']}"},
		"one secret for another": {
			"{a: x-hunter2}", "{a: x-5432}", "{a: x-5432}", "{a: 'x-[redacted] (before)'}", "{a: 'x-[redacted] (after)'}",
		},
	} {
		was, is := redactor{secrets: []string{"hunter2", "5432"}}.pair(tree(c.before), tree(c.after), tree(c.rendered))
		assert.YAMLEq(t, c.was, string(object.Encode(was)), name)
		assert.YAMLEq(t, c.is, string(object.Encode(is)), name)
	}
}
