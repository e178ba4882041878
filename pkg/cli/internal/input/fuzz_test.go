package input

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzLocate reads any file, and expects every field of its objects to have a line in it.
func FuzzLocate(f *testing.F) {
	const template = "apiVersion: v1\nkind: Template\nmetadata: {name: a}\nspec:\n  parameters:\n    - name: size\n"
	f.Add([]byte("# first\n---\n"+template), "spec.parameters[size]")
	f.Add([]byte(`{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "A", "metadata": {"name": "a"}}]}`), "metadata.name")
	f.Add([]byte("\xff\xfea\x00:\x00"), "spec.status.fields[2]")
	f.Fuzz(func(t *testing.T, raw []byte, path string) {
		objects, err := parse("file", raw, false)
		if err != nil {
			require.True(t, strings.HasPrefix(err.Error(), "file"), err)
		}
		for _, o := range objects {
			line, _ := o.locate(path)
			require.GreaterOrEqual(t, line, o.source.Line)
			require.LessOrEqual(t, line, len(raw))
		}
	})
}
