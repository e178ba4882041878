package drift

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Unmet returns the paths at which a live object lacks a rendered value. The server leaves out empty values and
// respells quantities, which is no lack.
func Unmet(desired, live map[string]any) []string {
	return unmet(desired, live, nil)
}

func unmet(want, have any, at path) (found []string) {
	at = slices.Clip(at)
	switch want := want.(type) {
	case nil:
	case map[string]any:
		had, _ := have.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(want)) {
			found = append(found, unmet(want[key], had[key], append(at, step{key: key}))...)
		}
	case []any:
		had, _ := have.([]any)
		for i, item := range want {
			if !slices.ContainsFunc(had, func(other any) bool { return len(unmet(item, other, nil)) == 0 }) {
				found = append(found, append(at, step{list: true, index: i}).String())
			}
		}
	default:
		order, areQuantities := CompareQuantities(want, have)
		if want != have && (!areQuantities || order != 0) && (have != nil || !reflect.ValueOf(want).IsZero()) {
			found = append(found, at.String())
		}
	}
	return found
}

// CompareQuantities orders two values, and reports whether both are quantities such as 1 and "1000m".
func CompareQuantities(a, b any) (order int, ok bool) {
	first, firstErr := resource.ParseQuantity(fmt.Sprint(a))
	second, secondErr := resource.ParseQuantity(fmt.Sprint(b))
	return first.Cmp(second), firstErr == nil && secondErr == nil
}
