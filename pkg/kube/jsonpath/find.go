package jsonpath

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/client-go/util/jsonpath"
)

// maxVisits bounds one search, since a few unions or recursions multiply into billions of values.
const maxVisits = 5_000_000

// ErrTooBroad reports a search that would take too much of the manager's time and memory.
var ErrTooBroad = fmt.Errorf("the JSONPath visits more than %d values; narrow it", maxVisits)

type search struct{ visits int }

// Find returns the values that the path matches, maps in key order. A branch that lacks a field or
// position, or holds null there, gives nothing. The values are part of the roots.
func (p *Path) Find(roots ...any) ([]any, error) {
	s := &search{}
	found := s.walk(roots, p.nodes)
	if s.visits > maxVisits {
		return nil, ErrTooBroad
	}
	return found, nil
}

func (s *search) walk(values []any, nodes []jsonpath.Node) []any {
	for _, node := range nodes {
		next := []any{}
		for _, value := range values {
			found := s.step(value, node)
			s.visits += len(found) + 1
			if s.visits > maxVisits {
				return nil
			}
			next = append(next, found...)
		}
		values = slices.DeleteFunc(next, func(value any) bool { return value == nil })
	}
	return values
}

func (s *search) step(value any, node jsonpath.Node) []any {
	switch node := node.(type) {
	case *jsonpath.FieldNode:
		if node.Value == "" {
			return []any{value}
		}
		fields, _ := value.(map[string]any)
		return []any{fields[node.Value]}
	case *jsonpath.WildcardNode:
		return children(value)
	case *jsonpath.RecursiveNode:
		return descend(value, nil)
	case *jsonpath.ArrayNode:
		return slice(value, node.Params)
	case *jsonpath.FilterNode:
		list, _ := value.([]any)
		return slices.DeleteFunc(slices.Clone(list), func(item any) bool { return !s.matchesFilter(item, node) })
	case *jsonpath.UnionNode:
		var found []any
		for _, branch := range node.Nodes {
			found = append(found, s.walk([]any{value}, branch.Nodes)...)
		}
		return found
	case *jsonpath.ListNode:
		return s.walk([]any{value}, node.Nodes)
	case *jsonpath.TextNode:
		return []any{node.Text}
	case *jsonpath.IntNode:
		return []any{int64(node.Value)}
	case *jsonpath.FloatNode:
		return []any{node.Value}
	case *jsonpath.BoolNode:
		return []any{node.Value}
	}
	return nil
}

func children(value any) []any {
	switch value := value.(type) {
	case []any:
		return value
	case map[string]any:
		found := make([]any, 0, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			found = append(found, value[key])
		}
		return found
	}
	return nil
}

// descend adds value and every list or map inside it.
func descend(value any, found []any) []any {
	inside := children(value)
	if len(inside) > 0 {
		found = append(found, value)
	}
	for _, child := range inside {
		found = descend(child, found)
	}
	return found
}

func slice(value any, params [3]jsonpath.ParamsEntry) []any {
	from, to, step := params[0], params[1], params[2]
	list, isList := value.([]any)
	if !isList && !from.Known && !to.Known {
		return children(value)
	}
	bound := func(entry jsonpath.ParamsEntry, otherwise int) int {
		switch {
		case !entry.Known:
			return otherwise
		case entry.Value < 0:
			return entry.Value + len(list)
		}
		return entry.Value
	}
	start, end := bound(from, 0), bound(to, len(list))
	if to.Derived {
		end = start + 1
	}
	var found []any
	for i := max(start, 0); i < min(end, len(list)); i += min(max(step.Value, 1), len(list)) {
		found = append(found, list[i])
	}
	return found
}

func (s *search) matchesFilter(item any, filter *jsonpath.FilterNode) bool {
	lefts := s.walk([]any{item}, filter.Left.Nodes)
	if filter.Operator == "exists" {
		return len(lefts) > 0
	}
	rights := s.walk([]any{item}, filter.Right.Nodes)
	s.visits += len(lefts) * len(rights)
	if s.visits > maxVisits {
		return false
	}
	return slices.ContainsFunc(lefts, func(left any) bool {
		return slices.ContainsFunc(rights, func(right any) bool { return holds(left, filter.Operator, right) })
	})
}

// holds evaluates a comparison. Values of different types are unequal, and neither less nor greater.
func holds(left any, operator string, right any) bool {
	order, ordered := compare(left, right)
	switch operator {
	case "==":
		return ordered && order == 0
	case "!=":
		return !ordered || order != 0
	case "<":
		return ordered && order < 0
	case "<=":
		return ordered && order <= 0
	case ">":
		return ordered && order > 0
	}
	return ordered && order >= 0
}

func compare(left, right any) (order int, ordered bool) {
	switch left := left.(type) {
	case string:
		text, ok := right.(string)
		return cmp.Compare(left, text), ok
	case bool:
		return 0, left == right
	case int64:
		if integer, ok := right.(int64); ok {
			return cmp.Compare(left, integer), true
		}
		return compare(float64(left), right)
	case float64:
		if integer, ok := right.(int64); ok {
			right = float64(integer)
		}
		number, ok := right.(float64)
		return cmp.Compare(left, number), ok
	}
	return 0, false
}
