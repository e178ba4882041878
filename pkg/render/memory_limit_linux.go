//go:build !race

package render

import (
	"fmt"
	"os"
	"syscall"
)

// limitMemory has the kernel refuse memory that is allocated faster than the worker's own polling can see. Each
// step is a second line of defence, so a step that a sandbox denies is skipped.
func limitMemory(limit int64) {
	// If the pod runs out of memory all the same, the kernel should pick a worker, not the manager.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)

	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil || limit <= 0 {
		return
	}
	var size, data, other uint64
	if _, err := fmt.Sscan(string(statm), &size, &other, &other, &other, &other, &data); err != nil {
		return
	}
	page, allowed := uint64(os.Getpagesize()), uint64(limit)
	// The slack is for thread stacks, which count in full although little of them is touched.
	lower(syscall.RLIMIT_DATA, data*page+allowed+64*mebibyte)
	// RLIMIT_DATA allows one mapping of any size over reserved addresses, which is how Go grows its heap.
	// RLIMIT_AS stops the reservation itself, and leaves a margin for the C allocator.
	lower(syscall.RLIMIT_AS, size*page+2*allowed+1024*mebibyte)
}

func lower(resource int, to uint64) {
	var limit syscall.Rlimit
	if syscall.Getrlimit(resource, &limit) == nil && to < limit.Cur {
		limit.Cur = to
		_ = syscall.Setrlimit(resource, &limit)
	}
}
