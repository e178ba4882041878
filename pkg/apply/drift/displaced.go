package drift

import (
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
// Each missing item accounts for at most one of the suspects: one that resembles it or, if wasThere says that the
// missing items were once live, one that stands in its place.
func (c *Comparison) Displacing(suspect func(Field) bool, wasThere bool) []Field {
	var found []Field
	for _, list := range c.lists {
		suspects := slices.DeleteFunc(slices.Clone(list.added), func(item addedItem) bool { return !suspect(item.Field) })
		twins := slices.Clone(list.twins)
		for _, matches := range []func(int, addedItem) bool{
			func(i int, item addedItem) bool { return list.resembles(i, item) && list.inPlaceOf(i, item) },
			list.resembles,
			func(i int, item addedItem) bool { return wasThere && list.inPlaceOf(i, item) },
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

// resembles reports whether an item has the rendered one's name or, where that is a merge key or absent, every other
// rendered field.
func (l mergedList) resembles(i int, item addedItem) bool {
	want, _ := cloneItem(l.want[i]).(map[string]any)
	have, _ := item.Value.(map[string]any)
	for _, key := range l.keys {
		delete(want, key)
	}
	if name := want["name"]; name != nil {
		return reflect.DeepEqual(name, have["name"])
	}
	return len(want) > 0 && isMet(want, have)
}

// inPlaceOf reports whether an item follows the same live, rendered item as the missing one would.
func (l mergedList) inPlaceOf(i int, item addedItem) bool {
	before := i - 1
	for before >= 0 && l.twins[before] == unpaired {
		before--
	}
	return item.after == before
}
