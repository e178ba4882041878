package gotemplate

import (
	"bytes"
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

const actionStart = "{{"

// checkActions fails if an untrusted string, or one decoded from it, holds the start of an action.
// It also catches one that YAML decodes from an escape or a tag, or that two strings form together.
func (e *execution) checkActions(output []byte) error {
	if len(e.taint.origins) == 0 {
		return nil
	}
	decoded, _ := manifest.Decode(output) // The caller reports YAML that is broken.
	count := 0
	mapStrings(decoded, func(text string) string {
		count += strings.Count(text, actionStart)
		return text
	})
	hidden := count > bytes.Count(output, []byte(actionStart))
	return e.taint.actionError(func(text string) bool {
		return strings.Contains(text, actionStart) ||
			count > 0 && strings.HasSuffix(text, "{") || hidden && strings.ContainsAny(text, `\!`)
	})
}

func (t *taintTracker) actionError(isAtFault func(text string) bool) error {
	var names []string
	for text, origins := range t.origins {
		if isAtFault(text) {
			names = append(names, origins...)
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	injection := NewInjectionError(slices.Compact(names)...)
	injection.Action = true
	return injection
}
