package drift

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
)

// Field is the place of a map entry or a list item in an object.
type Field struct {
	// members is the path as FieldsV1 spells it, with list items named by their merge keys.
	members []string
	path    path
}

func (f Field) key(key string) Field {
	return Field{append(slices.Clip(f.members), "f:"+key), append(slices.Clip(f.path), step{key: key})}
}

func (f Field) item(index int, item any, keys []string) Field {
	identity, _ := json.Marshal(withKeys(map[string]any{}, item, keys)) // It was decoded from JSON.
	return Field{append(slices.Clip(f.members), "k:"+string(identity)), append(slices.Clip(f.path), step{list: true, index: index})}
}

// FieldAt returns the field at a path of map keys.
func FieldAt(keys ...string) Field {
	var f Field
	for _, key := range keys {
		f = f.key(key)
	}
	return f
}

// String names the field for a message. It shows no value.
func (f Field) String() string { return f.path.String() }

// ID identifies the field across versions of its object, in which list items may have moved.
func (f Field) ID() string { return strings.Join(f.members, "\n") }

// In reports whether a record in FieldsV1 form holds the field, or anything inside it.
func (f Field) In(fields map[string]any) bool {
	for _, member := range f.members {
		fields, _ = fields[member].(map[string]any)
	}
	return fields != nil
}

// Record returns a record in FieldsV1 form that holds only this field.
func (f Field) Record() map[string]any {
	record := map[string]any{}
	for _, member := range slices.Backward(f.members) {
		record = map[string]any{member: record}
	}
	return record
}

var subscript = regexp.MustCompile(`\[[^\]]*\]`)

// MaxDistance is the Distance of a field that has nothing to do with a refusal.
const MaxDistance = 2

// Distance returns 0 if the field is, holds, or stands beside the one that the API server named in a refusal, 1 if it
// is inside one of those, and otherwise MaxDistance. List positions do not count, since the server's are those of an
// object that we never see.
func (f Field) Distance(refused string) int {
	scope := strings.Split(subscript.ReplaceAllString(refused, ""), ".")
	if !strings.HasSuffix(refused, "]") {
		scope = scope[:len(scope)-1]
	}
	var keys []string
	for _, s := range f.path {
		if !s.list {
			keys = append(keys, s.key)
		}
	}
	switch common := min(len(keys), len(scope)); {
	case !slices.Equal(keys[:common], scope[:common]):
		return MaxDistance
	case len(keys) > len(scope)+1:
		return 1
	}
	return 0
}

// Extra is a live field or list item that the render lacks, directly inside one that the render has.
type Extra struct {
	Field
	Value any
	// Addition says that it is an item of a merged list from which no rendered one is missing, or a whole such list.
	Addition bool
}

// Comparison is how a live object goes beyond a rendered one, outside metadata, status and the ignored paths.
type Comparison struct {
	Extras []Extra
	// Unsure says that a list differs whose merge keys the records do not give. Those of other managers may.
	Unsure bool

	lists []mergedList
}

// Compare finds the extras of a live object. records holds managers' fields, in FieldsV1 form, which tell how the
// server merges each map and list.
func Compare(desired, live, records map[string]any, ig Ignore) *Comparison {
	c := &Comparison{}
	for _, key := range slices.Sorted(maps.Keys(live)) {
		want := desired[key]
		// A map at the top, such as a Secret's data, is never taken as one field.
		if _, isMap := live[key].(map[string]any); isMap && want == nil {
			want = map[string]any{}
		}
		if key != "metadata" && key != "status" {
			c.compare(want, live[key], owned(records).field(key), ig.key(key), FieldAt(key))
		}
	}
	return c
}

func (c *Comparison) compare(want, have any, node owned, ig Ignore, at Field) {
	if ig.all() {
		return
	}
	switch want := want.(type) {
	case nil:
		if ig.Empty() {
			c.Extras = append(c.Extras, Extra{at, have, len(node.items()) > 0})
		}
	case map[string]any:
		if had, _ := have.(map[string]any); !node.replacedWhole() {
			for _, key := range slices.Sorted(maps.Keys(had)) {
				c.compare(want[key], had[key], node.field(key), ig.key(key), at.key(key))
			}
		}
	case []any:
		had, _ := have.([]any)
		c.compareList(want, had, node, ig, at)
	}
}

func (c *Comparison) compareList(want, have []any, node owned, ig Ignore, at Field) {
	items := node.items()
	keys := items.mergeKeys()
	if len(keys) == 0 {
		c.Unsure = c.Unsure || (node == nil && len(want) > 0 && slices.ContainsFunc(have, isMap))
		return
	}
	list := mergedList{want: want, keys: keys, twins: pair(withDefaultKeys(want, keys), have, items, ig)}
	previous := unpaired
	for j, value := range have {
		field := at.item(j, value, keys)
		if i := slices.Index(list.twins, j); i >= 0 {
			previous = i
			c.compare(withKeys(cloneItem(want[i]), value, keys), value, items.find(value), ig.index(i), field)
		} else if !ig.index(j).all() {
			extra := Extra{field, value, !slices.Contains(list.twins, unpaired)}
			c.Extras, list.added = append(c.Extras, extra), append(list.added, addedItem{extra, previous})
		}
	}
	if len(list.added) > 0 {
		c.lists = append(c.lists, list)
	}
}

func isMap(value any) bool {
	_, ok := value.(map[string]any)
	return ok
}

func cloneItem(item any) any {
	if fields, ok := item.(map[string]any); ok {
		return maps.Clone(fields)
	}
	return item
}

// withDefaultKeys gives a port the protocol that the server would, so that it is not paired with one of another.
func withDefaultKeys(items []any, keys []string) []any {
	if !slices.Contains(keys, "protocol") {
		return items
	}
	filled := slices.Clone(items)
	for i, item := range items {
		if fields, ok := item.(map[string]any); ok && fields["protocol"] == nil {
			filled[i] = union(fields, map[string]any{"protocol": "TCP"})
		}
	}
	return filled
}
