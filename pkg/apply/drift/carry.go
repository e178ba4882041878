package drift

import "maps"

// Carry returns what to apply so that every ignored field keeps its live value. An ignored field that
// we own is sent with that value, since leaving it out would delete it. One that is somebody else's is
// left out, unless it lies in a list or map that the server replaces whole. The result shares
// values with the arguments, which are not changed.
func Carry(desired, live, applied map[string]any, ig Ignore) map[string]any {
	return carryMap(desired, live, applied, ig, true)
}

func carryMap(want, have map[string]any, own owned, ig Ignore, merged bool) map[string]any {
	out := map[string]any{}
	maps.Copy(out, want)
	for key := range want {
		if ig.key(key).all() {
			delete(out, key)
		}
	}
	for key := range union(want, have) {
		below, node := ig.key(key), own.field(key)
		live, exists := have[key]
		switch {
		case below.Empty():
		case !below.all():
			if value := carryInside(want[key], live, node, below, merged && (node.hasMembers() || alwaysMerged(key))); value != nil {
				out[key] = value
			}
		case !exists:
		case !merged:
			out[key] = live
		case node.hasMembers() || (node != nil && !alwaysMerged(key)):
			out[key] = node.extract(live)
		}
	}
	return out
}

// carryInside handles a value of which only parts are ignored. It returns nil to leave want as it is.
func carryInside(want, have any, own owned, ig Ignore, merged bool) any {
	switch want := want.(type) {
	case map[string]any:
		had, _ := have.(map[string]any)
		return carryMap(want, had, own, ig, merged)
	case []any:
		had, _ := have.([]any)
		return carryList(want, had, own.items(), ig)
	case nil:
		// The template dropped the parent of an ignored field that is still ours.
		if had, ok := have.(map[string]any); ok && own != nil {
			if kept := carryMap(nil, had, own, ig, merged); len(kept) > 0 {
				return kept
			}
		}
	}
	return nil
}

func carryList(want, have []any, items ownedItems, ig Ignore) []any {
	out := make([]any, 0, len(want))
	for i, j := range pair(want, have, items, ig) {
		below := ig.index(i)
		if j == unpaired || below.Empty() {
			// An item without a twin is being created, so it gets its rendered values.
			out = append(out, want[i])
			continue
		}
		node := items.find(have[j])
		var item any
		if below.all() {
			item = node.extract(have[j])
		} else {
			item = carryInside(want[i], have[j], node, below, node.hasMembers())
		}
		if item == nil {
			item = want[i]
		} else {
			item = withKeys(item, have[j], items.mergeKeys())
		}
		out = append(out, item)
	}
	return out
}

func union(a, b map[string]any) map[string]any {
	all := make(map[string]any, max(len(a), len(b)))
	maps.Copy(all, a)
	maps.Copy(all, b)
	return all
}
