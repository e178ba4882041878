// Package values formats and measures the unstructured values that reach an instance's status.
package values

import (
	"encoding/json"
	"fmt"
	"strconv"
)

// MaxBytes bounds the JSON of status.outputs, and that of status.fields.
const MaxBytes = 256 << 10

// Text formats nil as nothing, a scalar as itself and anything else as JSON.
func Text(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case fmt.Stringer:
		return value.String()
	}
	data, err := json.Marshal(value)
	if err != nil {
		// Only a template can make such a value, as with a dict that holds itself.
		return fmt.Sprintf("<%T>", value)
	}
	return string(data)
}

// IsScalar reports whether a decoded JSON value is a string, a number or a boolean.
func IsScalar(value any) bool {
	switch value.(type) {
	case string, bool, int64, float64:
		return true
	}
	return false
}

// Exceeds reports whether a value's text is sure to be longer than limit. It stops looking at the limit,
// so it is safe on a value whose shared parts would take gigabytes to format.
func Exceeds(value any, limit int) bool { return subtractSize(value, limit) < 0 }

func subtractSize(value any, budget int) int {
	switch value := value.(type) {
	case string:
		return budget - len(value)
	case []any:
		for _, item := range value {
			budget = subtractSize(item, budget-1)
			if budget < 0 {
				break
			}
		}
	case map[string]any:
		for key, item := range value {
			budget = subtractSize(item, budget-len(key)-1)
			if budget < 0 {
				break
			}
		}
	}
	return budget - 1
}

// Budget counts bytes against MaxBytes, and remembers what it refused.
type Budget struct {
	used    int
	refused int
	first   string
}

// Left returns the bytes that remain, the outermost braces aside.
func (b *Budget) Left() int { return MaxBytes - len("{}") - b.used }

// Admit reports whether a scalar under these nested keys fits, and if so counts it.
func (b *Budget) Admit(name string, value any, keys ...string) bool {
	size := encodedSize(value)
	for _, key := range keys {
		size += encodedSize(key) + len(":{},")
	}
	if size > b.Left() {
		b.Refuse(name)
		return false
	}
	b.used += size
	return true
}

// Refuse records a value that is known to be too large.
func (b *Budget) Refuse(name string) {
	b.refused++
	if b.refused == 1 {
		b.first = name
	}
}

// Problems says what was left out, if anything was.
func (b *Budget) Problems(what string) []string {
	if b.refused == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s is cut at %d KiB, which leaves out %d of its values, first that of %q; publish less",
		what, MaxBytes>>10, b.refused, b.first)}
}

func encodedSize(scalar any) int {
	data, _ := json.Marshal(scalar) // A finite scalar always encodes.
	return len(data)
}
