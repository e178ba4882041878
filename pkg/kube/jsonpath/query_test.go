package jsonpath

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/json"
)

const list = `{"items": [
	{"name": "a", "on": true, "labels": {"z": "26", "x.io/b": "2", "m": "13"}, "ports": []},
	{"name": "b", "ports": [{"port": 1000000, "protocol": "TCP"}, {"port": 53}]},
	{"name": "c", "labels": null}]}`

func TestFind(t *testing.T) {
	var data any
	require.NoError(t, json.Unmarshal([]byte(list), &data))
	for _, c := range []struct {
		why, path string
		plural    bool
		want      []any
	}{
		{"one field", ".items[0].name", false, []any{"a"}},
		{"from the end", ".items[-1].name", false, []any{"c"}},
		{"past the end", ".items[7].name", false, []any{}},
		{"an empty list does not end the search", ".items[*].ports[*].port", true, []any{int64(1000000), int64(53)}},
		{"nor does a short one", ".items[*].ports[1].port", true, []any{int64(53)}},
		{"maps come in key order", ".items[*].labels.*", true, []any{"13", "2", "26"}},
		{"an escaped dot", `.items[0].labels.x\.io/b`, false, []any{"2"}},
		{"a quoted key", `.items[0].labels['x.io/b']`, false, []any{"2"}},
		{"in double quotes too", `.items[0].labels["x.io/b"]`, false, []any{"2"}},
		{"a slice", ".items[1:].name", true, []any{"b", "c"}},
		{"a union", ".items[0,2].name", true, []any{"a", "c"}},
		{"recursion", "..port", true, []any{int64(1000000), int64(53)}},
		{"a text filter", `.items[?(@.name != "b")].name`, true, []any{"a", "c"}},
		{"a number filter", ".items[*].ports[?(@.port<100.5)].port", true, []any{int64(53)}},
		{"a bool filter", ".items[?(@.on==true)].name", true, []any{"a"}},
		{"an existence filter", ".items[?(@.labels)].name", true, []any{"a"}},
	} {
		path, err := Parse(c.path)
		require.NoError(t, err, c.why)
		found, err := path.Find(data)
		require.NoError(t, err, c.why)
		assert.Equal(t, c.want, found, c.why)
		assert.Equal(t, c.plural, path.Plural(), c.why)
	}

	path, err := Parse(".items[0]" + strings.Repeat("[*,*,*,*,*,*,*,*,*,*]", 3))
	require.NoError(t, err)
	wide := any("x")
	for range 3 {
		wide = slices.Repeat([]any{wide}, 100)
	}
	_, err = path.Find(map[string]any{"items": []any{wide}})
	assert.ErrorIs(t, err, ErrTooBroad)
}

func TestParseRefusesWhatWouldBeMisread(t *testing.T) {
	for path, want := range map[string]string{
		`{.a}`:                      "start with a dot",
		`.a}{.b`:                    "one expression",
		`.a[?(@.b="x")]`:            `unknown filter operator "="`,
		`.a[?(@.b==="x")]`:          `unknown filter operator "==="`,
		`.a[?(@.b<>"x")]`:           `unknown filter operator "<>"`,
		`.a[?(@.b=~"x")]`:           "~",
		`.a[?(@.b in "x")]`:         `"in"`,
		`.a[?(@.b==x)]`:             `"x"`,
		`.a[?(@.b "x")]`:            "no operator",
		`.a[?(@.b==1 && @.c==2)]`:   "&",
		`.a[?(@.b=="x" or @.c==2)]`: "",
		`.a[::0]`:                   "step",
		`.a[`:                       "unterminated",
	} {
		_, err := Parse(path)
		assert.ErrorContains(t, err, want, path)
	}
}
