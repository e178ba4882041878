package generated

import "slices"

// Keep returns a record with only those generators' results of which keep accepts every part, or nil
// if there are none.
func Keep(stored []byte, keep func(value string) bool) []byte {
	r, err := decode(stored)
	if err != nil || !r.isReadable() {
		return nil
	}
	entries := slices.DeleteFunc(r.Entries, func(e *entry) bool {
		parts := stringsOf([]*entry{e})
		if len(parts) == 0 {
			parts = []string{string(e.Value)}
		}
		return slices.ContainsFunc(parts, func(part string) bool { return !keep(part) })
	})
	kept, err := record{Rotation: r.Rotation, Entries: entries}.encode()
	if err != nil || len(entries) == 0 {
		return nil
	}
	return kept
}
