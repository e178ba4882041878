package drift

import (
	"flag"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
)

// TestMain fixes the seed. -rapid.seed on the command line still wins.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var keys = rapid.SampledFrom([]string{"a", "b", "c", "x.y/z", `q"]`, "sp ace", "é", "*", ""})

func drawMap(t *rapid.T, depth int) map[string]any {
	out := map[string]any{}
	for range rapid.IntRange(1, 3).Draw(t, "size") {
		out[keys.Draw(t, "key")] = drawValue(t, depth-1)
	}
	return out
}

func drawValue(t *rapid.T, depth int) any {
	switch shape := rapid.IntRange(0, 2).Draw(t, "shape"); {
	case depth > 0 && shape == 1:
		return drawMap(t, depth)
	case depth > 0 && shape == 2:
		list := make([]any, rapid.IntRange(1, 3).Draw(t, "length"))
		for i := range list {
			list[i] = drawValue(t, depth-1)
		}
		return list
	}
	return rapid.Int64Range(0, 9).Draw(t, "leaf")
}

// edit returns a copy of object with one leaf changed, and the path of that leaf.
func edit(t *rapid.T, object map[string]any) (map[string]any, path) {
	edited := runtime.DeepCopyJSON(object)
	var at path
	var set func(any)
	for node := any(edited); ; {
		switch value := node.(type) {
		case map[string]any:
			key := rapid.SampledFrom(slices.Sorted(maps.Keys(value))).Draw(t, "into")
			at, node, set = append(at, step{key: key}), value[key], func(v any) { value[key] = v }
		case []any:
			i := rapid.IntRange(0, len(value)-1).Draw(t, "at")
			at, node, set = append(at, step{list: true, index: i}), value[i], func(v any) { value[i] = v }
		default:
			set("edited")
			return edited, at
		}
	}
}

// covering returns a path that covers at: a prefix of it, with some positions made wildcards.
func covering(t *rapid.T, at path) string {
	cover := slices.Clone(at[:rapid.IntRange(1, len(at)).Draw(t, "prefix")])
	for i := range cover {
		if cover[i].list && rapid.Bool().Draw(t, "wildcard") {
			cover[i].index = anyIndex
		}
	}
	return cover.String()
}

func TestAChangedPathParsesBackToItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		object := drawMap(t, 4)
		edited, at := edit(t, object)
		found := Changed(object, edited, Ignore{})
		require.Len(t, found, 1)
		require.Equal(t, []path{at}, ignoring(t, found[0]).paths)
	})
}

func TestAnIgnoredEditIsNoDriftAndIsKept(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		object := map[string]any{"spec": drawMap(t, 4)}
		edited, at := edit(t, object)
		ig := ignoring(t, covering(t, at))
		// spec is atomic here, so all of it is sent.
		applied := map[string]any{"f:spec": map[string]any{}}

		require.Empty(t, Changed(object, edited, ig))
		require.Equal(t, Project(object, object, applied, ig), Project(object, edited, applied, ig))
		require.Equal(t, edited, Carry(object, edited, applied, ig))
	})
}

func TestAnyOtherEditIsDriftAndIsUndone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		object := map[string]any{"spec": drawMap(t, 4)}
		edited, at := edit(t, object)
		_, other := edit(t, object)
		if slices.Equal(at, other) {
			other = path{{key: "spec"}, {key: "absent"}}
		}
		ig := ignoring(t, other.String())
		applied := map[string]any{"f:spec": map[string]any{}}

		require.NotEqual(t, Project(object, object, applied, ig), Project(object, edited, applied, ig))
		require.Equal(t, object, Carry(object, edited, applied, ig))
	})
}

func TestAnyTextIsRefusedOrHasAStableSpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`a[ab.\[\]*"'0-9\\]{0,8}`).Draw(t, "text")
		ig, err := ParseIgnore([]string{text})
		if err != nil {
			require.True(t, ig.Empty())
			return
		}
		require.Equal(t, ig, ignoring(t, ig.String()))
	})
}
