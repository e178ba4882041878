package charts

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v2"
)

// scalar is decoded only if its text is needed, which few are.
type scalar struct {
	// source is the text itself or, if encoded is set, a YAML list with the scalar as its one item.
	source  string
	encoded bool
}

func decodedScalar(text string) scalar { return scalar{source: text} }

// text leaves escapes and folding to the parsers that Helm uses. It returns "" if they fail.
func (s scalar) text() string {
	if !s.encoded {
		return s.source
	}
	var list []string
	if (yaml.Unmarshal([]byte(s.source), &list) == nil || json.Unmarshal([]byte(s.source), &list) == nil) && len(list) == 1 {
		return list[0]
	}
	return ""
}

func textNode(text string) node { return node{kind: scalarKind, scalar: decodedScalar(text)} }

func encodedNode(list string) node {
	return node{kind: scalarKind, scalar: scalar{source: list, encoded: true}}
}

// plain reads a scalar without quotes. It goes on over the lines that are indented past parent.
func (in *input) plain(parent int, inFlow bool) node {
	in.record()
	folded := false
	for c := in.peek(0); c != endOfInput && !in.at(':') && (!inFlow || !isFlowIndicator(c)); c = in.peek(0) {
		if !isSpace(c) {
			folded = folded || in.firstOnLine && in.offset > in.recordingStart
			in.nextRun()
			continue
		}
		in.skipSpace()
		if in.peek(0) == '#' || in.indent() <= parent {
			break
		}
	}
	source, fits := in.recorded()
	switch {
	case !fits:
		return node{}
	case folded && inFlow:
		return encodedNode("[" + source + "]")
	case folded:
		return encodedNode("- " + source)
	case source == "~" || source == "null" || source == "Null" || source == "NULL":
		return textNode("")
	}
	return textNode(source)
}

func isFlowIndicator(c int) bool { return c == ',' || c == '[' || c == ']' || c == '{' || c == '}' }

// quoted reads a scalar in single or double quotes. In Helm's parser, its lines need no indentation.
func (in *input) quoted() (value node, closed bool) {
	quote, encoded := in.peek(0), false
	in.record()
	for {
		in.nextRun()
		c := in.peek(0)
		if c == quote && (quote == '"' || in.peek(1) != quote) {
			break
		}
		switch {
		case c == endOfInput:
			return node{}, false
		case c == quote, quote == '"' && c == '\\': // The next character is escaped.
			encoded = true
			in.next()
		case c == '\n':
			encoded = true
		}
	}
	in.next()
	source, fits := in.recorded()
	switch {
	case !fits:
		return node{}, true
	case encoded:
		return encodedNode("[" + source + "]"), true
	}
	return textNode(source[1 : len(source)-1]), true
}

// blockScalar reads a scalar that starts with "|" or ">".
func (in *input) blockScalar(parent int) node {
	in.record()
	in.skipDeeper(parent)
	if _, fits := in.recorded(); !fits {
		return node{}
	}
	// Its header may give its indentation relative to the parent's, and its final line breaks may be part of it.
	return encodedNode(strings.Repeat(" ", min(max(parent, 0), maxRecorded)) + "- " + string(in.recording))
}

// anchorName reads the name after the "&" of an anchor or the "*" of an alias.
func (in *input) anchorName() string {
	in.next()
	in.record()
	for c := in.peek(0); c == '-' || c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'; c = in.peek(0) {
		in.next()
	}
	return string(in.recording)
}

func (in *input) tag() string {
	in.record()
	for !in.separatedAt(0) {
		in.next()
	}
	return string(in.recording)
}
