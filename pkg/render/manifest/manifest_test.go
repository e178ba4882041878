package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func jsonConfigMap(name string) string {
	return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "` + name + `"}}`
}

func TestParseFindsObjects(t *testing.T) {
	a, b := configMap("a"), configMap("b")
	for _, c := range []struct{ reason, text, want string }{
		{"an empty stream has no objects", "", ""},
		{"blank and null documents are no objects", "---\n# note\n---\nnull\n---\n" + a, "a:2:6"},
		{"editors add a BOM and CRLF", "\ufeff" + strings.ReplaceAll(a+"---\n"+b, "\n", "\r\n"), "a:1:1 b:2:6"},
		{"joined files each keep their BOM", a + "\ufeff---\n" + b, "a:1:1 b:2:6"},
		{"a marker may carry a comment", a + "--- # next\n" + b, "a:1:1 b:2:6"},
		{"a marker may carry the document", a + "--- " + jsonConfigMap("b"), "a:1:1 b:2:5"},
		{"three dots end a document", a + "...\n" + b + "...\n", "a:1:1 b:2:6"},
		{"a directive is no document", "%YAML 1.1\n---\n" + a, "a:1:3"},
		{"every YAML line break can precede a marker", strings.TrimSpace(a) + "\u2028---\r" + b, "a:1:1 b:2:6"},
		{"an indented marker is text", a + "data:\n  x: |\n    ---\n    y\n", "a:1:1"},
		{"JSON objects need no marker", jsonConfigMap("a") + "\n\n" + jsonConfigMap("b"), "a:1:1 b:2:3"},
		{"JSON has escapes that YAML lacks", jsonConfigMap(`\ud83d\ude00`), "😀:1:1"},
		{"flow YAML starts like JSON", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", "a:1:1"},
		{"a List is flattened", "kind: List\nitems: [" + jsonConfigMap("a") + ", " + jsonConfigMap("b") + "]", "a:1:1 b:1:1"},
		{"a loop may leave a List empty", "apiVersion: v1\nkind: List\nitems:\n", ""},
		{"items of a typed list take its type", "apiVersion: v1\nkind: SecretList\nitems: [{metadata: {name: a}}]", "a:1:1"},
		{"a kind may just end in List", "apiVersion: x.io/v1\nkind: AllowList\nmetadata: {name: a}", "a:1:1"},
		{"namespaces tell objects apart", a + "---\n" + a + "  namespace: other\n", "a:1:1 a:2:6"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			documents, err := manifest.Parse([]byte(c.text), 0)
			require.NoError(t, err)
			var found []string
			for _, d := range documents {
				found = append(found, fmt.Sprintf("%s:%d:%d", d.Object.GetName(), d.Number, d.Line))
			}
			assert.Equal(t, c.want, strings.Join(found, " "))
		})
	}
}

func TestParseRefuses(t *testing.T) {
	a := configMap("a")
	for _, c := range []struct{ reason, text, want string }{
		{"scanner errors count lines in the stream", a + "data: x: y\n", "document 2, line 10: invalid YAML: mapping values"},
		{"parser errors count them the same way", a + "data:\n    x: y\n  z: w\nmore: 1\n", "document 2, line 12: invalid YAML: did not find expected key"},
		{"an alias needs its anchor", a + "data: *secret\n", "line 10: invalid YAML: a value starts with *"},
		{"text after a flow map must not vanish", "{a: b}\nc: d\n", "document 2, line 7: invalid YAML"},
		{"a scalar is no object", "hello", "document 2, line 6: expected an object"},
		{"apiVersion is needed", "kind: X", "apiVersion is missing"},
		{"apiVersion has at most one slash", "apiVersion: a/b/c", "must be a version or group/version"},
		{"kind is needed", "apiVersion: v1", "kind is missing"},
		{"a name is needed", configMap(""), "ConfigMap: metadata.name is missing"},
		{"a generated name cannot be tracked", configMap("") + "  generateName: x-", "generateName is not supported"},
		{"a name is a string", configMap("12"), "metadata.name must be a string, not a number"},
		{"a namespace is a string", a + "  namespace: no", "metadata.namespace must be a string, not a boolean"},
		{"a label is a string", a + "  labels: {v: 1.0}", `ConfigMap "a": label "v" must be a string, not a number; quote it`},
		{"an annotation is a string", a + "  annotations: {k: yes}", `annotation "k" must be a string, not a boolean`},
		{"labels are a map", a + "  labels: [x]", "metadata.labels must be a map"},
		{"a version does not tell objects apart", strings.Replace(configMap("first"), "v1", "v2", 1), "duplicate of the object in document 1, line 1"},
		{"an item is named by position", "kind: List\nitems: [" + jsonConfigMap("a") + ", 3]", "item 2: expected an object"},
		{"JSON has no infinity", a + "x: .inf", ".inf and .nan"},
		{"either key could win", a + `x: {1: a, "1": b}`, "same key"},
		{"an unquoted placeholder is a map key", a + "x: {{ secret }}", "used as a key"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			_, err := manifest.Parse([]byte(configMap("first")+"---\n"+c.text), 0)
			require.ErrorContains(t, err, c.want)
			assert.NotContains(t, err.Error(), "secret")
		})
	}
}

func TestParseLimitsObjects(t *testing.T) {
	text := []byte(configMap("a") + "---\n" + configMap("b"))
	_, err := manifest.Parse(text, 2)
	require.NoError(t, err)
	_, err = manifest.Parse(text, 1)
	assert.ErrorIs(t, err, manifest.ErrTooManyObjects)
}

func TestParseReadsScalarsLikeKubectl(t *testing.T) {
	text := []byte(configMap("a") + `base: &base {x: 1, "y": 2}
merged: {<<: *base, "y": 3}
values: [yes, off, ~, 0644, 0x1F, 1_000, 1e6, 1.0, 1.5, 9007199254740993, 18446744073709551615, 2024-01-02, 1:30, "1", !!binary aGk=]
keys: {1: a, true: b, 1.5: c}
twice: 1
twice: 2
`)
	converted, err := yaml.YAMLToJSON(text)
	require.NoError(t, err)
	var want map[string]any
	require.NoError(t, utiljson.Unmarshal(converted, &want))

	documents, err := manifest.Parse(text, 0)
	require.NoError(t, err)
	assert.Equal(t, want, documents[0].Object.Object)
}

func TestParseDropsNullMetadata(t *testing.T) {
	documents, err := manifest.Parse([]byte(configMap("a")+"  labels:\n  annotations:\n  namespace:\n"), 0)
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"name": "a"}, documents[0].Object.Object["metadata"])
}

func TestOutline(t *testing.T) {
	for _, c := range []struct {
		reason, a, b string
		same         bool
	}{
		{"scalars do not count", "a: 1\nb: [x]", "a: |\n  text\nb: [null]", true},
		{"syntax does not count", "a: [1]", `{"a": [2]}`, true},
		{"a repeated key counts", "a: 1", "a: 1\na: 2", false},
		{"a repeated JSON key counts", `{"a": 1}`, `{"a": 1, "a": 2}`, false},
		{"a key's name counts", "a: 1", "b: 1", false},
		{"a merge key counts", "a: 1", "a: 1\n<<: {b: 2}", false},
		{"an item counts", "[1]", "[1, 2]", false},
		{"a document counts", "a: 1", "a: 1\n---\na: 1", false},
	} {
		a, err := manifest.Outline([]byte(c.a))
		require.NoError(t, err, c.reason)
		b, err := manifest.Outline([]byte(c.b))
		require.NoError(t, err, c.reason)
		assert.Equal(t, c.same, a == b, c.reason)
	}
}
