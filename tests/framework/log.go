package framework

import (
	"slices"
	"strings"
)

// RecordLog returns a function that lists the lines which managers have since logged, and which hold
// each fragment. Fragments are expanded, so "$NS" selects the lines about this test.
func (ns *Namespace) RecordLog(fragments ...string) func() []string {
	start := len(Cluster.ManagerLog())
	return func() []string {
		expanded := make([]string, len(fragments))
		for i, fragment := range fragments {
			expanded[i] = ns.Expand(fragment)
		}
		return logLines(Cluster.ManagerLog()[start:], expanded...)
	}
}

func logLines(log string, fragments ...string) []string {
	var lines []string
	for line := range strings.Lines(log) {
		if !slices.ContainsFunc(fragments, func(fragment string) bool { return !strings.Contains(line, fragment) }) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines
}
