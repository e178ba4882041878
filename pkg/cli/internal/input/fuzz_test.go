package input

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzLocate reads any file, and expects every field of its objects to be placed in it.
func FuzzLocate(f *testing.F) {
	const template = "apiVersion: v1\nkind: Template\nmetadata: {name: a}\nspec:\n  parameters:\n    - name: size\n"
	f.Add([]byte("# first\n---\n"+template), `spec.parameters: parameter "size": wrong`)
	f.Add([]byte(`{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "A", "metadata": {"name": "a"}}]}`), "metadata.name: ")
	f.Add([]byte("\xff\xfea\x00:\x00"), "spec.status: fields[2] (phase): wrong")
	f.Fuzz(func(t *testing.T, raw []byte, message string) {
		objects, err := parse("file", raw, false)
		if err != nil {
			require.True(t, strings.HasPrefix(err.Error(), "file"), err)
		}
		for _, o := range objects {
			line, _ := o.locate(pathIn(message))
			require.GreaterOrEqual(t, line, o.source.Line)
			require.LessOrEqual(t, line, len(raw))
		}
	})
}
