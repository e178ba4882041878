package mask

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestApplyHidesWhatYAMLMakesOfASecret(t *testing.T) {
	const settings = "name: web\nreplicas: 1\nlogin: {password: 'tuna fish'}\n"
	for _, c := range []struct{ why, secret, text, want string }{
		{"a map", "{abc123}", ".spec.abc123: field not declared", ".spec.[redacted]: field not declared"},
		{"a short key", "{ab}", "map[ab:<nil>] is no table", "map[[redacted]:<nil>] is no table"},
		{"a map without braces", "abc123: def456", "map[abc123:def456]", "map[[redacted]:[redacted]]"},
		{"a list", "[abc123,def456]", "[abc123 def456]", "[[redacted] [redacted]]"},
		{"an item", "- abc123", `["abc123"]`, `["[redacted]"]`},
		{"a comma in a flow map", "abc123,def!", `"abc123" and "def!"`, `"[redacted]" and "[redacted]"`},
		{"a comment", "abc123! #def", `"abc123!"`, `"[redacted]"`},
		{"quotes and escapes", `"abc\x31!"`, `"abc1!"`, `"[redacted]"`},
		{"an anchor", "&a abc123!", `"abc123!"`, `"[redacted]"`},
		{"a tag", "!!binary YWJjMTIz", `"abc123"`, `"[redacted]"`},
		{"an octal number", "012345", "got 5349", "got [redacted]"},
		{"a hexadecimal one", "0xBEEF", "got 48879", "got [redacted]"},
		{"an exponent", "1234e3", "got 1234000", "got [redacted]"},
		{"a number in a chart", "12345678", "got 1.2345678e+07", "got [redacted]"},
		{"a boolean", "yes", "got true", "got [redacted]"},
		{"read as base64", base64.StdEncoding.EncodeToString([]byte("{abc123}")), "got abc123", "got [redacted]"},
		{"JSON", `{"user": "abc123"}`, `map[string]any{"user":"abc123"}`, `map[string]any{[redacted]"[redacted]"}`},
		{"a document's value", settings, "got tuna fish", "got [redacted]"},
		{"a document's keys are ordinary words", settings, "line 1: spec.replicas has no name", "line 1: spec.replicas has no name"},
		{"the server's dump", "other", ".data.a: expected string, got &value.valueUnstructured{Value:1}\nnext", ".data.a: expected string, got [redacted]\nnext"},
		{"its short dump", "other", ".spec: expected list, got &{map[a:b]}", ".spec: expected list, got [redacted]"},
		{"aliases stay as they are", "[&a abc123, &b [*a, *a], " + strings.Repeat("*b, ", 1000) + "]", "got abc123", "got [redacted]"},
	} {
		assert.Equal(t, c.want, Apply(c.text, []string{c.secret}), c.why)
	}
}
