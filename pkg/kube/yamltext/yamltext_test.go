package yamltext

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

func texts() *rapid.Generator[string] {
	pieces := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"\u0085", "\x7f", "\u0080", "\u009f", "\u2028", "\u2029", "\ufeff", "\ufffe", "\uffff", "\U0001F600", "\x00",
		"\n", " ", `"`, `":`, `\`, `\u2028`, "? ", strings.Repeat("k", 990), strings.Repeat("<", 200),
	}))
	return rapid.Map(rapid.SliceOfN(pieces, 0, 6), func(all []string) string { return strings.Join(all, "") })
}

// objects leaves out the key <<, which the library writes as YAML's merge key.
func objects() *rapid.Generator[map[string]string] {
	return rapid.MapOfN(texts().Filter(func(key string) bool { return key != "<<" }), texts(), 1, 4)
}

func TestYAMLReadsWhatWasInTheJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := objects().Draw(t, "object")
		data, err := json.Marshal(want)
		require.NoError(t, err)
		var got map[string]string
		require.NoError(t, yaml.Unmarshal(FromJSON(data), &got))
		require.Equal(t, want, got)
	})
}

func TestMarshalledTextSurvivesIndenting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := objects().Draw(t, "object")
		text, err := Marshal(want)
		require.NoError(t, err)
		var got map[string]map[string]string
		require.NoError(t, yaml.Unmarshal([]byte("outer:"+strings.ReplaceAll("\n"+string(text), "\n", "\n    ")), &got))
		require.Equal(t, want, got["outer"])
	})
}

func TestOrdinaryTextIsWrittenAsTheLibraryWritesIt(t *testing.T) {
	value := map[string]any{"b": []any{1, 1.5, nil, "yes"}, "a": "two\nlines: é \"q\" \\ \U0001F600"}
	want, err := yaml.Marshal(value)
	require.NoError(t, err)
	got, err := Marshal(value)
	require.NoError(t, err)
	assert.Equal(t, string(want), string(got))
}
