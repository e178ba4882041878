package controlplane

import (
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"testing"
)

// This file trades memory, and features that no test needs, for processor time, which is what bounds the tests.
// The benchmark and the sandbox are not tests, and keep every default.

const gcPercent = 400

// Managers, commands and tools inherit GOGC. A test of the manager's memory sets it to "", for the manager's own value.
func init() {
	if !testing.Testing() {
		return
	}
	debug.SetGCPercent(gcPercent)
	// The race detector multiplies a manager's memory.
	if os.Getenv("GOGC") == "" && !Race {
		_ = os.Setenv("GOGC", strconv.Itoa(gcPercent)) // It fails only for a bad name.
	}
}

// serverEnvironment is added to the environment of etcd and the Kubernetes servers.
func serverEnvironment() []string {
	if !testing.Testing() {
		return nil
	}
	// Several servers run at once, so each would wake threads that find no free processor, and their heaps add up.
	return []string{"GOMAXPROCS=" + strconv.Itoa(max(runtime.GOMAXPROCS(0)/2, 1)), "GOGC=300"}
}

// apiServerTuning returns more flags for the API server.
func apiServerTuning() []string {
	if !testing.Testing() {
		return nil
	}
	return []string{
		// Without priority and fairness, the server would refuse what exceeds these limits.
		"--enable-priority-and-fairness=false", "--max-requests-inflight=0", "--max-mutating-requests-inflight=0",
		"--feature-gates=APIResponseCompression=false",
		"--profiling=false",
	}
}
