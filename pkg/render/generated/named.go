package generated

import (
	"encoding/json"
	"slices"
)

const (
	// remember is the Function of a named value's entry, whose one site is the digest of the name.
	remember = "remember"
	// anyName is the site of a remember whose name is worked out as the template runs.
	anyName = "*"
)

// TypeTime is the type of a named value that is a time. Like a number, it is no secret.
const TypeTime = "time"

func namedCall(name string) Call {
	return Call{Function: remember, Sites: []string{Digest(remember, name)}}
}

// DeclareName notes that the template remembers a name, whether or not the render gets there.
func (s *Store) DeclareName(name string) { s.Declare(namedCall(name).Sites[0]) }

// DeclareAnyName notes that the template may remember any name.
func (s *Store) DeclareAnyName() { s.Declare(anyName) }

// Recall returns the JSON and the type of the value that has a name, or nil.
func (s *Store) Recall(name string) (value json.RawMessage, valueType string) {
	found := s.exact[(&entry{Call: namedCall(name)}).exactKey()]
	if len(found) == 0 {
		return nil, ""
	}
	found[0].used = true
	return found[0].Value, found[0].Type
}

// BeginName says that the calls of Value from here to EndName make one named value.
func (s *Store) BeginName() { s.naming = append(s.naming, nil) }

// EndName records a named value. The calls that made it lose their own entries, which no edit can then give to another.
func (s *Store) EndName(name string, value json.RawMessage, valueType string) {
	last := len(s.naming) - 1
	named := &entry{Call: namedCall(name), Value: value, Type: valueType, Sources: s.naming[last], used: true, justNamed: true}
	s.naming = s.naming[:last]
	s.Entries = append(slices.DeleteFunc(s.Entries, func(e *entry) bool { return slices.Contains(named.Sources, e) }), named)
	s.exact[named.exactKey()] = []*entry{named}
}
