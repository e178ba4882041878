package drift

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
)

// owned is one node of the server's record (FieldsV1) of the fields that we applied. It stands in
// for the schema: a node with members is merged member by member, and names a list's merge keys,
// while one without is replaced whole. It is nil where we own nothing.
type owned map[string]any

func (o owned) hasMembers() bool {
	_, self := o["."]
	return len(o) > 1 || (len(o) == 1 && !self)
}

// replacedWhole reports whether the node is that of a value which is owned as one field.
func (o owned) replacedWhole() bool { return o != nil && !o.hasMembers() }

// ownsItself reports whether the node holds its own map or list item, and not only fields inside it.
func (o owned) ownsItself() bool { return o.replacedWhole() || o["."] != nil }

func (o owned) field(key string) owned {
	node, _ := o["f:"+key].(map[string]any)
	return node
}

// ownedItem is a list item that we own: by its merge keys or, in a set, by its value.
type ownedItem struct {
	keys  map[string]any
	value any
	node  owned
}

type ownedItems []ownedItem

func (o owned) items() ownedItems {
	var items ownedItems
	for member, child := range o {
		item := ownedItem{}
		item.node, _ = child.(map[string]any)
		if text, ok := strings.CutPrefix(member, "k:"); ok && json.Unmarshal([]byte(text), &item.keys) == nil {
			items = append(items, item)
		} else if text, ok := strings.CutPrefix(member, "v:"); ok && json.Unmarshal([]byte(text), &item.value) == nil {
			items = append(items, item)
		}
	}
	return items
}

// find returns our node for a live item, or nil.
func (items ownedItems) find(live any) owned {
	fields, _ := live.(map[string]any)
	for _, item := range items {
		matches := item.keys != nil || reflect.DeepEqual(item.value, live)
		for key, value := range item.keys {
			matches = matches && reflect.DeepEqual(fields[key], value)
		}
		if matches {
			return item.node
		}
	}
	return nil
}

func (items ownedItems) mergeKeys() []string {
	var keys []string
	for _, item := range items {
		for key := range item.keys {
			if !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// extract returns the part of a live value that we own.
func (o owned) extract(live any) any {
	if !o.hasMembers() {
		return live
	}
	switch live := live.(type) {
	case map[string]any:
		out := map[string]any{}
		for key, value := range live {
			if node := o.field(key); node != nil {
				out[key] = node.extract(value)
			}
		}
		return out
	case []any:
		out, items := []any{}, o.items()
		for _, value := range live {
			if node := items.find(value); node != nil {
				out = append(out, withKeys(node.extract(value), value, items.mergeKeys()))
			}
		}
		return out
	}
	return live
}

// withKeys gives a list item the merge keys of its live twin, without which it could not be applied.
func withKeys(item, live any, keys []string) any {
	fields, ok := item.(map[string]any)
	liveFields, _ := live.(map[string]any)
	for _, key := range keys {
		if value, has := liveFields[key]; ok && has {
			fields[key] = value
		}
	}
	return item
}
