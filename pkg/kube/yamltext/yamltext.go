// Package yamltext carries text through YAML unchanged.
//
// The API server, and the YAML library that Kubernetes programs share, read JSON as YAML 1.1, of which it is not
// quite a subset. There U+0085 is a line break, several other characters that JSON leaves unescaped are refused, and
// so is a long key.
package yamltext

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"
)

// maxSimpleKey is below the 1024 characters within which a YAML parser must find the colon after a key.
const maxSimpleKey = 1000

// IsFragile reports whether YAML changes or refuses a character that JSON leaves unescaped.
func IsFragile(r rune) bool {
	return (r >= 0x7F && r <= 0x9F) || r == 0xFEFF || r == 0xFFFE || r == 0xFFFF
}

// replaceFragile writes each fragile character as a prefix and four hexadecimal digits.
func replaceFragile(text []byte, prefix string) []byte {
	var out []byte
	copied := 0
	for i, r := range string(text) {
		if IsFragile(r) {
			out = fmt.Appendf(append(out, text[copied:i]...), "%s%04x", prefix, r)
			copied = i + len(string(r))
		}
	}
	if out == nil {
		return text
	}
	return append(out, text[copied:]...)
}

// FromJSON rewrites the output of json.Marshal as YAML with the same meaning. Most JSON stays as it is.
func FromJSON(data []byte) []byte {
	data = replaceFragile(data, `\u`)
	var out []byte
	copied := 0
	for i := 0; i < len(data); i++ {
		if data[i] != '"' {
			continue
		}
		start := i
		for i++; data[i] != '"'; i++ {
			if data[i] == '\\' {
				i++
			}
		}
		// A question mark announces a key of any length.
		if i-start > maxSimpleKey && bytes.HasPrefix(data[i+1:], []byte(":")) {
			out = append(append(out, data[copied:start]...), "? "...)
			copied = start
		}
	}
	if out == nil {
		return data
	}
	return append(out, data[copied:]...)
}

// Marshal is yaml.Marshal for any text. Its result keeps its meaning when its lines are indented.
func Marshal(value any) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	data = FromJSON(data)
	if !bytes.Contains(data, []byte(`\u202`)) {
		return yaml.JSONToYAML(data)
	}
	// The library writes U+2028 and U+2029 as line breaks, which indent does not know. A stand-in that starts
	// with NUL makes it use double quotes, within which they can be escaped. U+FEFF gets one too, since after that
	// the library would escape the stand-ins' letters.
	token := rand.Text()
	hide := strings.NewReplacer(`\\`, `\\`, `\u2028`, `\0`+token+"L", `\u2029`, `\0`+token+"P", `\ufeff`, `\0`+token+"uFEFF")
	text, err := yaml.JSONToYAML([]byte(hide.Replace(string(data))))
	return bytes.ReplaceAll(text, []byte("0"+token), nil), err
}

// Shield replaces the characters that a YAML parser would change or refuse with letters and digits. restore puts
// them back into a string that was parsed from the result, and is nil if nothing was replaced.
func Shield(text []byte) (shielded []byte, restore func(string) string) {
	if !bytes.ContainsFunc(text, IsFragile) {
		return text, nil
	}
	// The text's own hash is a word that it does not hold.
	token := fmt.Sprintf("q%.5x", sha256.Sum256(text))
	var pairs []string
	for r := range rune(0x10000) {
		if IsFragile(r) {
			pairs = append(pairs, fmt.Sprintf("%s%04x", token, r), string(r))
		}
	}
	replacer := strings.NewReplacer(pairs...)
	// Aliases share one string, and must go on doing so, or a small text could fill the memory.
	restored := map[string]string{}
	return replaceFragile(text, token), func(parsed string) string {
		if _, done := restored[parsed]; !done {
			restored[parsed] = replacer.Replace(parsed)
		}
		return restored[parsed]
	}
}
