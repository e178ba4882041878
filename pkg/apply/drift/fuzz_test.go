package drift

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzPath(f *testing.F) {
	for _, seed := range []string{`spec.ports[0].name`, `a[*].b[]`, `metadata.labels.a.b/c`, `data["a]\"b"]['c']`, `[""][]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parsePath(text)
		if err != nil {
			return
		}
		again, err := parsePath(parsed.String())
		require.NoError(t, err)
		require.Equal(t, parsed, again, "the canonical spelling means the same")
	})
}
