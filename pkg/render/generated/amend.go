package generated

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
)

// forms holds the generators whose values may be taken back from a live object, with the form that each gives. None of
// them can hold a character that means something to YAML, a shell or a URL.
var forms = map[string]*regexp.Regexp{
	"randAlphaNum": regexp.MustCompile(`^[A-Za-z0-9]+$`),
	"randAlpha":    regexp.MustCompile(`^[A-Za-z]+$`),
	"randNumeric":  regexp.MustCompile(`^[0-9]+$`),
	"uuidv4":       regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`),
}

// Accepts reports whether the value is all of rendered, and its generator could as well have given live.
func (v Value) Accepts(rendered, live string) bool {
	form := forms[v.Function]
	return form != nil && v.Texts[0] == rendered && len(live) == len(rendered) && form.MatchString(live)
}

// Used returns the values that the render was given.
func (s *Store) Used() []Value {
	return valuesOf(slices.DeleteFunc(slices.Clone(s.Entries), func(e *entry) bool { return !e.used }))
}

// HasNewValues reports whether any of those is New or Unsettled.
func (s *Store) HasNewValues() bool {
	isNew := func(e *entry) bool { return e.isNew || e.unsettled }
	return slices.ContainsFunc(s.Entries, func(e *entry) bool { return e.used && (isNew(e) || slices.ContainsFunc(e.Sources, isNew)) })
}

// ShowsSettled reports whether a text shows a value of the last clean reconcile. It knows them only while an edit has
// not landed.
func (s *Store) ShowsSettled(text string) bool {
	return slices.ContainsFunc(s.settled, func(v Value) bool { return v.In(text) })
}

// With returns a store for another render, in which the values with these IDs are these texts, and New.
func (s *Store) With(texts map[string]string) *Store {
	return s.amended(slices.Collect(maps.Keys(texts)), func(e *entry) {
		e.Value, _ = json.Marshal(texts[string(e.Value)]) // A string always encodes.
		e.isNew = true
	})
}

// Redrawn returns a store for another render, in which the values with these IDs are others, and a chart draws its
// own again. What then comes out differently depends on one of those.
func (s *Store) Redrawn(ids []string) *Store {
	other := s.amended(ids, func(e *entry) { e.redraw = true })
	other.Render, other.earlier = nil, nil
	return other
}

// amended returns a copy of the store as the render has left it, after change has seen the entries with these IDs. A
// named value that may depend on one of them gives way to its sources, so that it is worked out again.
func (s *Store) amended(ids []string, change func(*entry)) *Store {
	isChanged := func(e *entry) bool { return slices.Contains(ids, string(e.Value)) }
	other := new(*s)
	other.Entries = nil
	for _, e := range copyEntries(s.Entries) {
		if e.Function == remember && (e.justNamed || isChanged(e) || slices.ContainsFunc(e.Sources, isChanged)) {
			other.Entries = append(other.Entries, e.Sources...)
		} else {
			other.Entries = append(other.Entries, e)
		}
	}
	for _, e := range other.Entries {
		if isChanged(e) {
			change(e)
		}
	}
	other.moves.minimum = maps.Clone(s.moves.minimum)
	other.start()
	return other
}
