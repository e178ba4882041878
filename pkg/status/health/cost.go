package health

import (
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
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

// These find the parts of a regular expression that are short, and slow to parse.
var (
	unicodeClass = regexp.MustCompile(`\\[pP]`)
	ignoresCase  = regexp.MustCompile(`\(\?[a-zA-Z]*i`)
	wideRange    = regexp.MustCompile(`-(\\x\{|[^[:ascii:]])`)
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
		sum += bytesPerUnit * matchCost(string(pattern), weights[0])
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

// matchCost prices compiling a pattern, and running it on a text of this length.
func matchCost(pattern string, length uint64) uint64 {
	cost := uint64(len(pattern)) + tableCost(pattern)
	if cost > maxCost {
		return cost
	}
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return cost
	}
	return cost + instructions(parsed)*(length+bytesPerUnit)/bytesPerUnit
}

// tableCost prices the tables of characters that parsing a pattern builds. To ignore case, it visits all of a range.
func tableCost(pattern string) uint64 {
	cost := 100 * len(unicodeClass.FindAllStringIndex(pattern, -1))
	if ignoresCase.MatchString(pattern) {
		cost += 10_000 * len(wideRange.FindAllStringIndex(pattern, -1))
	}
	return uint64(cost)
}

// instructions returns about how large a pattern is once its counts, as in a{500}, are written out.
func instructions(pattern *syntax.Regexp) uint64 {
	size := uint64(1)
	if pattern.Op == syntax.OpLiteral {
		size = uint64(len(pattern.Rune))
	}
	for _, part := range pattern.Sub {
		size += instructions(part)
	}
	return size * uint64(max(pattern.Min, pattern.Max, 1))
}
