package render

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWeightCoversTheDecodedObject(t *testing.T) {
	liveBytes := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for _, item := range []string{`{"a":1}`, `{"name":"a","value":"\"{,"}`, `[1.5,"a"]`, `{"a":1,"b":2,"c":3,"d":4,"e":5,"f":6,"g":7,"h":8,"i":9}`} {
		d := document{Object: []byte(`{"items":[` + strings.Repeat(item+",", 20_000) + `0]}`)}
		before := liveBytes()
		decoded, err := d.decode()
		require.NoError(t, err)
		taken := liveBytes() - before
		runtime.KeepAlive(decoded)
		assert.Greater(t, d.weigh(), taken, item)
		assert.Less(t, d.weigh(), 4*taken, item)
	}
}
