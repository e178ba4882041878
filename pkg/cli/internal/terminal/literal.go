package terminal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Literal writes a value exactly, as one line of JSON that YAML reads too.
func Literal(value any) string {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It came from JSON.
	var text strings.Builder
	for _, r := range strings.TrimSpace(encoded.String()) {
		if unicode.IsGraphic(r) || utf16.RuneLen(r) > 1 {
			text.WriteRune(r)
		} else {
			fmt.Fprintf(&text, `\u%04x`, r)
		}
	}
	return text.String()
}
