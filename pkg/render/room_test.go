package render

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLargeResultsTakeTurnsAndSlightOnesNeverWait(t *testing.T) {
	pool := NewPool(PoolOptions{Limits: Limits{MemoryBytes: 100 * mebibyte}})
	defer pool.Close()
	var woken []string
	reserve := func(name string, mebibytes int64) func() {
		return pool.Reserve(name, func() { woken = append(woken, name) }, &Result{weight: mebibytes * mebibyte})
	}

	release := reserve("first", 40)
	require.NotNil(t, release)
	assert.NotNil(t, reserve("slight", 8))
	assert.Nil(t, reserve("heavier than the room", 500))
	for _, name := range []string{"a", "b", "c", "a"} {
		assert.Nil(t, reserve(name, 40), "%s would fit, but it is not its turn", name)
	}
	assert.Empty(t, woken)

	release()
	assert.Equal(t, []string{"heavier than the room"}, woken)
	release, woken = reserve("heavier than the room", 500), nil
	require.NotNil(t, release)
	release()
	assert.Equal(t, []string{"a", "b"}, woken, "as many as fit")

	require.NotNil(t, reserve("b", 40))
	pool.Withdraw("a")
	assert.Equal(t, []string{"a", "b", "c"}, woken, "a turn that is not taken goes to the next")
}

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
