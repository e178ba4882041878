package drift

import (
	"reflect"
	"slices"
)

const unpaired = -1

// pair returns, for each item of want, the position of its twin in have, or unpaired. Items pair by
// merge key, else by name, else by position. A field that is ignored cannot identify an item.
func pair(want, have []any, items ownedItems, ig Ignore) []int {
	usable := func(keys []string) bool {
		return len(keys) > 0 && !slices.ContainsFunc(keys, func(key string) bool {
			return ig.index(anyIndex).key(key).all()
		})
	}
	keys, name := items.mergeKeys(), []string{"name"}
	switch {
	case usable(keys):
		return pairByKeys(want, have, keys)
	case len(keys) == 0 && len(items) > 0:
		return pairBy(want, have, reflect.DeepEqual)
	case usable(name) && allNamed(want) && allNamed(have):
		return pairByKeys(want, have, name)
	}
	twins := make([]int, len(want))
	for i := range twins {
		if twins[i] = i; i >= len(have) {
			twins[i] = unpaired
		}
	}
	return twins
}

// pairByKeys lets a rendered item omit a key that the server defaults, as a port omits its protocol.
// Such an item chooses after those that give every key.
func pairByKeys(want, have []any, keys []string) []int {
	matches := func(mayOmit bool) func(a, b any) bool {
		return func(a, b any) bool {
			wanted, _ := a.(map[string]any)
			had, _ := b.(map[string]any)
			return !slices.ContainsFunc(keys, func(key string) bool {
				omitted := mayOmit && wanted[key] == nil
				return !omitted && !reflect.DeepEqual(wanted[key], had[key])
			})
		}
	}
	return pairBy(want, have, matches(false), matches(true))
}

func pairBy(want, have []any, rounds ...func(a, b any) bool) []int {
	twins := slices.Repeat([]int{unpaired}, len(want))
	taken := make([]bool, len(have))
	for _, matches := range rounds {
		for i := range want {
			for j := 0; j < len(have) && twins[i] == unpaired; j++ {
				if !taken[j] && matches(want[i], have[j]) {
					twins[i], taken[j] = j, true
				}
			}
		}
	}
	return twins
}

func allNamed(items []any) bool {
	return !slices.ContainsFunc(items, func(item any) bool {
		fields, _ := item.(map[string]any)
		_, named := fields["name"].(string)
		return !named
	})
}
