package v2alpha1

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryConditionAndReasonIsDocumented(t *testing.T) {
	source, err := os.ReadFile("conditions.go")
	require.NoError(t, err)
	page, err := os.ReadFile("../../docs/status.md")
	require.NoError(t, err)

	inCode := map[string][]string{}
	for _, constant := range regexp.MustCompile(`(Condition|Reason)\w+ += "(\w+)"`).FindAllStringSubmatch(string(source), -1) {
		inCode[constant[1]] = append(inCode[constant[1]], constant[2])
	}
	inTable := map[string][]string{}
	name := regexp.MustCompile(`[A-Z]\w+`)
	for _, row := range regexp.MustCompile(`(?m)^\| [\w ]+ \| (.*?) \| (?:True|False|Unknown) \| (.*?) \|`).FindAllStringSubmatch(string(page), -1) {
		inTable["Condition"] = append(inTable["Condition"], name.FindAllString(row[1], -1)...)
		inTable["Reason"] = append(inTable["Reason"], name.FindAllString(row[2], -1)...)
	}
	for _, sort := range []string{"Condition", "Reason"} {
		require.NotEmpty(t, inCode[sort])
		for _, constant := range inCode[sort] {
			assert.Contains(t, inTable[sort], constant, "docs/status.md lacks a row")
		}
		assert.Subset(t, inCode[sort], inTable[sort], "docs/status.md has a row for something that is gone")
	}
}
