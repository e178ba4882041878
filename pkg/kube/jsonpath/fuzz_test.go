package jsonpath

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/json"
)

func FuzzFind(f *testing.F) {
	for _, seed := range []string{`.items[-1].name`, `.items[0].labels['x.io/b']`, `..port`, `.items[0,1:3:2].*`, `.items[?(@.name != "b")]`} {
		f.Add(seed)
	}
	var data any
	require.NoError(f, json.Unmarshal([]byte(list), &data))
	f.Fuzz(func(t *testing.T, text string) {
		path, err := Parse(text)
		if err != nil {
			return
		}
		found, err := path.Find(data)
		if err != nil {
			require.ErrorIs(t, err, ErrTooBroad)
			return
		}
		again, _ := path.Find(data)
		require.Equal(t, found, again)
		if !path.Plural() {
			require.LessOrEqual(t, len(found), 1)
		}
	})
}
