package helm

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// dropRepeatedEnv keeps only the last of a container's variables that have the same name, which is the one that
// takes effect. Helm's create accepts duplicates, and server-side apply does not.
func dropRepeatedEnv(object *unstructured.Unstructured) (warnings []string) {
	eachContainer(object.Object, func(container map[string]any) {
		env, _ := container["env"].([]any)
		last := map[string]int{}
		for i, variable := range env {
			last[nameOf(variable)] = i
		}
		if len(last) == len(env) {
			return
		}
		var kept []any
		for i, variable := range env {
			if name := nameOf(variable); name == "" || last[name] == i {
				kept = append(kept, variable)
			} else {
				warnings = append(warnings, fmt.Sprintf("%s %q: container %q sets the variable %q more than once; the last entry is kept",
					object.GetKind(), object.GetName(), nameOf(container), name))
			}
		}
		container["env"] = kept
	})
	slices.Sort(warnings)
	return slices.Compact(warnings)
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
