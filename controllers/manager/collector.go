package manager

import (
	"os"
	"runtime"
	"runtime/debug"
)

// gcPercent trades a little CPU for memory: with Go's default of 100, the heap peaks a third higher.
const gcPercent = 50

// setGCPercent applies gcPercent, unless the user has set GOGC.
func setGCPercent() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
}

// stopUnusedProfile spares the memory of a heap profile that nobody could fetch.
func stopUnusedProfile(pprofAddress string) {
	if pprofAddress == "" || pprofAddress == "0" {
		runtime.MemProfileRate = 0
	}
}
