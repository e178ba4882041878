package charts

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const lastChart = "  app: [{" + rightFields + "}]\n"

// repeated joins count copies of format, with "$this" and "$next" replaced by the number of each and of the next.
func repeated(format string, count int) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(strings.NewReplacer("$this", fmt.Sprint(i), "$next", fmt.Sprint(i+1)).Replace(format))
	}
	return text.String()
}

// Each of these would expand to more values than any machine holds.
func TestAliasesAreNotExpanded(t *testing.T) {
	for reason, bomb := range map[string]string{
		"lists":    repeated("  x$next: &a$next [*a$this, *a$this, *a$this]\n", 1000) + "  app: [*a1000, *a0]\n",
		"merges":   repeated("  x$next: &a$next {<<: [*a$this, *a$this, *a$this]}\n", 1000) + "  app: [*a1000]\n",
		"mappings": repeated("  x$next: &a$next {version: *a$this, app: *a$this, entries: *a$this}\n", 1000) + "  app: [*a1000, *a0]\n",
		"a cycle":  "  app: &self [*self, *a0]\n",
	} {
		found, err := entryIn(header + "  x0: &a0 {" + rightFields + "}\n" + bomb)
		require.NoError(t, err, reason)
		assert.Equal(t, "right.tgz", found.URL, reason)
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	for _, level := range []string{"[", "{a: ", "- ", "? ", "&a\n   ", "a: "} {
		_, err := entryIn(header + "  a:\n   " + strings.Repeat(level, 100_000))
		assert.ErrorContains(t, err, "nested more than 100 levels deep", level)
	}
}

func TestAnIndexMayHaveAnyNumberOfAnchorsThatAreNotNeeded(t *testing.T) {
	start := header + "  a:\n  - {urls: &urls [right.tgz], keywords: &words [a]}\n"
	anchored := "  - keywords: &id$this [" + strings.Repeat("x", 10_000) + "]\n"
	others := repeated(anchored, 2000)
	last := "  app: [{version: 1.0.0, keywords: *words, urls: *urls}]\n"

	_, err := entryIn(start + others + last)
	assert.Equal(t, errLostAnchor, err)
	for reason, index := range map[string]string{
		"only a field that is not needed is lost": start + others + strings.Replace(last, "*urls", "[right.tgz]", 1),
		"an anchor that is in use stays":          start + repeated(anchored+"    urls: *urls\n", 2000) + last,
	} {
		found, err := entryIn(index)
		require.NoError(t, err, reason)
		assert.Equal(t, "right.tgz", found.URL, reason)
	}
}

func TestTextIsNotReadAgainWithoutBound(t *testing.T) {
	// Each bracket swallows all the lines after it.
	_, err := entryIn(header + strings.Repeat("  a: [ #\n", 90) + strings.Repeat("#\n", mebibyte/4) + lastChart)
	assert.Equal(t, errBadIndex, err)
}

// heapProbe is an empty reader that notes how much is on the heap when it is reached.
type heapProbe struct{ bytes uint64 }

func (h *heapProbe) Read([]byte) (int, error) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	h.bytes = stats.HeapAlloc
	return 0, io.EOF
}

func TestTheReaderDoesNotHoldTheIndex(t *testing.T) {
	long := strings.Repeat("x", 4000)
	for reason, c := range map[string]struct{ start, piece, end string }{
		"one scalar":       {"  a: '", long, "'\n"},
		"a flow list":      {"  a: [", "{version: 1.0.$this, urls: [" + long + "]},", "]\n"},
		"anchored entries": {"  a:\n", "  - &a$this {version: 1.0.$this, urls: [" + long + "]}\n", ""},
	} {
		text := header + c.start + repeated(c.piece, 8000)
		var before, during heapProbe
		versions, err := newVersionSelector("1.0.0")
		require.NoError(t, err)
		require.NoError(t, readIndex(io.MultiReader(&before, strings.NewReader(text), &during, strings.NewReader(c.end+lastChart)), "app", versions))
		assert.Equal(t, "right.tgz", versions.best.URL, reason)
		assert.Less(t, during.bytes, before.bytes+20*mebibyte, reason)
		runtime.KeepAlive(text)
	}
}
