// Package status edits, logs and writes conditions. The packages below it work out what goes into a status.
package status

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// maxMessage is the API server's limit on a condition's message.
const maxMessage = 32768

// FitMessage returns a message as a condition stores it.
func FitMessage(message string) string { return messages.Cut(message, maxMessage) }

// Condition returns one of a status's conditions, or the zero value if it is not set.
func Condition(conditions []metav1.Condition, conditionType string) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(conditions, conditionType), metav1.Condition{})
}

// Conditions edits the conditions of one generation of an object.
type Conditions struct {
	List       *[]metav1.Condition
	Generation int64
}

// Set adds or replaces a condition.
func (c Conditions) Set(conditionType string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(c.List, metav1.Condition{
		Type: conditionType, Status: status, Reason: reason, Message: FitMessage(message), ObservedGeneration: c.Generation,
	})
}

// Get returns a condition, or nil.
func (c Conditions) Get(conditionType string) *metav1.Condition {
	return meta.FindStatusCondition(*c.List, conditionType)
}

// Remove drops a condition.
func (c Conditions) Remove(conditionType string) { meta.RemoveStatusCondition(c.List, conditionType) }

// KeepUnchanged restores the order and the transition times that the stored conditions have. Without it, a
// condition that was removed and set again during a reconcile would look changed.
func (c Conditions) KeepUnchanged(stored []metav1.Condition) {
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
