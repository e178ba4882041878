package generated

import "slices"

// Keep filters a record. It retains a generated value only if keep accepts every part of it, such as both the
// certificate and the key. Of a chart's release it retains only the revision that the chart saw, since the digest
// of the inputs would confirm a guess of them. It returns nil if nothing is left.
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
	filtered := record{Rotation: r.Rotation, Entries: entries}
	if r.Release.Rendered() > 1 {
		filtered.Release.Revision = r.Release.Revision
	}
	kept, err := filtered.encode()
	if err != nil || (len(entries) == 0 && filtered.Release.Revision == 0) {
		return nil
	}
	return kept
}
