package object

import (
	"slices"
	"strings"
	"unique"
)

// Pairs holds an object's labels or annotations, and cannot be changed. As maps, each with its own copy of the keys,
// they would be half of a snapshot's memory.
type Pairs struct {
	// items is in order of key, so that equal maps give equal Pairs. It is nil if the map was.
	items []pair
}

type pair struct {
	key   unique.Handle[string]
	value string
}

// PairsOf returns the content of a map.
func PairsOf(m map[string]string) Pairs {
	if m == nil {
		return Pairs{}
	}
	items := make([]pair, 0, len(m))
	for key, value := range m {
		items = append(items, pair{unique.Make(key), intern(value)})
	}
	slices.SortFunc(items, func(a, b pair) int { return strings.Compare(a.key.Value(), b.key.Value()) })
	return Pairs{items}
}

// Lookup returns a key's value, and whether the key is there.
func (p Pairs) Lookup(key string) (string, bool) {
	for _, item := range p.items {
		if item.key.Value() == key {
			return item.value, true
		}
	}
	return "", false
}

// Get returns a key's value, or "".
func (p Pairs) Get(key string) string {
	value, _ := p.Lookup(key)
	return value
}

// Has reports whether a key is there.
func (p Pairs) Has(key string) bool {
	_, found := p.Lookup(key)
	return found
}

// Map returns a fresh copy of the map.
func (p Pairs) Map() map[string]string {
	if p.items == nil {
		return nil
	}
	m := make(map[string]string, len(p.items))
	for _, item := range p.items {
		m[item.key.Value()] = item.value
	}
	return m
}
