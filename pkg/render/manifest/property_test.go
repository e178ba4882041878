package manifest_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

// TestMain sets defaults, which the command line can still override.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func joined(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12), func(s []string) string { return strings.Join(s, "") })
}

// drawStream writes random objects in random styles, and returns what Parse must find.
func drawStream(t *rapid.T) (text string, objects []map[string]any, lines []int) {
	awkward := joined("---", "...", "\n", " ", "#", ": ", "- ", "yes", "1", "é", `"`, "{", "*")
	gaps := rapid.SampledFrom([]string{"---\n", "--- # note\n", "---\n\n# note\n---\n", "...\n---\n", "...\n", "---  \n\n"})
	for i := range rapid.IntRange(0, 5).Draw(t, "objects") {
		object := map[string]any{
			"apiVersion": "v1", "kind": "Thing", "metadata": map[string]any{"name": fmt.Sprint("n", i)},
			"spec": map[string]any{"text": awkward.Draw(t, "text"), "list": []any{rapid.Int64().Draw(t, "number"), nil}},
		}
		var written any = object
		if rapid.Bool().Draw(t, "in a list") {
			written = map[string]any{"apiVersion": "v1", "kind": "List", "items": []any{object}}
		}
		encoded, err := yaml.Marshal(written)
		if rapid.Bool().Draw(t, "as JSON") {
			encoded, err = json.MarshalIndent(written, "", "\t")
			encoded = append(encoded, '\n')
		}
		require.NoError(t, err)
		if i > 0 || rapid.Bool().Draw(t, "leading marker") {
			text += gaps.Draw(t, "gap")
		}
		objects, lines = append(objects, object), append(lines, strings.Count(text, "\n")+1)
		text += string(encoded)
	}
	return text, objects, lines
}

func asSaved(t *rapid.T, text string) []byte {
	text = strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end"))
	return []byte(rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "BOM") + text)
}

func TestAnyStreamGivesBackItsObjects(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, objects, lines := drawStream(t)
		documents, err := manifest.Parse(asSaved(t, text), 0)
		require.NoError(t, err)
		require.Len(t, documents, len(objects))
		for i, d := range documents {
			require.Equal(t, objects[i], d.Object.Object)
			require.Equal(t, []int{i + 1, lines[i]}, []int{d.Number, d.Line})
		}
	})
}

func TestABadDocumentIsFoundAfterAnyStream(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, objects, _ := drawStream(t)
		text += "---\nkind: Thing\na: b: c\n"
		_, err := manifest.Parse(asSaved(t, text), 0)
		require.ErrorContains(t, err, fmt.Sprintf("document %d, line %d:", len(objects)+1, strings.Count(text, "\n")))
	})
}

func TestAnyTextGivesObjectsOrAPosition(t *testing.T) {
	noise := joined(configMap("a"), jsonConfigMap("b"), "---", "...", "\n", "\r", "\u0085", "\xff", "\ufeff",
		"&a ", "*a", "<<: ", "[", "{", "}", "? ", "x: ", "|", "!!int ", "%")
	rapid.Check(t, func(t *rapid.T) {
		documents, err := manifest.Parse([]byte(noise.Draw(t, "text")), 0)
		if err != nil {
			require.Regexp(t, `^document [1-9]\d*, line [1-9]\d*: `, err.Error())
		}
		for _, d := range documents {
			require.Equal(t, d.Object, d.Object.DeepCopy())
			require.NotEmpty(t, d.Object.GetName())
		}
	})
}
