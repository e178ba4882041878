package object

import (
	"runtime"
	"sync"
	"unique"
	"weak"
)

// labelSet is shared by all snapshots with equal labels, as the objects of one instance often have.
type labelSet struct{ labels map[string]string }

// labelSets maps the JSON of each set that is in use to a weak.Pointer to it.
var labelSets sync.Map

func shareLabels(labels map[string]string) *labelSet {
	key := string(Encode(labels))
	known, _ := labelSets.Load(key)
	if pointer, ok := known.(weak.Pointer[labelSet]); ok {
		if set := pointer.Value(); set != nil {
			return set
		}
	}
	set := &labelSet{shareKeys(labels)}
	pointer := weak.Make(set)
	labelSets.Store(key, pointer)
	runtime.AddCleanup(set, func(key string) { labelSets.CompareAndDelete(key, pointer) }, key)
	return set
}

// shareKeys replaces each key with a copy that other maps have too.
func shareKeys(entries map[string]string) map[string]string {
	for key, value := range entries {
		entries[share(key)] = value
	}
	return entries
}

// share returns the copy of a text that others got since the last garbage collection.
func share(text string) string { return unique.Make(text).Value() }
