package drift

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Unmet returns the sorted paths, outside status, at which a live object lacks a rendered value. A list item counts as
// one value.
func Unmet(desired, live map[string]any) []string {
	found := slices.DeleteFunc(unmet(desired, live, nil), func(p path) bool { return p[0].key == "status" })
	var texts []string
	for _, p := range found {
		texts = append(texts, p.String())
	}
	slices.Sort(texts)
	return texts
}

func unmet(want, have any, at path) (found []path) {
	if isMet(want, have) {
		return nil
	}
	at = slices.Clip(at)
	switch want := want.(type) {
	case map[string]any:
		had, _ := have.(map[string]any)
		for key, value := range want {
			found = append(found, unmet(value, had[key], append(at, step{key: key}))...)
		}
	case []any:
		for _, i := range unmetItems(want, have) {
			found = append(found, append(at, step{list: true, index: i}))
		}
	default:
		found = []path{at}
	}
	return found
}

// isMet allows for what the server does by itself: it leaves out empty values, and respells quantities.
func isMet(want, have any) bool {
	switch want := want.(type) {
	case nil:
		return true
	case map[string]any:
		had, _ := have.(map[string]any)
		for key, value := range want {
			if !isMet(value, had[key]) {
				return false
			}
		}
		return true
	case []any:
		return len(unmetItems(want, have)) == 0
	}
	if want == have || (have == nil && reflect.ValueOf(want).IsZero()) {
		return true
	}
	order, areQuantities := CompareQuantities(want, have)
	return areQuantities && order == 0
}

// unmetItems looks for each item after the last one that it found, and only then before it, so that a long list in its
// rendered order is read once.
func unmetItems(want []any, have any) (positions []int) {
	had, _ := have.([]any)
	next := 0
	for i, item := range want {
		meets := func(other any) bool { return isMet(item, other) }
		if j := slices.IndexFunc(had[next:], meets); j >= 0 {
			next += j + 1
		} else if !slices.ContainsFunc(had[:next], meets) {
			positions = append(positions, i)
		}
	}
	return positions
}

// CompareQuantities orders two values, and reports whether both are quantities such as 1 and "1000m".
func CompareQuantities(a, b any) (order int, ok bool) {
	first, isFirst := quantityOf(a)
	second, isSecond := quantityOf(b)
	return first.Cmp(second), isFirst && isSecond
}

// plainQuantity leaves out large exponents, which take minutes to compare, since any text may come here.
var plainQuantity = regexp.MustCompile(`^[0-9.]{1,30}([a-zA-Z]{0,2}|[eE][+-]?[0-9]{1,2})$`)

func quantityOf(value any) (resource.Quantity, bool) {
	var text string
	switch value.(type) {
	case string, int64, float64:
		text = fmt.Sprint(value)
	}
	if !plainQuantity.MatchString(text) {
		return resource.Quantity{}, false
	}
	quantity, err := resource.ParseQuantity(text)
	return quantity, err == nil
}

// KeptNulls counts the rendered nulls that are null in the live object too, as in a free-form field. Project leaves
// nulls out, since most mean that a field is absent.
func KeptNulls(want, have any) (count int) {
	switch want := want.(type) {
	case map[string]any:
		had, _ := have.(map[string]any)
		for key, value := range want {
			if live, exists := had[key]; exists {
				count += KeptNulls(value, live)
			}
		}
	case []any:
		had, _ := have.([]any)
		for i, j := range pair(want, had, nil, Ignore{}) {
			if j != unpaired {
				count += KeptNulls(want[i], had[j])
			}
		}
	case nil:
		if have == nil {
			return 1
		}
	}
	return count
}
