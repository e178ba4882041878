package health

import (
	"strings"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/templateoperator/template-operator/pkg/kube/regexpcost"
)

// Rules run in the manager, on objects that tenants fill, so each step is paid for before it runs. cel-go's own limit
// does not do: it charges a call afterwards, charges 1 for most calls on untyped values, and takes quadratic time in a loop.

const (
	// maxCost bounds one expression on one object, and maxInstanceCost all rules on all of an instance's objects.
	maxCost         = 100_000
	maxInstanceCost = 2_000_000
	// bytesPerUnit is how much text costs as much as one step of an expression.
	bytesPerUnit = 100
	// meterName is the variable that holds an evaluation's meter. No expression can spell it.
	meterName = "#meter"
)

// callCost prices a call by the size of its arguments.
func callCost(function string, args []ref.Val) uint64 {
	var sum uint64
	weights := make([]uint64, len(args))
	for i, arg := range args {
		_, isText := arg.(types.String)
		_, isMap := arg.(traits.Mapper)
		if (function == overloads.Size && !isText) || (function == operators.In && i == 1 && isMap) {
			continue
		}
		weights[i] = weigh(arg, maxCost*bytesPerUnit)
		sum += weights[i]
	}
	switch function {
	case "replace":
		sum += weights[0] * weights[2]
	case "join":
		if list, ok := args[0].(traits.Lister); ok && len(args) > 1 {
			sum += uint64(list.Size().(types.Int)) * weights[1]
		}
	case "indexOf", "lastIndexOf":
		sum += weights[0] * weights[1]
	case "sets.contains", "sets.equivalent", "sets.intersects":
		sum += weights[0] * weights[1] / bytesPerUnit
	case overloads.Matches:
		pattern, _ := args[1].(types.String)
		parsing, size := regexpcost.Of(string(pattern), maxCost)
		sum += bytesPerUnit * (parsing + size*(weights[0]+bytesPerUnit)/bytesPerUnit)
	}
	if strings.HasPrefix(function, "get") && len(args) == 2 {
		// getHours and its like read the file of a time zone.
		sum += 100 * bytesPerUnit
	}
	return 1 + sum/bytesPerUnit
}

// weigh returns a value's size with all that it holds, in bytes of text. It stops soon after limit, since a list
// that holds another one twice can be far larger than the memory that it takes.
func weigh(value ref.Val, limit uint64) (weight uint64) {
	switch value := value.(type) {
	case types.String:
		return uint64(len(value))
	case types.Bytes:
		return uint64(len(value))
	case *types.Optional:
		if value.HasValue() {
			return weigh(value.GetValue(), limit)
		}
	case traits.MutableLister, traits.MutableMapper:
		// It is the result that a macro is collecting, whose items have been paid for.
	case traits.Iterable:
		mapper, isMap := value.(traits.Mapper)
		for items := value.Iterator(); weight < limit && items.HasNext() == types.True; {
			item := items.Next()
			weight += bytesPerUnit + weigh(item, limit-weight)
			if isMap && weight < limit {
				weight += weigh(mapper.Get(item), limit-weight)
			}
		}
	}
	return weight
}
