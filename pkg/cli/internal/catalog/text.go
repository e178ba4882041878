package catalog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
)

// This file makes a publisher's text safe for a terminal, and for a line of YAML.

// lines keeps the line breaks of a description, and takes out its other control characters.
func lines(text string) (cleaned []string) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		cleaned = append(cleaned, terminal.OneLine(line))
	}
	return cleaned
}

// literal writes a value exactly, as one line of JSON that YAML reads too.
func literal(value any) string {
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

// valueText is literal for a field that holds any JSON.
func valueText(raw *apiextensionsv1.JSON) string {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(raw.Raw))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // The server has parsed it, and an empty one is null.
	return literal(value)
}

// exact returns a name or a pattern as it is, or in quotes if it has characters that could not be seen.
func exact(text string) string {
	if terminal.OneLine(text) == text {
		return text
	}
	return literal(text)
}
