package drift

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

func ignoring(t require.TestingT, paths ...string) Ignore {
	ig, err := ParseIgnore(paths)
	require.NoError(t, err)
	return ig
}

func tree(t *testing.T, text string) map[string]any {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	var out map[string]any
	require.NoError(t, json.Unmarshal(data, &out))
	return out
}

func TestParseIgnore(t *testing.T) {
	for _, c := range []struct{ why, text, want string }{
		{"a dotted path", "spec.replicas", "spec.replicas"},
		{"both wildcards are one", "a[*].b[].c", "a[].b[].c"},
		{"every item is the list", "spec.args[]", "spec.args"},
		{"a position", "spec.ports[10].port", "spec.ports[10].port"},
		{"a key with dots", `metadata.labels["a.b/c"]`, `metadata.labels["a.b/c"]`},
		{"single quotes, as JSONPath has them", `data['a.b']`, `data["a.b"]`},
		{"a quoted key may hold brackets", `data["a]\"b"].c`, `data["a]\"b"].c`},
		{"an annotation has no depth", "spec.template.metadata.annotations.a.b/c", `spec.template.metadata.annotations["a.b/c"]`},
		{"stringData is stored as data", "stringData.password", "stringData.password, data.password"},
	} {
		assert.Equal(t, c.want, ignoring(t, c.text).String(), c.why)
	}
}

func TestParseIgnoreNamesEveryBadPath(t *testing.T) {
	bad := []string{"", ".spec", "spec.", "spec..a", "a[", "a[x]", "a[-1]", "a]", "a[0]b", "[0].a", "spec.*", "{.spec}", "a b", `a["\q"]`, "a[99999999999999999999]"}
	_, err := ParseIgnore(append([]string{"spec.good"}, bad...))
	require.Error(t, err)
	for _, text := range bad {
		assert.Contains(t, err.Error(), fmt.Sprintf("path %q:", text))
	}
	assert.NotContains(t, err.Error(), "spec.good")
}
