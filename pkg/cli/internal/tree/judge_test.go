package tree

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

func TestWithoutTheTemplateTheConditionDecides(t *testing.T) {
	// By the built-in verdict it has failed.
	pod := object.Snapshot(&unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Pod", "metadata": map[string]any{"name": "x"}, "status": map[string]any{"phase": "Failed"},
	}})
	for _, c := range []struct {
		status                     metav1.ConditionStatus
		reason, says, health, note string
	}{
		{"True", "Healthy", "every object is healthy", "Healthy", ""},
		{"False", "Degraded", "Pod xy: down", "Healthy", ""},
		{"False", "Progressing", "Pod x: warming up; Pod y: too", "Progressing", "warming up"},
		{"False", "Missing", "Pod a: does not exist; Pod x: warming up", "Progressing", "warming up"},
		{"False", "Degraded", "Pod a: down; Pod x: by a rule", "Unhealthy", "by a rule"},
		{"False", "Degraded", "Pod a: down; Pod x: has failed", "Degraded", "has failed"},
		{"False", "Degraded", "Pod x: see its own status", "Degraded", "has failed"},
		{"False", "Degraded", "Pod a: down; and 3 more", "Degraded", "has failed"},
		{"Unknown", "NotReached", "its objects cannot be listed", "Degraded", "has failed"},
	} {
		health, note := byCondition(&metav1.Condition{Status: c.status, Reason: c.reason, Message: c.says})(pod)
		assert.Equal(t, []string{c.health, c.note}, []string{health, note}, c.says)
	}
}
