package generated

import "slices"

// Keep filters a record. It retains a generated value only if keep accepts every part of it, such as both the
// certificate and the key. It returns nil if nothing is left.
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
