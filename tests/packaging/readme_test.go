package packaging

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// firstGroups returns what the pattern's first group captures in each of its matches.
func firstGroups(pattern *regexp.Regexp, text string) (groups []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func TestReadmeOpensWithTheThreeWaysToUseATemplate(t *testing.T) {
	opening, _, _ := strings.Cut(read(t, "README.md"), "```")
	assert.Equal(t, []string{"#an-instance", "#a-set", "#a-kind"}, firstGroups(link, opening), "the links before the first code block")

	headings := firstGroups(heading, prose(t, "README.md"))
	require.Greater(t, len(headings), 3)
	assert.Equal(t, []string{"An instance", "A set", "A kind"}, headings[1:4], "the first sections")
}

func TestIndexListsEachPageOnceInFourGroups(t *testing.T) {
	_, index, found := strings.Cut(prose(t, "README.md"), "\n## Documentation\n")
	require.True(t, found, "README.md has no section Documentation")
	assert.Equal(t, []string{"Getting started", "How-to", "Concepts", "Reference"}, firstGroups(heading, index))

	pages, err := fs.Glob(os.DirFS(root), "docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	for _, page := range append(pages, "CONTRIBUTING.md") {
		assert.Equal(t, 1, strings.Count(index, "]("+page+")"), "how often the index lists %s", page)
	}
}
