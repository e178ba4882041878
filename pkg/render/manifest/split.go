package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"unicode/utf8"
)

// LineBreaks holds every character that ends a line in YAML 1.1. This package reads U+0085 as text.
const LineBreaks = "\n\r\u0085\u2028\u2029"

// source is the text of one document, from its first line of content.
type source struct {
	number, line int
	text         []byte
	isJSON       bool
}

// split yields the documents that have content.
func split(text []byte) iter.Seq[source] {
	return func(yield func(source) bool) {
		number := 0
		for line, section := range sections(text) {
			for _, src := range splitJSON(line, section) {
				number++
				src.number = number
				if !yield(src) {
					return
				}
			}
		}
	}
}

// sections yields the text between document markers, with its first line's number. YAML forbids a
// marker at the start of a line inside any scalar, so no parsing is needed to find them.
func sections(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		start, startLine := -1, 0
		for offset, number := 0, 1; offset < len(text); number++ {
			line, length := firstLine(text[offset:])
			end := offset + len(line)
			content := bytes.TrimPrefix(line, []byte("\ufeff"))
			if isMarker(content) {
				if start >= 0 && !yield(startLine, text[start:offset]) {
					return
				}
				start, content = -1, content[len("---"):]
				content = bytes.TrimLeft(content, " \t")
			}
			if start < 0 && hasContent(content) {
				start, startLine = end-len(content), number
			}
			offset += length
		}
		if start >= 0 {
			yield(startLine, text[start:])
		}
	}
}

// firstLine returns a line without its break, and its length with it.
func firstLine(text []byte) (line []byte, length int) {
	for i, b := range text {
		if b != '\n' && b != '\r' && b != 0xE2 {
			continue
		}
		if bytes.HasPrefix(text[i:], []byte("\r\n")) {
			return text[:i], i + 2
		}
		if r, size := utf8.DecodeRune(text[i:]); bytes.ContainsRune([]byte(LineBreaks), r) {
			return text[:i], i + size
		}
	}
	return text, len(text)
}

func isMarker(line []byte) bool {
	if !bytes.HasPrefix(line, []byte("---")) && !bytes.HasPrefix(line, []byte("...")) {
		return false
	}
	return len(line) == 3 || line[3] == ' ' || line[3] == '\t' || bytes.HasPrefix(line, []byte("---#"))
}

func hasContent(line []byte) bool {
	trimmed := bytes.TrimLeft(line, " \t")
	return len(trimmed) > 0 && trimmed[0] != '#' && !bytes.HasPrefix(line, []byte("%YAML "))
}

// splitJSON gives one source for each object of a section that is all JSON, else the section as YAML.
// JSON needs its own reader: YAML knows neither its surrogate pairs nor objects that follow each other.
func splitJSON(line int, section []byte) []source {
	asYAML := []source{{line: line, text: section}}
	if !bytes.HasPrefix(bytes.TrimLeft(section, " \t"), []byte("{")) {
		return asYAML
	}
	var sources []source
	decoder, counted := json.NewDecoder(bytes.NewReader(section)), 0
	for {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return sources
		} else if err != nil {
			return asYAML
		}
		start := int(decoder.InputOffset()) - len(raw)
		line += bytes.Count(section[counted:start], []byte("\n"))
		counted = start
		sources = append(sources, source{line: line, text: raw, isJSON: true})
	}
}
