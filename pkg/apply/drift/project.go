package drift

import (
	"slices"
	"strings"
)

// Project returns the live values of the fields that desired sets, less the ignored ones. applied is
// the server's FieldsV1 record of our last apply. Two projections differ when one of those values
// changed, and not when somebody added a field beside them. They also differ by a field that we applied
// and desired lacks, which is the trace of an apply whose answer never came.
func Project(desired, live, applied map[string]any, ig Ignore) map[string]any {
	out := map[string]any{}
	for key, want := range desired {
		own := owned(applied).field(key)
		// Where status is a subresource, the server drops what we send and controllers own the rest.
		if key == "status" && own == nil {
			continue
		}
		if below := ig.key(key); want != nil && !below.all() {
			out[key] = project(want, live[key], own, below, key == "metadata")
		}
	}
	addSurplus(out, desired, live, applied, ig)
	return out
}

// addSurplus adds to out the live fields that we own and no longer want. Ignored ones are carried on
// purpose, and change hands.
func addSurplus(out, want, have map[string]any, own owned, ig Ignore) {
	for member := range own {
		key, isField := strings.CutPrefix(member, "f:")
		if _, wanted := want[key]; !isField || wanted || have[key] == nil {
			continue
		}
		inner, isMap := have[key].(map[string]any)
		below, deeper := ig.key(key), map[string]any{}
		if below.Empty() {
			out[key] = true
		} else if isMap && !below.all() {
			if addSurplus(deeper, nil, inner, own.field(key), below); len(deeper) > 0 {
				out[key] = deeper
			}
		}
	}
}

func project(want, have any, own owned, ig Ignore, merged bool) any {
	if !merged && !own.hasMembers() {
		return without(have, ig)
	}
	switch want := want.(type) {
	case map[string]any:
		had, _ := have.(map[string]any)
		out := map[string]any{}
		for key, value := range want {
			if below := ig.key(key); value != nil && !below.all() {
				out[key] = project(value, had[key], own.field(key), below, alwaysMerged(key))
			}
		}
		addSurplus(out, want, had, own, ig)
		return out
	case []any:
		had, _ := have.([]any)
		return projectList(want, had, own.items(), ig)
	}
	return have
}

// projectList keeps the live order, which matters for init containers and environment variables.
func projectList(want, have []any, items ownedItems, ig Ignore) []any {
	twins := pair(want, have, items, ig)
	out := []any{}
	for j, value := range have {
		if i := slices.Index(twins, j); i >= 0 && !ig.index(i).all() {
			out = append(out, project(want[i], value, items.find(value), ig.index(i), false))
		} else if i < 0 && ig.Empty() && items.find(value) != nil {
			out = append(out, true)
		}
	}
	return out
}

// alwaysMerged names the maps that the server merges key by key wherever they stand, so that it is
// known even where we own none of their keys.
func alwaysMerged(key string) bool {
	return key == "metadata" || key == "labels" || key == "annotations"
}

// without returns value less its ignored parts.
func without(value any, ig Ignore) any {
	if ig.Empty() {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		out := map[string]any{}
		for key, item := range value {
			if below := ig.key(key); !below.all() {
				out[key] = without(item, below)
			}
		}
		return out
	case []any:
		out := []any{}
		for i, item := range value {
			if below := ig.index(i); !below.all() {
				out = append(out, without(item, below))
			}
		}
		return out
	}
	return value
}
