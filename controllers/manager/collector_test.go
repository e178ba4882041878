package manager

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyAMiddlingHeapIsHeldTight(t *testing.T) {
	for live, want := range map[uint64]int{0: 500, 10 << 20: 200, 20 << 20: 100, 40 << 20: 60, 4 << 30: 99} {
		assert.Equal(t, want, percentFor(live), live)
	}
}

func TestTheCollectorIsPacedAfterEveryCollection(t *testing.T) {
	const lowest = 100 * gcHeadroom / (gcHeadroom + gcSaving)
	paceCollector()
	percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	for range 2 {
		debug.SetGCPercent(lowest - 1)
		require.Eventually(t, func() bool {
			runtime.GC()
			metrics.Read(percent)
			return percent[0].Value.Uint64() >= lowest
		}, time.Minute, time.Millisecond)
	}
}
