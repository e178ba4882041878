package status

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// LogChanges logs one line if any condition has a new status or reason. The line has those conditions,
// and the message of the first that is not True. Messages are already masked, since status is public.
func LogChanges(ctx context.Context, before, after []metav1.Condition) {
	var changes []any
	var message string
	for _, condition := range after {
		last := meta.FindStatusCondition(before, condition.Type)
		if last != nil && last.Status == condition.Status && last.Reason == condition.Reason {
			continue
		}
		changes = append(changes, condition.Type, string(condition.Status)+"/"+condition.Reason)
		if message == "" && condition.Status != metav1.ConditionTrue {
			message = condition.Message
		}
	}
	if message != "" {
		changes = append(changes, "message", message)
	}
	if len(changes) > 0 {
		log.FromContext(ctx).Info("State changed", changes...)
	}
}
