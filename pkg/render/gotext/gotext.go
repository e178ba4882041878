// Package gotext holds what rendering and declared fields both need of text/template and Sprig.
package gotext

import (
	"maps"
	"slices"
	"text/template/parse"
)

// Keys replaces Sprig's keys, whose order is random.
func Keys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = slices.AppendSeq(keys, maps.Keys(dict))
	}
	slices.Sort(keys)
	return keys
}

// Values replaces Sprig's values, in the order of Keys.
func Values(dict map[string]any) []any {
	values := make([]any, 0, len(dict))
	for _, key := range Keys(dict) {
		values = append(values, dict[key])
	}
	return values
}

// Branch returns the common part of an if, a with or a range, and nil for any other node.
func Branch(node parse.Node) *parse.BranchNode {
	switch n := node.(type) {
	case *parse.IfNode:
		return &n.BranchNode
	case *parse.WithNode:
		return &n.BranchNode
	case *parse.RangeNode:
		return &n.BranchNode
	}
	return nil
}
