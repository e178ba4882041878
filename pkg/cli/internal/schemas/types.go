package schemas

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/crds"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Decode fills a struct from decoded JSON, unless that has unknown fields or wrong types.
func Decode(value, into any) []crds.Fault {
	faults := check(value, reflect.TypeOf(into), "")
	if len(faults) == 0 {
		_ = utiljson.Unmarshal(object.Encode(value), into) // Each of its parts has been decoded by check.
	}
	return faults
}

// check compares a value with a Go type. A strict decoder would stop at the first wrong type, and would not say which
// entry of a list has it.
func check(value any, t reflect.Type, path string) (faults []crds.Fault) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	fields, isMap := value.(map[string]any)
	items, isList := value.([]any)
	switch {
	case value == nil || t.Kind() == reflect.Interface:
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		return checkWhole(value, t, path)
	case isList && t.Kind() == reflect.Slice && t != reflect.TypeFor[[]byte]():
		for i, item := range items {
			faults = append(faults, check(item, t.Elem(), fmt.Sprintf("%s[%d]", path, i))...)
		}
	case isMap && (t.Kind() == reflect.Struct || t.Kind() == reflect.Map):
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			if field := typeOfField(t, key); field != nil {
				faults = append(faults, check(fields[key], field, Child(path, key))...)
			} else {
				faults = append(faults, crds.Fault{Path: Child(path, key), Problem: crds.UnknownField})
			}
		}
	default:
		return checkWhole(value, t, path)
	}
	return faults
}

func checkWhole(value any, t reflect.Type, path string) []crds.Fault {
	err := json.Unmarshal(object.Encode(value), reflect.New(t).Interface())
	if err == nil {
		return nil
	}
	problem := fmt.Sprintf("%s is not valid: %v", Show(value), err)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		problem = fmt.Sprintf("%s is not %s", Show(value), describe(mistyped.Type))
		if mistyped.Type.Kind() == reflect.String && (mistyped.Value == "number" || mistyped.Value == "bool") {
			problem += "; quote it"
		}
	}
	return []crds.Fault{{Path: path, Problem: problem}}
}

// typeOfField returns nil for a key that a struct does not have.
func typeOfField(t reflect.Type, key string) reflect.Type {
	if t.Kind() == reflect.Map {
		return t.Elem()
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct {
			if inlined := typeOfField(field.Type, key); inlined != nil {
				return inlined
			}
		} else if name == key && name != "" && name != "-" {
			return field.Type
		}
	}
	return nil
}

func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.String || t == reflect.TypeFor[[]byte]():
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Slice:
		return "a list"
	case kind == reflect.Struct || kind == reflect.Map:
		return "a map"
	case kind == reflect.Float64:
		return "a number"
	}
	return fmt.Sprintf("an integer (%s)", t.Kind())
}

// Child returns the path of a map's entry, as in spec.replicas or metadata.labels[example.com/team].
func Child(path, key string) string {
	if strings.Contains(key, ".") {
		return path + "[" + key + "]"
	}
	return strings.TrimPrefix(path+"."+key, ".")
}

// Show returns a value for a message, on one line.
func Show(value any) string {
	const longest = 400
	return messages.Cut(terminal.Literal(value), longest)
}
