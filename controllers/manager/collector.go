package manager

import (
	"os"
	"runtime/debug"
)

// gcPercent trades a little CPU for memory. With Go's default of 100, `make bench` peaks at 140 MiB and
// misses its target of 130 MiB.
const gcPercent = 60

// setGCPercent applies gcPercent, unless the user has set GOGC.
func setGCPercent() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
}
