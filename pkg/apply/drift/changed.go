package drift

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Bookkeeping is what changes in an object without anyone having edited it.
var Bookkeeping = Path("status").
	And(Path("metadata", "resourceVersion")).
	And(Path("metadata", "generation")).
	And(Path("metadata", "managedFields")).
	And(Path("metadata", "annotations", corev1.LastAppliedConfigAnnotation))

// Changed returns the sorted paths, outside the ignored ones, at which two objects differ. It never
// returns values, which may be secret.
func Changed(before, after map[string]any, ig Ignore) []string {
	var found []string
	changed(before, after, nil, ig, &found)
	slices.Sort(found)
	return found
}

func changed(before, after any, at path, ig Ignore, found *[]string) {
	if ig.all() || reflect.DeepEqual(before, after) {
		return
	}
	at = slices.Clip(at)
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	switch {
	case (wasMap || before == nil) && (isMap || after == nil) && len(oldMap)+len(newMap) > 0:
		for key := range union(oldMap, newMap) {
			changed(oldMap[key], newMap[key], append(at, step{key: key}), ig.key(key), found)
		}
	case wasList && isList && len(oldList) == len(newList):
		for i := range oldList {
			changed(oldList[i], newList[i], append(at, step{list: true, index: i}), ig.index(i), found)
		}
	case wasList && isList && reflect.DeepEqual(without(before, ig), without(after, ig)):
		// Only ignored items came or went.
	default:
		*found = append(*found, at.String())
	}
}
