package codec

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/json"
)

func FuzzParseAgreesWithAPIMachinery(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-0,1.0,1e2,9007199254740993,9223372036854775808,true,false,null,[],{}],"A":"\u00e9\ud800\n"}`,
		`{"a":{"b":1},"a":{"c":2}}`, "{\"\xff\":\"\xc3\"} ", `{"a":1e999}`, `{"a":[1,]}`, `{"a":`, `{} {}`, `[]`, `null`, ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var want map[string]any
		got, err := parse(data)
		if json.Unmarshal(data, &want) != nil || want == nil {
			require.Error(t, err)
			return
		}
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}
