package drift

import "slices"

// Merge returns the object that a forced apply of desired would make of live, before the server's defaults. ours and
// others are the records, in FieldsV1 form, of what we and all other managers own. The server cannot be asked, since
// it dry-runs an apply only under the records that it has stored. The result shares values with the arguments.
func Merge(desired, live, ours, others map[string]any) map[string]any {
	return mergeMap(desired, live, ours, others)
}

func mergeMap(want, have map[string]any, ours, others owned) map[string]any {
	out := map[string]any{}
	for key := range union(want, have) {
		mine, theirs := ours.field(key), others.field(key)
		if want[key] != nil || mine == nil || theirs != nil {
			out[key] = mergeValue(want[key], have[key], mine, theirs)
		}
	}
	return out
}

func mergeValue(want, have any, ours, others owned) any {
	wantMap, isMap := want.(map[string]any)
	wantList, isList := want.([]any)
	switch have := have.(type) {
	case map[string]any:
		if (isMap || want == nil) && (ours.hasMembers() || others.hasMembers() || (ours == nil && others == nil)) {
			return mergeMap(wantMap, have, ours, others)
		}
	case []any:
		if (isList || want == nil) && (ours.hasMembers() || others.hasMembers()) {
			return mergeList(wantList, have, ours.items(), others.items())
		}
	}
	if want == nil {
		return have
	}
	return want
}

// mergeList puts the rendered items in their order, and keeps each other item ahead of the one that it was ahead of.
func mergeList(want, have []any, ours, others ownedItems) []any {
	items := slices.Concat(ours, others)
	twins := pair(withDefaultKeys(want, items.mergeKeys()), have, items, Ignore{})
	out, next := []any{}, 0
	keepUpTo := func(end int) {
		for ; next < end; next++ {
			mine, theirs := ours.find(have[next]), others.find(have[next])
			if !slices.Contains(twins, next) && (mine == nil || theirs.ownsItself()) {
				out = append(out, withKeys(mergeValue(nil, have[next], mine, theirs), have[next], items.mergeKeys()))
			}
		}
	}
	for i, j := range twins {
		if j == unpaired {
			out = append(out, want[i])
			continue
		}
		keepUpTo(j)
		out = append(out, mergeValue(want[i], have[j], ours.find(have[j]), others.find(have[j])))
	}
	keepUpTo(len(have))
	return out
}
