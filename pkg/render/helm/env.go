package helm

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// envSyntax matches what the kubelet gives a meaning in a variable's value: an escaped dollar sign and a reference.
// It also matches the start of a reference that never ends, which other text could complete.
var envSyntax = regexp.MustCompile(`\$\$|\$\([^)]*\)|\$\(|\$$`)

// dropRepeatedEnv leaves each container one entry for each variable, and the same environment. Helm's create accepts
// duplicates, and server-side apply does not.
func dropRepeatedEnv(object *unstructured.Unstructured) (warnings []string, err error) {
	var problems []string
	eachContainer(object.Object, func(container map[string]any) {
		env, _ := container["env"].([]any)
		subject := fmt.Sprintf("%s %q: container %q", object.GetKind(), object.GetName(), nameOf(container))
		repeated := repeatedNames(env)
		if len(repeated) == 0 {
			return
		}
		kept, err := keepLast(env)
		if err != nil {
			kept, err = keepLast(withoutRereads(env))
		}
		if err != nil {
			problems = append(problems, fmt.Sprintf("%s %v; server-side apply takes one entry for each name, "+
				"so change the chart's values or the chart to render one", subject, err))
		}
		container["env"] = kept
		for _, name := range repeated {
			warnings = append(warnings, fmt.Sprintf("%s sets the variable %q more than once; the last entry is kept", subject, name))
		}
	})
	if len(problems) > 0 {
		return nil, errors.New(slices.Min(problems))
	}
	slices.Sort(warnings)
	return slices.Compact(warnings), nil
}

func repeatedNames(env []any) (repeated []string) {
	counts := map[string]int{}
	for _, entry := range env {
		name := nameOf(entry)
		if counts[name]++; name != "" && counts[name] == 2 {
			repeated = append(repeated, name)
		}
	}
	return repeated
}

// withoutRereads leaves out each entry that takes a variable from the source that it already has.
func withoutRereads(env []any) (kept []any) {
	previous := map[string]any{}
	for _, entry := range env {
		if _, isText := literalOf(entry); isText || !reflect.DeepEqual(entry, previous[nameOf(entry)]) {
			kept = append(kept, entry)
		}
		previous[nameOf(entry)] = entry
	}
	return kept
}

// keepLast keeps the last entry of each name, which is the one that takes effect. A reference to an entry that
// goes is replaced by that entry's value.
func keepLast(env []any) (kept []any, err error) {
	list := envList{entries: env, positions: map[string][]int{}}
	for i, entry := range env {
		list.positions[nameOf(entry)] = append(list.positions[nameOf(entry)], i)
	}
	for i, entry := range env {
		name := nameOf(entry)
		if name != "" && list.last(name) != i {
			continue
		}
		if isOptional(entry) && slices.ContainsFunc(list.positions[name], func(j int) bool { return !reflect.DeepEqual(env[j], entry) }) {
			return nil, fmt.Errorf("sets the variable %q more than once, and an earlier entry counts whenever the last one's optional source is missing", name)
		}
		if text, _ := literalOf(entry); text != "" {
			fields, _ := entry.(map[string]any)
			fields = maps.Clone(fields)
			if fields["value"], err = list.valueAt(i, i); err != nil {
				return nil, err
			}
			entry = fields
		}
		kept = append(kept, entry)
	}
	return kept, nil
}

// envList is a container's variables, with the positions of each name's entries.
type envList struct {
	entries   []any
	positions map[string][]int
}

func (l envList) last(name string) int { return l.before(name, len(l.entries)) }

// before returns the entry that a reference at a position sees, or -1.
func (l envList) before(name string, position int) int {
	if n, _ := slices.BinarySearch(l.positions[name], position); n > 0 {
		return l.positions[name][n-1]
	}
	return -1
}

// valueAt returns the text that means at position to, among the entries that are kept, what the value of the entry
// at position from means among all of them.
func (l envList) valueAt(from, to int) (value string, err error) {
	text, isText := literalOf(l.entries[from])
	if !isText {
		return "", fmt.Errorf("sets the variable %q more than once, and %q refers to an earlier entry whose value is not in the chart",
			nameOf(l.entries[from]), nameOf(l.entries[to]))
	}
	value = envSyntax.ReplaceAllStringFunc(text, func(match string) string {
		if !strings.HasSuffix(match, ")") {
			if match != "$$" && from != to {
				return "$" + match
			}
			return match
		}
		name := match[len("$(") : len(match)-len(")")]
		switch seen, last := l.before(name, from), l.last(name); {
		case err != nil || name == "" || seen == last:
		case seen >= 0:
			match, err = l.valueAt(seen, to)
		case last < to:
			err = fmt.Errorf("sets the variable %q more than once, and %q refers to an earlier entry that is made before %q is set",
				nameOf(l.entries[from]), nameOf(l.entries[to]), name)
		}
		return match
	})
	return value, err
}

// literalOf returns an entry's value, unless that comes from a source.
func literalOf(entry any) (text string, isText bool) {
	fields, _ := entry.(map[string]any)
	text, isText = fields["value"].(string)
	return text, fields["valueFrom"] == nil && (isText || fields["value"] == nil)
}

// isOptional reports whether the kubelet passes over an entry when its source is missing.
func isOptional(entry any) bool {
	fields, _ := entry.(map[string]any)
	sources, _ := fields["valueFrom"].(map[string]any)
	for _, source := range sources {
		if reference, _ := source.(map[string]any); reference["optional"] == true {
			return true
		}
	}
	return false
}

// eachContainer visits containers at any depth, since custom resources hold pod templates too.
func eachContainer(value any, visit func(container map[string]any)) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			eachContainer(item, visit)
		}
	case map[string]any:
		for key, item := range v {
			list, _ := item.([]any)
			if key != "containers" && key != "initContainers" {
				eachContainer(item, visit)
				continue
			}
			for _, entry := range list {
				if container, ok := entry.(map[string]any); ok {
					visit(container)
				}
			}
		}
	}
}

func nameOf(value any) string {
	fields, _ := value.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}
