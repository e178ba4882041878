package manager

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Between collections the heap may grow by its own size less gcSaving, and by gcHeadroom at least. That
// keeps the usual fleet small, and nears Go's default for a large one, each byte of which takes longer to mark.
const (
	gcSaving   = 16 << 20
	gcHeadroom = 20 << 20
)

func tuneRuntime(opts *options) {
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
	if opts.pprofAddress == "0" {
		runtime.MemProfileRate = 0
	}
}

// paceCollector sets the next collection's goal, and runs again after it.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percentFor(live[0].Value.Uint64()))
	// With a pointer in it, the value shares its allocation with nothing that might outlive it.
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

func percentFor(live uint64) int {
	// Go scales its smallest heap, of 4 MiB, by the percentage too.
	size := int64(max(live, 4<<20))
	return int(100 * max(gcHeadroom, size-gcSaving) / size)
}
