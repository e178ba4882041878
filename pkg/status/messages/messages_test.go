package messages

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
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
