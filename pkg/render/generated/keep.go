package generated

import (
	"encoding/json"
	"slices"
)

// Keep returns a record with only those generators' results of which keep accepts every part, or nil
// if there are none.
func Keep(stored []byte, keep func(value string) bool) []byte {
	var r record
	if json.Unmarshal(stored, &r) != nil || r.Version != version {
		return nil
	}
	entries := slices.DeleteFunc(r.Entries, func(e *entry) bool {
		parts := stringsOf([]*entry{e})
		if e != nil && len(parts) == 0 {
			parts = []string{string(e.Value)}
		}
		return e == nil || slices.ContainsFunc(parts, func(part string) bool { return !keep(part) })
	})
	kept, err := json.Marshal(record{Version: version, Rotation: r.Rotation, Entries: entries})
	if err != nil || len(entries) == 0 {
		return nil
	}
	return kept
}
