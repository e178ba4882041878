package generated

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
)

// Strings returns the distinct strings that a record's generators gave, and the secrets of its
// render, sorted. It covers the earlier records too.
func Strings(stored []byte) []string {
	var all []string
	for _, r := range decodeAll(stored) {
		all = slices.Concat(all, stringsOf(r.Entries), r.Render.secrets())
	}
	return distinct(all)
}

// HasCalls reports whether a record has the value of a Go template's call.
func HasCalls(stored []byte) bool {
	head, _, _ := bytes.Cut(stored, separator)
	return bytes.Contains(head, []byte(`"entries":`))
}

// Value is what one call gave, or one of a chart's own random values.
type Value struct {
	// ID is the same for equal values.
	ID string
	// Function is the generator, or empty for a chart's own value.
	Function string
	// Texts holds the forms in which a template prints it: its strings, or its number.
	Texts []string
	// New says that no rotation and no change of arguments asked for it, and that no record has it yet.
	New bool
	// Unsettled says that it was New in an edit which has not yet been applied and pruned cleanly.
	Unsettled bool
}

// Values returns what a record, and the earlier ones in it, hold of random values.
func Values(stored []byte) []Value {
	var values []Value
	for _, r := range decodeAll(stored) {
		values = append(values, valuesOf(r.Entries)...)
		for _, text := range r.Render.random() {
			values = append(values, Value{ID: text, Texts: []string{text}})
		}
	}
	return values
}

func valuesOf(entries []*entry) []Value {
	var values []Value
	for _, e := range withSources(entries) {
		texts := e.texts()
		if len(texts) == 0 {
			texts = []string{string(e.Value)}
		}
		values = append(values, Value{ID: string(e.Value), Function: e.Function, Texts: texts, New: e.isNew, Unsettled: e.unsettled})
	}
	return values
}

func stringsOf(entries []*entry) []string {
	var all []string
	for _, e := range withSources(entries) {
		all = append(all, e.texts()...)
	}
	return distinct(all)
}

// Guessable draws the line at about 40 bits: 7 random letters, or 12 digits.
func Guessable(text string) bool {
	return len(text) < 7 || (len(text) < 12 && strings.Trim(text, "-0123456789") == "")
}

// shows reports whether a text holds a generated one: as it is, in another case or as base64. One that is short enough
// to be there by chance must be the whole text.
func shows(text, value string) bool {
	value = strings.TrimSpace(value)
	if Guessable(value) {
		return text == value
	}
	return strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(value))) ||
		strings.Contains(strings.ToLower(text), strings.ToLower(value))
}

// In reports whether a text shows any part of the value.
func (v Value) In(text string) bool {
	return slices.ContainsFunc(v.Texts, func(part string) bool { return shows(text, part) })
}

func distinct(all []string) []string {
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(s string) bool { return s == "" })
}
