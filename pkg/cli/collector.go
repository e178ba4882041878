package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The heap may grow by gcPercent between collections, and by gcHeadroom at least. Nearly all of a large
// heap is long-lived caches, so a little processor time buys much memory. A small one is not worth it.
const (
	gcPercent  = 60
	gcHeadroom = 20 << 20
)

func tuneRuntime(options *managerOptions) {
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
	if options.pprofAddress == "0" {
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
	return max(gcPercent, int(100*gcHeadroom/max(live, 4<<20)))
}
