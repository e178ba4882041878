//go:build !race

package controlplane

// Race says that this program has the race detector, and that Build gives it to the operator too.
const Race = false
