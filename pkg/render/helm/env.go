package helm

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// envSyntax matches what the kubelet gives a meaning in a variable's value: an escaped dollar sign and a reference.
var envSyntax = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// dropRepeatedEnv leaves each container one entry for each variable, with the value that it had. Helm's create
// accepts duplicates, and server-side apply does not.
func dropRepeatedEnv(object *unstructured.Unstructured) (warnings []string) {
	eachContainer(object.Object, func(container map[string]any) {
		env, _ := container["env"].([]any)
		repeated := repeatedNames(env)
		if len(repeated) == 0 {
			return
		}
		list := newEnvList(env, fmt.Sprint(container))
		container["env"] = list.keepLast()
		for _, name := range repeated {
			warnings = append(warnings, fmt.Sprintf("%s %q: container %q sets the variable %q more than once; %s",
				object.GetKind(), object.GetName(), nameOf(container), name, list.outcome(name)))
		}
	})
	slices.Sort(warnings)
	return slices.Compact(warnings)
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

// envList is a container's variables, with the positions of each name's entries.
type envList struct {
	entries   []any
	positions map[string][]int
	// renamed holds, by position, the new names of the earlier entries that stay.
	renamed map[int]string
	// containerText holds every name that the container sets or refers to, so a new name must not occur in it.
	containerText string
}

func newEnvList(env []any, containerText string) envList {
	list := envList{entries: env, positions: map[string][]int{}, renamed: map[int]string{}, containerText: containerText}
	for i, entry := range env {
		list.positions[nameOf(entry)] = append(list.positions[nameOf(entry)], i)
	}
	return list
}

func (l envList) last(name string) int { return l.before(name, len(l.entries)) }

// before returns the entry that a reference at a position sees, or -1.
func (l envList) before(name string, position int) int {
	if n, _ := slices.BinarySearch(l.positions[name], position); n > 0 {
		return l.positions[name][n-1]
	}
	return -1
}

// keepLast keeps the last entry of each name, which is the one that takes effect, and the earlier entries that
// those depend on. It goes backwards, since a reference sees only the entries before it.
func (l envList) keepLast() (kept []any) {
	for i, entry := range slices.Backward(l.entries) {
		name := nameOf(entry)
		if name == "" {
			kept = append(kept, entry)
			continue
		}
		if l.last(name) != i && l.renamed[i] == "" {
			continue
		}
		fields, _ := entry.(map[string]any)
		fields = maps.Clone(fields)
		fields["name"] = cmp.Or(l.renamed[i], name)
		if text, _ := literalOf(entry); text != "" {
			fields["value"] = envSyntax.ReplaceAllStringFunc(text, func(match string) string { return l.redirect(match, i) })
		}
		kept = append(kept, fields)
	}
	slices.Reverse(kept)
	return kept
}

// redirect returns what takes the place of a match of envSyntax in the entry at a position. A reference to an
// entry that is not the last of its name becomes that entry's text if it is plain, and otherwise its new name.
func (l envList) redirect(match string, position int) string {
	name, isReference := strings.CutPrefix(strings.TrimSuffix(match, ")"), "$(")
	seen := l.before(name, position)
	if !isReference || name == "" || seen < 0 || seen == l.last(name) {
		return match
	}
	if text, isText := literalOf(l.entries[seen]); isText && !strings.Contains(text, "$") {
		return text
	}
	if l.renamed[seen] == "" {
		// The number is the entry's rank among those of its name, so that other variables do not change it.
		fresh := fmt.Sprintf("%s_EARLIER_%d", name, slices.Index(l.positions[name], seen)+1)
		for strings.Contains(l.containerText, fresh) {
			fresh += "_"
		}
		l.renamed[seen] = fresh
	}
	return "$(" + l.renamed[seen] + ")"
}

// outcome says what keepLast has done with the entries of a name.
func (l envList) outcome(name string) string {
	text, positions := "the last entry is kept", l.positions[name]
	losesFallback := false
	for n, i := range positions {
		if l.renamed[i] != "" {
			text += fmt.Sprintf(", and an earlier one that is referred to is renamed %q", l.renamed[i])
		}
		if isOptional(l.entries[i]) && (l.renamed[i] != "" || i == l.last(name)) {
			differs := func(j int) bool { return !reflect.DeepEqual(l.entries[j], l.entries[i]) }
			losesFallback = losesFallback || slices.ContainsFunc(positions[:n], differs)
		}
	}
	if losesFallback {
		text += "; an earlier entry no longer serves as a fallback when the optional source is missing"
	}
	return text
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
