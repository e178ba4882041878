package openapi

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// HasNull reports whether a decoded JSON value is null or holds one.
func HasNull(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, item := range value {
			if HasNull(item) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, HasNull)
	}
	return value == nil
}

// DropNulls returns body without the nulls that the schema does not allow. It does not change body.
func (s *Schema) DropNulls(body map[string]any) map[string]any {
	return (&fitter{}).fitMap(body, s, "")
}

// DropSurplus returns body without unknown fields and repeated list entries, which a create tolerates and
// server-side apply refuses, and a note on each. It fails if two entries outside the status have the same key
// and cannot be merged. It does not change body, and its notes and errors show no value.
func (s *Schema) DropSurplus(body map[string]any) (fitted map[string]any, notes []string, err error) {
	f := &fitter{surplus: true}
	fitted = f.fitMap(body, s, "")
	return fitted, f.notes, f.err
}

// fitter copies a value without the nulls that are not allowed and, if told so, without its surplus.
type fitter struct {
	surplus bool
	notes   []string
	err     error
}

func (f *fitter) fit(value any, s *Schema, path string) any {
	switch value := value.(type) {
	case map[string]any:
		return f.fitMap(value, s.resolved(), path)
	case []any:
		return f.fitList(value, s.resolved(), path)
	}
	return value
}

func (f *fitter) fitMap(fields map[string]any, s *Schema, path string) map[string]any {
	if s == nil {
		return fields
	}
	fitted := make(map[string]any, len(fields))
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		field, known := s.field(key)
		switch {
		case fields[key] == nil && (!known || !field.allowsNull()):
		case !known && f.surplus:
			f.notes = append(f.notes, "dropped the unknown field "+path+"."+key)
		default:
			fitted[key] = f.fit(fields[key], field, path+"."+key)
		}
	}
	return fitted
}

func (f *fitter) fitList(entries []any, s *Schema, path string) []any {
	if s == nil {
		return entries
	}
	keys, unique := s.listKeys()
	fitted, positions := make([]any, 0, len(entries)), map[string]int{}
	for i, entry := range entries {
		if entry == nil && !s.Items.allowsNull() {
			continue
		}
		at := fmt.Sprintf("%s[%d]", path, i)
		entry = f.fit(entry, s.Items, at)
		if f.surplus && unique {
			id := s.Items.identity(entry, keys)
			if first, repeated := positions[id]; repeated {
				fitted[first] = f.either(fitted[first], entry, s.Items, keys, at)
				continue
			}
			positions[id] = len(fitted)
		}
		fitted = append(fitted, entry)
	}
	return fitted
}

// additiveLists names the lists of scalars whose values add up when two entries have the same key, as the host
// names of one IP address do. That is not so of every list: two sets of a container's args do not.
var additiveLists = []string{"hostnames"}

// either returns one entry that says all that two entries with the same key do.
func (f *fitter) either(first, second any, s *Schema, keys []string, at string) any {
	first, second, merged := withAdditiveListsJoined(first, second)
	if merged {
		f.notes = append(f.notes, "merged the repeated entry "+at+" into an earlier one")
	} else {
		f.notes = append(f.notes, "dropped the repeated entry "+at)
	}
	a, b := s.withDefaults(first), s.withDefaults(second)
	// An entry without a name, such as a port, is one that nothing can refer to.
	_, isNamed := a["name"]
	if _, otherIsNamed := b["name"]; isNamed != otherIsNamed {
		delete(a, "name")
		delete(b, "name")
	}
	// The server ignores a rendered status, or the object's controller replaces it, so nothing is lost there.
	if !reflect.DeepEqual(a, b) && !strings.HasPrefix(at, ".status.") {
		f.err = cmp.Or(f.err, fmt.Errorf("%s has the %s of an earlier entry, and differs from it; server-side apply takes only one, "+
			"so change the chart's values or the chart to render one", at, strings.Join(keys, " and ")))
	}
	if isNamed {
		return first
	}
	return second
}

// withAdditiveListsJoined returns copies of two entries, each with the additive lists of both, and whether
// those differed.
func withAdditiveListsJoined(first, second any) (joinedFirst, joinedSecond any, differed bool) {
	a, isMap := first.(map[string]any)
	b, otherIsMap := second.(map[string]any)
	if !isMap || !otherIsMap {
		return first, second, false
	}
	a, b = maps.Clone(a), maps.Clone(b)
	for _, field := range additiveLists {
		values, isList := a[field].([]any)
		more, otherIsList := b[field].([]any)
		if (!isList && a[field] != nil) || (!otherIsList && b[field] != nil) || reflect.DeepEqual(values, more) {
			continue
		}
		joined := slices.Clone(values)
		for _, value := range more {
			if !slices.ContainsFunc(joined, func(have any) bool { return reflect.DeepEqual(have, value) }) {
				joined = append(joined, value)
			}
		}
		a[field], b[field], differed = joined, joined, true
	}
	return a, b, differed
}

// identity returns what the server tells a list's entries apart by.
func (s *Schema) identity(entry any, keys []string) string {
	if len(keys) == 0 {
		return string(object.Encode(entry))
	}
	fields, values := s.withDefaults(entry), make([]any, len(keys))
	for i, key := range keys {
		values[i] = fields[key]
	}
	return string(object.Encode(values))
}

// withDefaults returns a copy of an entry's fields, with the default of each one that it lacks.
func (s *Schema) withDefaults(entry any) map[string]any {
	fields := map[string]any{}
	if s != nil {
		for key, property := range s.resolved().Properties {
			if property != nil && property.Default != nil {
				fields[key] = property.Default
			}
		}
	}
	given, _ := entry.(map[string]any)
	maps.Copy(fields, given)
	return fields
}
