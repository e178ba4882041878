package health

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

// Rules run in the manager, on objects that tenants fill. cel-go's own limit is not enough for that: it charges a call
// only once it has run, and charges 1 for most calls on untyped values. So calls are priced here, by the size of their
// arguments, and refused beforehand if one alone is over the limit.

const (
	// maxCost bounds one expression on one object, and maxInstanceCost all rules on all of an instance's objects.
	maxCost         = 50_000
	maxInstanceCost = 1_000_000
	// bytesPerUnit is how much text costs as much as one step of an expression.
	bytesPerUnit = 100
	// maxRepeat is the most often that Go's regular expressions repeat anything by count.
	maxRepeat = 1000
)

var repeatCount = regexp.MustCompile(`(\d+),?\}`)

// callCosts is cel-go's ActualCostEstimator.
type callCosts struct{}

func (callCosts) CallCost(function, _ string, args []ref.Val, _ ref.Val) *uint64 {
	return new(callCost(function, args))
}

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
		// Compiling a pattern takes as long as matching it against a few dozen bytes.
		sum += (weights[0] + bytesPerUnit) * weights[1] * repeats(args[1])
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

// repeats returns by how much the counts in a pattern, as in a{500}, may multiply its size.
func repeats(pattern ref.Val) uint64 {
	text, _ := pattern.(types.String)
	product := uint64(1)
	for _, match := range repeatCount.FindAllStringSubmatch(string(text), -1) {
		count, _ := strconv.ParseUint(match[1], 10, 16) // One that is too large gives the largest number.
		product = min(product*max(count, 1), maxRepeat)
	}
	return product
}

// refuseCostlyCalls has each call check its price before it runs.
func refuseCostlyCalls(env *cel.Env) interpreter.InterpretableDecoratorV2 {
	return func(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		call, ok := step.(interpreter.InterpretableCall)
		if !ok {
			return step, nil
		}
		name := call.Function()
		run, err := implementation(env, name)
		if run == nil {
			return step, err
		}
		return interpreter.NewCall(call.ID(), name, call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
			if callCost(name, args) > maxCost {
				// This is how cel-go itself ends an evaluation. An error value could be swallowed by ||.
				panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: "cost limit exceeded"})
			}
			return run(args...)
		}), nil
	}
}

// implementation returns what a function does, or nil for one that only steers the evaluation.
func implementation(env *cel.Env, name string) (functions.FunctionOp, error) {
	if name == operators.Equals || name == operators.NotEquals {
		return func(args ...ref.Val) ref.Val {
			return types.Bool((types.Equal(args[0], args[1]) == types.True) == (name == operators.Equals))
		}, nil
	}
	bindings, err := env.Functions()[name].Bindings()
	i := slices.IndexFunc(bindings, func(binding *functions.Overload) bool { return binding.Operator == name })
	if i < 0 || bindings[i].NonStrict {
		return nil, err
	}
	binding := bindings[i]
	return func(args ...ref.Val) ref.Val {
		switch {
		case binding.OperandTrait != 0 && !args[0].Type().HasTrait(binding.OperandTrait):
		case len(args) == 1 && binding.Unary != nil:
			return binding.Unary(args[0])
		case len(args) == 2 && binding.Binary != nil:
			return binding.Binary(args[0], args[1])
		case binding.Function != nil:
			return binding.Function(args...)
		}
		return types.NewErr("no such overload: %s", name)
	}, nil
}
