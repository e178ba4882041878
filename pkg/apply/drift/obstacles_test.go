package drift

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func decode(t *testing.T, text string) (tree map[string]any) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(text), &tree))
	return tree
}

func TestWhichItemsHaveDisplacedRenderedOnes(t *testing.T) {
	const records = `{"f:spec": {"f:mounts": {'k:{"path":"/any"}': {}}}}`
	for _, c := range []struct {
		why, want, have string
		wasThere        bool
		displacing      []string
	}{
		{"an item beside ours is an addition", "{path: /a, name: a}", "{path: /a, name: a}, {path: /b, name: a}", true, nil},
		{"it has our name", "{path: /a, name: a}", "{path: /b, name: a}", false, []string{"spec.mounts[0]"}},
		{"it has a field of ours, in our place", "{path: /a, size: 1, mode: a}", "{path: /b, size: 1, more: x}", true, []string{"spec.mounts[0]"}},
		{"a likeness means nothing if ours may be new", "{path: /a, size: 1}", "{path: /b, size: 1}", false, nil},
		{"it has nothing of ours", "{path: /a, size: 1, emptyDir: {}}", "{path: /b, size: 2}", true, nil},
		{"it stands where ours stood", "{path: /a}", "{path: /b}", true, []string{"spec.mounts[0]"}},
		{"a place means nothing if ours may be new", "{path: /a}", "{path: /b}", false, nil},
		{"it stands elsewhere", "{path: /a}, {path: /b}", "{path: /b}, {path: /c}", true, nil},
		{"one missing item accounts for one, the likeliest", "{path: /a, name: a}", "{path: /b, name: b}, {path: /c, name: a}", true, []string{"spec.mounts[1]"}},
	} {
		comparison := Compare(decode(t, "spec: {mounts: ["+c.want+"]}"), decode(t, "spec: {mounts: ["+c.have+"]}"), decode(t, records), Ignore{})
		var got []string
		for _, field := range comparison.Displacing(func(Field) bool { return true }, c.wasThere) {
			got = append(got, field.String())
		}
		assert.Equal(t, c.displacing, got, c.why)
	}
}

func TestExtrasLeaveOutMetadataStatusAndIgnoredFields(t *testing.T) {
	live := decode(t, "{metadata: {labels: {a: b}}, status: {a: b}, data: {a: b}, spec: {ours: 1, theirs: {a: b}, ignored: 1, partly: {ignored: 1}}}")
	var got []string
	for _, extra := range Compare(decode(t, "spec: {ours: 1}"), live, nil, MustParse("spec.ignored", "spec.partly.ignored")).Extras {
		got = append(got, extra.String())
	}
	assert.Equal(t, []string{"data.a", "spec.theirs"}, got)
}

func TestMergeRemovesWhatIsOursAlone(t *testing.T) {
	merged := Merge(
		decode(t, "{args: [new], items: [{name: a, value: new}], map: {kept: new}}"),
		decode(t, "{args: [old, older], items: [{name: theirs}, {name: a, value: old, more: x}, {name: b}], map: {kept: old, left: x, shared: x, default: x}}"),
		decode(t, `{"f:args": {}, "f:items": {'k:{"name":"a"}': {".": {}, "f:value": {}}, 'k:{"name":"b"}': {}}, "f:map": {"f:kept": {}, "f:left": {}, "f:shared": {}}}`),
		decode(t, `{"f:items": {'k:{"name":"a"}': {"f:more": {}}, 'k:{"name":"theirs"}': {}}, "f:map": {"f:shared": {}}}`))
	assert.Equal(t, decode(t, "{args: [new], items: [{name: theirs}, {name: a, value: new, more: x}], map: {kept: new, shared: x, default: x}}"), merged)
}

func TestUnmetAllowsForTheServersSpelling(t *testing.T) {
	assert.Equal(t, []string{"huge", "list[1]", "map.changed", "map.missing"}, Unmet(
		decode(t, "{cpu: 1000m, count: 2, empty: '', none: null, huge: '1e999999999', status: {a: b}, list: [{a: 1}, {a: 2}], map: {changed: a, missing: a}}"),
		decode(t, "{cpu: '1', count: '2', huge: '1', list: [{a: 3}, {a: 1, b: 1}], map: {changed: b}}")))
}
