package status

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestConditionsThatEndAsTheyWereStoredLookUnchanged(t *testing.T) {
	condition := func(name string, status metav1.ConditionStatus) metav1.Condition {
		return metav1.Condition{Type: name, Status: status, LastTransitionTime: metav1.Unix(1, 0)}
	}
	stored := []metav1.Condition{condition("Removed", "True"), condition("Flipped", "False"), condition("Changed", "False")}
	list := slices.Clone(stored)
	c := Conditions{List: &list}
	c.Set("New", "True", "", "")
	c.Remove("Removed")
	c.Set("Removed", "True", "", "")
	c.Set("Flipped", "True", "", "")
	c.Set("Flipped", "False", "", "")
	c.Set("Changed", "True", "", "")

	c.KeepUnchanged(stored)
	assert.Equal(t, stored[:2], list[:2])
	assert.Equal(t, []string{"Changed", "New"}, []string{list[2].Type, list[3].Type})
	assert.NotEqual(t, stored[2].LastTransitionTime, list[2].LastTransitionTime)
}
