package drift

import (
	"slices"
	"strings"
)

// MustParse is ParseIgnore for paths that are written in the source.
func MustParse(texts ...string) Ignore {
	paths, err := ParseIgnore(texts)
	if err != nil {
		panic(err)
	}
	return paths
}

// Where returns those of the paths that desired has, even as null, and whose rendered and live values pick accepts.
// Each is for one list item only.
func (ig Ignore) Where(desired, live map[string]any, pick func(want, have any) bool) Ignore {
	return Ignore{paths: ig.where(desired, live, nil, pick)}
}

func (ig Ignore) where(want, have any, at path, pick func(want, have any) bool) (found []path) {
	at = slices.Clip(at)
	if ig.all() && pick(want, have) {
		return []path{at}
	}
	if ig.Empty() {
		return nil
	}
	switch want := want.(type) {
	case map[string]any:
		had, _ := have.(map[string]any)
		for key, value := range want {
			found = append(found, ig.key(key).where(value, had[key], append(at, step{key: key}), pick)...)
		}
	case []any:
		had, _ := have.([]any)
		for i, j := range pair(want, had, nil, Ignore{}) {
			if j != unpaired {
				found = append(found, ig.index(i).where(want[i], had[j], append(at, step{list: true, index: i}), pick)...)
			}
		}
	}
	return found
}

// Strip returns an object less these paths. The result shares values with it.
func (ig Ignore) Strip(object map[string]any) map[string]any {
	stripped, _ := without(object, ig).(map[string]any)
	return stripped
}

// StripRecord returns a record in FieldsV1 form less these paths. A record has no list positions, so a path for one
// item counts for all.
func (ig Ignore) StripRecord(record map[string]any) map[string]any {
	out := map[string]any{}
	for member, child := range record {
		below := ig.descend(func(s step) bool { return s.list && member != "." })
		if key, isField := strings.CutPrefix(member, "f:"); isField {
			below = ig.key(key)
		}
		node, _ := child.(map[string]any)
		// An empty node would stand for the whole value.
		if rest := below.StripRecord(node); !below.all() && (len(rest) > 0 || len(node) == 0) {
			out[member] = rest
		}
	}
	return out
}
