package report

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestCutKeepsWholeCharacters(t *testing.T) {
	text := strings.Repeat("é世", 10)
	for limit := 3; limit < len(text); limit++ {
		cut := Cut(text, limit)
		assert.True(t, utf8.ValidString(cut))
		assert.LessOrEqual(t, len(cut), limit)
		assert.True(t, strings.HasPrefix(text, strings.TrimSuffix(cut, "…")))
	}
	assert.Equal(t, text, Cut(text, len(text)))
	assert.Equal(t, "a\uFFFDb", Cut("a\xffb", 10))
}

func TestSettleUndoesDetours(t *testing.T) {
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

	c.Settle(stored)
	assert.Equal(t, stored[:2], list[:2])
	assert.Equal(t, []string{"Changed", "New"}, []string{list[2].Type, list[3].Type})
	assert.NotEqual(t, stored[2].LastTransitionTime, list[2].LastTransitionTime)
}
