package manifest

import "iter"

// Value is one document of a stream, of any type.
type Value struct {
	// Line is the line at which Text starts, or the line of the error if there is one.
	Line int
	Text []byte
	Data any
}

// Values reads a stream in which not every document need be an object.
func Values(text []byte) iter.Seq2[Value, error] {
	return func(yield func(Value, error) bool) {
		for src := range split(text) {
			data, line, err := src.decode()
			if !yield(Value{Line: line, Text: src.text, Data: data}, err) {
				return
			}
		}
	}
}

// Objects checks a value as Parse would, and returns it or the items of its List.
func (v Value) Objects() ([]Document, error) {
	r := Reader{seen: map[identity]Document{}}
	err := r.add(Document{Number: 1, Line: v.Line}, v.Data)
	return r.Documents, err
}
