package generated

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Keep filters the record of one Layer. It retains a generated value only if keep accepts every part of it, such as both the
// certificate and the key. Of a chart's release it retains only the revision that the chart saw, since the digest
// of the inputs would confirm a guess of them. It returns nil if nothing is left.
func Keep(stored []byte, keep func(value string) bool) []byte {
	r, err := decode(stored)
	if err != nil || !r.isReadable() {
		return nil
	}
	entries := slices.DeleteFunc(r.Entries, func(e *entry) bool {
		// What a named value was made from may hold more than the value shows.
		e.Sources = nil
		var value any
		decoder := json.NewDecoder(bytes.NewReader(e.Value))
		decoder.UseNumber()
		return decoder.Decode(&value) != nil || !keepsAll(value, keep)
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

func keepsAll(value any, keep func(string) bool) bool {
	switch value := value.(type) {
	case map[string]any:
		return keepsAll(slices.Collect(maps.Values(value)), keep)
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return !keepsAll(item, keep) })
	}
	return keep(fmt.Sprint(value))
}
