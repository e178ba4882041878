package object

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/json"
)

// Encode returns the JSON, with sorted keys, of a value that is made of JSON's types only. Stored digests
// are computed from its output, so that must not change.
func Encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("a %T is not made of JSON's types: %v", value, err))
	}
	return data
}
