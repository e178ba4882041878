package gotemplate

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// asText gives the text of a string, a number or a boolean.
func asText(value any) (string, bool) {
	switch v := value.(type) {
	case string:
		return v, true
	case float64:
		if math.Abs(v) < 1e21 {
			return strconv.FormatFloat(v, 'f', -1, 64), true
		}
	}
	v := reflect.ValueOf(value)
	if isNumber(v) || v.Kind() == reflect.Bool || v.Kind() == reflect.String {
		return fmt.Sprint(value), true
	}
	return "", false
}

func isNumber(v reflect.Value) bool { return v.CanInt() || v.CanUint() || v.CanFloat() }

// printable is what an action writes: nothing for nil, and large floats without an exponent.
func printable(value any) any {
	switch value.(type) {
	case nil:
		return ""
	case float64:
		text, _ := asText(value)
		return text
	default:
		return value
	}
}

// convert returns the zero Value if an argument does not fit a type without loss.
func convert(arg any, wanted reflect.Type) reflect.Value {
	v, zero := reflect.ValueOf(arg), reflect.Zero(wanted)
	switch {
	case arg == nil:
		if slices.Contains([]reflect.Kind{reflect.String, reflect.Interface, reflect.Map, reflect.Slice}, wanted.Kind()) {
			return zero
		}
	case v.Type().AssignableTo(wanted):
		return v
	case wanted.Kind() == reflect.String:
		if text, ok := asText(arg); ok {
			return reflect.ValueOf(text).Convert(wanted)
		}
	case isNumber(v) && isNumber(zero):
		if converted := v.Convert(wanted); converted.Convert(v.Type()).Equal(v) {
			return converted
		}
	}
	return reflect.Value{}
}

// describe names a value's type and never the value, which may be secret.
func describe(v reflect.Value) string {
	switch {
	case !v.IsValid():
		return "nil"
	case v.CanFloat():
		return "a decimal number"
	case isNumber(v):
		return "an integer"
	case v.Kind() == reflect.Slice:
		return "a list"
	case v.Kind() == reflect.Struct:
		return "a " + strings.ToLower(v.Type().Name())
	default:
		return "a " + v.Kind().String()
	}
}

func compareNumbers(a, b reflect.Value) int {
	if a.CanInt() && b.CanInt() {
		return cmp.Compare(a.Int(), b.Int())
	}
	float := reflect.TypeFor[float64]()
	return cmp.Compare(a.Convert(float).Float(), b.Convert(float).Float())
}

// equal compares numbers by value, and other scalars by their text.
func equal(a, b any) bool {
	if x, y := reflect.ValueOf(a), reflect.ValueOf(b); isNumber(x) && isNumber(y) {
		return compareNumbers(x, y) == 0
	}
	x, isText := asText(a)
	if y, alsoText := asText(b); isText && alsoText {
		return x == y
	}
	return reflect.DeepEqual(a, b)
}

func equalsAny(a, b any, more ...any) bool {
	return equal(a, b) || slices.ContainsFunc(more, func(other any) bool { return equal(a, other) })
}

func has(needle, list any) (bool, error) {
	items := reflect.ValueOf(list)
	if list == nil {
		return false, nil
	} else if items.Kind() != reflect.Slice {
		return false, fmt.Errorf("argument 2 must be a list, not %s", describe(items))
	}
	for i := range items.Len() {
		if equal(needle, items.Index(i).Interface()) {
			return true, nil
		}
	}
	return false, nil
}

// ordered makes a comparison that holds for the given results of cmp.Compare.
func ordered(results ...int) func(a, b any) (bool, error) {
	return func(a, b any) (bool, error) {
		x, y := reflect.ValueOf(a), reflect.ValueOf(b)
		if x.Kind() == reflect.String && y.Kind() == reflect.String {
			return slices.Contains(results, cmp.Compare(x.String(), y.String())), nil
		}
		if m, n := asNumber(x), asNumber(y); isNumber(m) && isNumber(n) {
			return slices.Contains(results, compareNumbers(m, n)), nil
		}
		return false, fmt.Errorf("cannot compare %s with %s", describe(x), describe(y))
	}
}

func asNumber(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.String {
		if number, err := strconv.ParseFloat(v.String(), 64); err == nil {
			return reflect.ValueOf(number)
		}
	}
	return v
}

func length(value any) (int, error) {
	if text, ok := asText(value); ok {
		return len(text), nil
	}
	v := reflect.ValueOf(value)
	if v.Kind() != reflect.Slice && v.Kind() != reflect.Map {
		return 0, fmt.Errorf("%s has no length", describe(v))
	}
	return v.Len(), nil
}

func printf(format string, args ...any) string {
	// fmt handles %T and a * width itself, and would see the wrapper.
	wantsType, wantsWidth := strings.Contains(format, "%T"), strings.Contains(format, "*")
	for i, arg := range args {
		_, isScalar := asText(arg)
		_, isString := arg.(string)
		_, isInt := arg.(int)
		if keep := wantsType || isString || isInt && wantsWidth; !keep && (isScalar || arg == nil) {
			args[i] = formatted{arg}
		}
	}
	return fmt.Sprintf(format, args...)
}

// formatted is a scalar that also accepts the formatting verbs for strings.
type formatted struct{ value any }

func (f formatted) Format(state fmt.State, verb rune) {
	value := f.value
	switch verb {
	case 's', 'q':
		value, _ = asText(value)
	case 'v':
		value = printable(value)
	case 'e', 'f', 'g':
		if whole, ok := value.(int64); ok {
			value = float64(whole)
		}
	}
	_, _ = fmt.Fprintf(state, fmt.FormatString(state, verb), value) // The state is an in-memory buffer.
}
