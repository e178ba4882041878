package catalog

import (
	"bytes"
	"encoding/json"
	"strings"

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

// valueText is terminal.Literal for a field that holds any JSON.
func valueText(raw *apiextensionsv1.JSON) string {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(raw.Raw))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // The server has parsed it, and an empty one is null.
	return terminal.Literal(value)
}

// exact returns a name or a pattern as it is, or in quotes if it has characters that could not be seen.
func exact(text string) string {
	if terminal.OneLine(text) == text {
		return text
	}
	return terminal.Literal(text)
}
