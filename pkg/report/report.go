// Package report words conditions so that they fit, and stay the same from pass to pass.
package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	maxMessage = 32768
	maxListed  = 10
)

// Conditions edits the conditions of one generation of an object.
type Conditions struct {
	List       *[]metav1.Condition
	Generation int64
}

// Set adds or replaces a condition.
func (c Conditions) Set(conditionType string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(c.List, metav1.Condition{
		Type: conditionType, Status: status, Reason: reason, Message: Cut(message, maxMessage), ObservedGeneration: c.Generation,
	})
}

// Get returns a condition, or nil.
func (c Conditions) Get(conditionType string) *metav1.Condition {
	return meta.FindStatusCondition(*c.List, conditionType)
}

// Remove drops a condition.
func (c Conditions) Remove(conditionType string) { meta.RemoveStatusCondition(c.List, conditionType) }

// Settle undoes what only the way to the conditions has changed: one that ends with the status that it
// has in stored keeps its time of transition, and all keep their order.
func (c Conditions) Settle(stored []metav1.Condition) {
	place := func(condition metav1.Condition) int {
		if i := slices.IndexFunc(stored, func(other metav1.Condition) bool { return other.Type == condition.Type }); i >= 0 {
			return i
		}
		return len(stored)
	}
	list := *c.List
	slices.SortStableFunc(list, func(a, b metav1.Condition) int { return place(a) - place(b) })
	for i := range list {
		if at := place(list[i]); at < len(stored) && stored[at].Status == list[i].Status {
			list[i].LastTransitionTime = stored[at].LastTransitionTime
		}
	}
}

// Cut shortens text to at most limit bytes, on a character boundary. It also mends invalid UTF-8, which
// would come back from the server changed and so look like news on every pass.
func Cut(text string, limit int) string {
	const ellipsis = "…"
	if text = strings.ToValidUTF8(text, "\uFFFD"); len(text) <= limit {
		return text
	}
	end := limit - len(ellipsis)
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

// List joins the first few items, and counts the rest.
func List(items []string, separator string) string {
	if len(items) <= maxListed {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:maxListed], separator), separator, len(items)-maxListed)
}

// Count spells a number of things, such as "1 object" or "2 objects".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Under puts a list of faults on one line, after the field that has them.
func Under(field string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %s", field, strings.ReplaceAll(err.Error(), "\n", "; "))
}

// Size writes a number of bytes in the largest unit that gives a whole number.
func Size(bytes int64) string {
	switch {
	case bytes%(1<<20) == 0:
		return fmt.Sprintf("%d MiB", bytes>>20)
	case bytes%(1<<10) == 0:
		return fmt.Sprintf("%d KiB", bytes>>10)
	default:
		return fmt.Sprintf("%d bytes", bytes)
	}
}
