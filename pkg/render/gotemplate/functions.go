package gotemplate

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync"

	"github.com/Masterminds/sprig/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/templateoperator/template-operator/pkg/kube/yamltext"
	"github.com/templateoperator/template-operator/pkg/render/gotext"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

// function is the one form in which templates call everything, so that any call can be wrapped.
type function func(args ...any) (any, error)

// library holds the functions that need nothing from an execution.
var library = sync.OnceValue(func() map[string]any {
	functions := sprig.GenericFuncMap()
	delete(functions, "env")
	delete(functions, "expandenv")
	delete(functions, "getHostByName")
	maps.Copy(functions, map[string]any{
		"toYaml": toYAML, "fromYaml": fromYAML, "fromJson": fromJSON, "mustFromJson": mustFromJSON,
		"required": required, rememberName: misusedRemember, "keys": gotext.Keys, "values": gotext.Values, "has": has, "mustHas": has,
		"printf": printf, "len": length, "index": index,
		"eq": equalsAny, "ne": func(a, b any) bool { return !equal(a, b) },
		"lt": ordered(-1), "le": ordered(-1, 0), "gt": ordered(1), "ge": ordered(0, 1),
	})
	return functions
})

// functionNames tells the parser which names exist. The parser only checks that a value is not nil.
var functionNames = sync.OnceValue(func() map[string]any {
	names := maps.Clone(library())
	for name := range strings.FieldsSeq("include tpl and or not call html js urlquery print println") {
		names[name] = true
	}
	return names
})

// lookUp returns the function with a name, or nil for one that text/template provides.
func (e *execution) lookUp(name string) function {
	implementation := library()[name]
	switch name {
	case "include":
		implementation = e.include
	case "tpl":
		implementation = e.tpl
	}
	if implementation == nil {
		return nil
	}
	return e.taint.wrap(name, e.withLabels(name, e.withClock(name, adapt(implementation))))
}

// adapt converts the arguments of a call to the types that a Go function takes.
func adapt(implementation any) function {
	target := reflect.ValueOf(implementation)
	signature := target.Type()
	fixed := signature.NumIn()
	if signature.IsVariadic() {
		fixed--
	}
	return func(args ...any) (any, error) {
		if len(args) < fixed || len(args) > fixed && !signature.IsVariadic() {
			return nil, fmt.Errorf("wrong number of arguments: want %d, got %d", fixed, len(args))
		}
		converted := make([]reflect.Value, len(args))
		for i, arg := range args {
			wanted := signature.In(min(i, fixed))
			if i >= fixed {
				wanted = wanted.Elem()
			}
			converted[i] = convert(arg, wanted)
			if !converted[i].IsValid() {
				return nil, fmt.Errorf("argument %d must be %s, not %s", i+1, describe(reflect.Zero(wanted)), describe(reflect.ValueOf(arg)))
			}
		}
		results := target.Call(converted)
		if len(results) == 2 {
			if err, ok := results[1].Interface().(error); ok {
				return nil, err
			}
		}
		return results[0].Interface(), nil
	}
}

func toYAML(value any) (string, error) {
	text, err := yamltext.Marshal(value)
	return strings.TrimSuffix(string(text), "\n"), err
}

func fromYAML(text string) (any, error) {
	value, err := manifest.Decode([]byte(text))
	if value == nil && err == nil {
		return map[string]any{}, nil
	}
	return value, err
}

// mustFromJSON differs from Sprig's in that integers stay integers.
func mustFromJSON(text string) (any, error) {
	var value any
	err := utiljson.Unmarshal([]byte(text), &value)
	return value, err
}

func fromJSON(text string) any {
	value, _ := mustFromJSON(text) // As in Sprig, bad JSON gives nil.
	return value
}

func required(message string, value any) (any, error) {
	if value == nil || value == "" {
		return nil, errors.New(message)
	}
	return value, nil
}

// index is text/template's, except that a number or a boolean can be the key of a map.
func index(item any, keys ...any) (any, error) {
	for _, key := range keys {
		collection := reflect.ValueOf(item)
		switch collection.Kind() {
		case reflect.Map:
			k := convert(key, collection.Type().Key())
			if !k.IsValid() {
				return nil, fmt.Errorf("%s cannot be the key of a map", describe(reflect.ValueOf(key)))
			}
			item = reflect.Zero(collection.Type().Elem()).Interface()
			if found := collection.MapIndex(k); found.IsValid() {
				item = found.Interface()
			}
		case reflect.Slice, reflect.Array, reflect.String:
			i := convert(key, reflect.TypeFor[int]())
			if !i.IsValid() {
				return nil, fmt.Errorf("a position must be an integer, not %s", describe(reflect.ValueOf(key)))
			}
			if i.Int() < 0 || i.Int() >= int64(collection.Len()) {
				return nil, fmt.Errorf("position %d is out of range for a length of %d", i.Int(), collection.Len())
			}
			item = collection.Index(int(i.Int())).Interface()
		default:
			return nil, fmt.Errorf("cannot look inside %s", describe(collection))
		}
	}
	return item, nil
}
