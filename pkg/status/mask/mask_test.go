package mask

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestApply(t *testing.T) {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for _, c := range []struct{ why, secret, text, want string }{
		{"plain", "hunter22", `bad value "xhunter22x"`, `bad value "x[redacted]x"`},
		{"base64", "hunter22", "data: " + encode("hunter22"), "data: [redacted]"},
		{"read as base64, printed plain", encode("hunter22"), "got hunter22", "got [redacted]"},
		{"a final newline that YAML dropped", "hunter22\n", "got hunter22.", "got [redacted]."},
		{"escaped", "a\"b<c\\d", `got "a\"b<c\\d" and "a\"b\u003cc\\d"`, `got "[redacted]" and "[redacted]"`},
		{"one line of many", "first line\nsecond line", "near second line", "near [redacted]"},
		{"cut short by the YAML parser", "correct horse", "!!str `correct...` into", "!!str `[redacted]` into"},
		{"cut short to fit a message", "correct horse", "got correct h…; next", "got [redacted]…; next"},
		{"a short one only where it stands alone", "a", `name "a" is bad`, `name "[redacted]" is bad`},
		{"an empty one hides nothing", "", "text", "text"},
	} {
		assert.Equal(t, c.want, Apply(c.text, []string{c.secret}), c.why)
	}
	for _, user := range []string{"a:", "ab:", "abc:"} {
		assert.Contains(t, Apply(encode(user+"correct horse"), []string{"correct horse"}), redacted, "inside a longer base64 text")
	}
}
