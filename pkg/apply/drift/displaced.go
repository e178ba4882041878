package drift

import (
	"maps"
	"reflect"
	"slices"
)

// mergedList is a list that the server merges by key, and that has items which are not rendered.
type mergedList struct {
	want []any
	keys []string
	// twins holds the live position of each item of want, or unpaired.
	twins []int
	added []addedItem
}

type addedItem struct {
	Extra
	// after is the position in want of the nearest rendered item before it, or unpaired.
	after int
}

// AddedItems returns the ID of each live list item that is not rendered.
func (c *Comparison) AddedItems() []string {
	var ids []string
	for _, list := range c.lists {
		for _, item := range list.added {
			ids = append(ids, item.ID())
		}
	}
	return ids
}

// Displacing returns the live list items that are rendered ones with an edited merge key. The server takes such an
// item for another, so an apply would leave both.
//
// Each missing item accounts for at most one of the suspects: one that has its name or, if wasThere says that the
// missing items were once live, one that resembles it and stands in its place.
func (c *Comparison) Displacing(suspect func(Field) bool, wasThere bool) []Field {
	var found []Field
	for _, list := range c.lists {
		suspects := slices.DeleteFunc(slices.Clone(list.added), func(item addedItem) bool { return !suspect(item.Field) })
		twins := slices.Clone(list.twins)
		for _, matches := range []func(int, addedItem) bool{
			func(i int, item addedItem) bool { return list.isNamesake(i, item) && list.inPlaceOf(i, item) },
			list.isNamesake,
			func(i int, item addedItem) bool {
				return wasThere && list.resembles(i, item) && list.inPlaceOf(i, item)
			},
		} {
			for i := range twins {
				j := slices.IndexFunc(suspects, func(item addedItem) bool { return twins[i] == unpaired && matches(i, item) })
				if j >= 0 {
					found, twins[i] = append(found, suspects[j].Field), j
					suspects = slices.Delete(suspects, j, j+1)
				}
			}
		}
	}
	return found
}

func (l mergedList) isNamesake(i int, item addedItem) bool {
	want, _ := l.want[i].(map[string]any)
	have, _ := item.Value.(map[string]any)
	return !slices.Contains(l.keys, "name") && want["name"] != nil && reflect.DeepEqual(want["name"], have["name"])
}

// resembles reports whether an item has one of the rendered one's fields besides its merge keys, or there are none.
func (l mergedList) resembles(i int, item addedItem) bool {
	want, _ := cloneItem(l.want[i]).(map[string]any)
	have, _ := item.Value.(map[string]any)
	maps.DeleteFunc(want, func(key string, value any) bool { return value == nil || slices.Contains(l.keys, key) })
	for key, value := range want {
		if have[key] != nil && isMet(value, have[key]) {
			return true
		}
	}
	return len(want) == 0
}

// inPlaceOf reports whether an item follows the same live, rendered item as the missing one would.
func (l mergedList) inPlaceOf(i int, item addedItem) bool {
	before := i - 1
	for before >= 0 && l.twins[before] == unpaired {
		before--
	}
	return item.after == before
}
