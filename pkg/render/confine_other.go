//go:build !linux || race

package render

// confine leaves the cap to the worker's own watch: other kernels do not enforce these limits, and
// the race detector maps several times the memory that the program uses.
func confine(int64) {}
