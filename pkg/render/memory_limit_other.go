//go:build !linux || race

package render

// limitMemory does nothing, and leaves the limit to the worker's own polling. Other kernels do not enforce these
// limits, and the race detector maps several times the memory that the program uses.
func limitMemory(int64) {}
