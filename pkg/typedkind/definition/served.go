package definition

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// ErrTypeChanged says that a Template gives another type to a field that the CRD serves.
var ErrTypeChanged = errors.New("a published field cannot change its type")

// checkTypes compares the spec that the current revision asks for with the one that is served.
func checkTypes(current revision, served schema) error {
	var changes []string
	var first string
	for _, name := range slices.Sorted(maps.Keys(current.parameterOf)) {
		parameter := current.parameterOf[name]
		for _, change := range typeChanges(fieldOf(current.spec, name), fieldOf(served, name), "spec."+name) {
			changes, first = append(changes, fmt.Sprintf("parameter %q: %s", parameter, change)), cmp.Or(first, parameter)
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return messages.At("spec.parameters["+first+"]", fmt.Errorf("%s; %w, so put the type back, or give the new type to a field with a new name",
		messages.List(changes, "; "), ErrTypeChanged))
}

// typeChanges passes over a field that has no type on one side. Giving it one is a tighter bound.
func typeChanges(wanted, served *schema, path string) (changes []string) {
	if wanted == nil || served == nil {
		return nil
	}
	if now, before := typeOf(*wanted), typeOf(*served); now != "" && before != "" && now != before {
		return []string{fmt.Sprintf("%s is served as %s, and would become %s", path, cmp.Or(served.Type, before), cmp.Or(wanted.Type, now))}
	}
	for _, name := range fieldNames(*wanted, *served) {
		changes = append(changes, typeChanges(fieldOf(*wanted, name), fieldOf(*served, name), path+"."+name)...)
	}
	return slices.Concat(changes, typeChanges(itemsOf(*wanted), itemsOf(*served), path+"[*]"), typeChanges(valuesOf(*wanted), valuesOf(*served), path+".*"))
}

// fieldNames returns the fields that either schema lists, in order.
func fieldNames(a, b schema) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a.Properties)), maps.Keys(b.Properties))
	slices.Sort(names)
	return slices.Compact(names)
}

// storedValues returns the values that stored objects have at one place. Calling it may cost a request.
type storedValues func() []any

// fields returns the values of those fields whose names match.
func (stored storedValues) fields(match func(name string) bool) storedValues {
	return func() (found []any) {
		for _, value := range stored() {
			fields, _ := value.(map[string]any)
			for name, field := range fields {
				if match(name) {
					found = append(found, field)
				}
			}
		}
		return found
	}
}

func (stored storedValues) items() (found []any) {
	for _, value := range stored() {
		items, _ := value.([]any)
		found = append(found, items...)
	}
	return found
}

// carryOver widens wanted, so that the server prunes nothing from the stored objects. It loosens no bound: the server
// lets an update keep a value that breaks one. It reports whether it has taken away a type.
func carryOver(wanted *schema, served schema, stored storedValues) (untyped bool) {
	if name := typeOf(*wanted); name != "" && typeOf(served) == "" && keepsUnknownFields(served) &&
		slices.ContainsFunc(stored(), func(value any) bool { return value != nil && !hasType(value, name) }) {
		*wanted = schema{Description: wanted.Description, XPreserveUnknownFields: new(true), Nullable: served.Nullable}
		return true
	}
	if items := itemsOf(*wanted); items != nil {
		untyped = carryOver(items, *cmp.Or(itemsOf(served), new(anyValue())), stored.items)
	}
	if typeOf(*wanted) == "object" || typeOf(*wanted) == "" {
		untyped = carryOverFields(wanted, served, stored) || untyped
	}
	if untyped {
		// These rules are valid only with the types of the parts.
		wanted.XListType, wanted.XListMapKeys = nil, nil
		if mentionsParts(*wanted) {
			setAlternatives(wanted, schema{})
		}
	}
	return untyped
}

func carryOverFields(wanted *schema, served schema, stored storedValues) (untyped bool) {
	listed := fieldNames(*wanted, served)
	for _, name := range listed {
		before, values := fieldOf(served, name), stored.fields(func(other string) bool { return other == name })
		switch field, isListed := wanted.Properties[name]; {
		case before == nil:
		case isListed:
			untyped = carryOver(&field, *before, values) || untyped
			wanted.Properties[name] = field
		case valuesOf(*wanted) != nil:
			untyped = carryOver(valuesOf(*wanted), *before, values) || untyped
		case !keepsUnknownFields(*wanted) && len(values()) > 0:
			before.Description = "The Template no longer takes this field. It is served until no object has it."
			wanted.Properties[name] = *before
		}
	}
	others := stored.fields(func(name string) bool { return !slices.Contains(listed, name) })
	switch before := otherFieldsOf(served); {
	case before == nil:
	case valuesOf(*wanted) != nil:
		untyped = carryOver(valuesOf(*wanted), *before, others) || untyped
	case !keepsUnknownFields(*wanted) && len(others()) > 0:
		// Listing them would let whoever writes an object add to the CRD.
		wanted.XPreserveUnknownFields = new(true)
	}
	return untyped
}

// mentionsParts reports whether one of a schema's alternatives has rules for a field or for items.
func mentionsParts(s schema) bool {
	return slices.ContainsFunc(listAlternatives(s), func(a schema) bool { return len(a.Properties) > 0 || a.Items != nil || mentionsParts(a) })
}
