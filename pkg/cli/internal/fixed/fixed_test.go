package fixed

import (
	"go/build"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// No library says which of its functions vary, and Helm does not export its table, so this counts them in the source.
func TestNoLibraryHasATemplateFunctionThatWasNotReviewed(t *testing.T) {
	tableEntry := regexp.MustCompile(`(?m)^\t+("\w+":|funcMap\["\w+"\] =)`)
	for path, reviewed := range map[string]int{
		"github.com/Masterminds/sprig/v3": 215,
		"helm.sh/helm/v3/pkg/engine":      27,
		"helm.sh/helm/v4/pkg/engine":      41,
	} {
		library, err := build.Import(path, ".", 0)
		require.NoError(t, err)
		count := 0
		for _, name := range library.GoFiles {
			source, err := os.ReadFile(filepath.Join(library.Dir, name))
			require.NoError(t, err)
			count += len(tableEntry.FindAll(source, -1))
		}
		assert.Equal(t, reviewed, count, "%s has other functions; fix those that read the clock, a zone or random values, and then correct the count", path)
	}
}
