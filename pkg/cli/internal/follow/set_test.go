package follow

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhereASetsRolloutStands(t *testing.T) {
	for _, c := range []struct {
		why, conditions, reason string
		failed                  bool
	}{
		{"all is well", "Ready=True/Reconciled Healthy=True/Healthy", "Complete", false},
		{"Ready does not wait for pods", "Ready=True/Reconciled Healthy=False/Progressing", "Progressing", false},
		{"a pod will not come up", "Ready=True/Reconciled Healthy=False/Degraded", "Degraded", true},
		{"the edit may mend a degraded instance", "Ready=Unknown/Progressing Healthy=False/Degraded", "Progressing", false},
		{"an instance fails", "Ready=False/ApplyFailed", "ApplyFailed", true},
		{"a failing instance may still get its turn", "Ready=False/ApplyFailed RolledOut=False/Progressing", "Progressing", false},
		{"its turn has not mended it", "Ready=False/ApplyFailed RolledOut=True/Complete", "ApplyFailed", true},
		{"a new namespace is no part of the rollout", "Ready=Unknown/Progressing RolledOut=True/Complete", "Progressing", false},
		{"a pause is waited through", "Ready=Unknown/Paused RolledOut=False/Paused", "Paused", false},
		{"nobody will resume this pause", "Ready=False/TemplateNotFound RolledOut=False/Paused", "TemplateNotFound", true},
		{"a halt", "Ready=False/ApplyFailed RolledOut=False/Halted", "Halted", true},
		{"a blocked prune", "Ready=False/PruneBlocked Synced=False/PruneBlocked RolledOut=False/Progressing", "PruneBlocked", true},
	} {
		var conditions []metav1.Condition
		for text := range strings.FieldsSeq(c.conditions) {
			name, rest, _ := strings.Cut(text, "=")
			status, reason, _ := strings.Cut(rest, "/")
			conditions = append(conditions, metav1.Condition{Type: name, Status: metav1.ConditionStatus(status), Reason: reason})
		}
		state, failed := standingOf(conditions)
		assert.Equal(t, c.reason, state.Reason, c.why)
		assert.Equal(t, c.failed, failed, c.why)
	}
}
