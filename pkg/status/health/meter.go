package health

import (
	"cmp"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
)

// rangeName is the function that each loop's list or map is passed through. No expression can spell it.
const rangeName = "#range"

// meter adds up the cost of one evaluation.
type meter struct{ cost uint64 }

func charge(frame *interpreter.ExecutionFrame, cost uint64) {
	found, _ := frame.ResolveName(meterName)
	m := found.(*meter)
	m.cost += cost
	if m.cost > maxCost {
		// This is how cel-go itself ends an evaluation. An error value could be swallowed by ||.
		panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: "cost limit exceeded"})
	}
}

// meteredStep takes the place of a step of a program.
type meteredStep struct {
	id   int64
	exec func(*interpreter.ExecutionFrame) ref.Val
}

func (s *meteredStep) ID() int64                                      { return s.id }
func (s *meteredStep) Exec(frame *interpreter.ExecutionFrame) ref.Val { return s.exec(frame) }
func (s *meteredStep) Eval(vars interpreter.Activation) ref.Val {
	return s.exec(interpreter.AsFrame(vars))
}

// meter returns the decorator that makes a program pay for each call and each round of a loop. It modifies root.
func (l language) meter(root ast.Expr) interpreter.InterpretableDecoratorV2 {
	// A loop's condition runs once a round, and pays for the size of the loop's body.
	rounds := map[int64]uint64{}
	for _, node := range nodesOf(root) {
		meterKeys(node)
		if node.Kind() == ast.ComprehensionKind {
			loop := node.AsComprehension()
			rounds[loop.LoopCondition().ID()] = uint64(len(nodesOf(loop.LoopStep())))
			passThrough(rangeName, loop.IterRange())
		}
	}
	return func(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		if price, isLoop := rounds[step.ID()]; isLoop {
			return &meteredStep{step.ID(), func(frame *interpreter.ExecutionFrame) ref.Val {
				charge(frame, price)
				return step.Exec(frame)
			}}, nil
		}
		call, isCall := step.(interpreter.InterpretableCall)
		if !isCall {
			return step, nil
		}
		if call.Function() == rangeName {
			return meterRange(call.Args()[0]), nil
		}
		run, err := l.implementation(call.Function())
		if run == nil {
			return step, err
		}
		return meterCall(call, run), nil
	}
}

// meterKeys passes the keys that a node computes through dyn(), which changes nothing but has them pay for their length.
func meterKeys(node ast.Expr) {
	var keys []ast.Expr
	for _, entry := range node.AsMap().Entries() {
		keys = append(keys, entry.AsMapEntry().Key())
	}
	if call := node.AsCall(); call.FunctionName() == operators.Index || call.FunctionName() == operators.OptIndex {
		keys = append(keys, call.Args()[1])
	}
	for _, key := range keys {
		if key.Kind() != ast.LiteralKind {
			passThrough(overloads.TypeConvertDyn, key)
		}
	}
}

// passThrough turns a node into a call of a function with that node.
func passThrough(function string, node ast.Expr) {
	factory := ast.NewExprFactory()
	node.SetKindCase(factory.NewCall(node.ID(), function, factory.CopyExpr(node)))
}

// meterRange has a loop over a map pay for all of its keys, which are listed however soon the loop ends. It also sorts
// them, or a message that is made of them would differ from one evaluation to the next.
func meterRange(operand interpreter.InterpretableV2) *meteredStep {
	return &meteredStep{operand.ID(), func(frame *interpreter.ExecutionFrame) ref.Val {
		value := operand.Exec(frame)
		mapper, isMap := value.(traits.Mapper)
		if !isMap {
			return value
		}
		var keys []ref.Val
		for items := mapper.Iterator(); items.HasNext() == types.True; {
			key := items.Next()
			charge(frame, 1+weigh(key, maxCost*bytesPerUnit)/bytesPerUnit)
			keys = append(keys, key)
		}
		slices.SortFunc(keys, func(a, b ref.Val) int { return cmp.Compare(asText(a), asText(b)) })
		return sortedMap{mapper, types.NewRefValList(types.DefaultTypeAdapter, keys)}
	}}
}

type sortedMap struct {
	traits.Mapper
	keys traits.Lister
}

func (m sortedMap) Iterator() traits.Iterator { return m.keys.Iterator() }

func meterCall(call interpreter.InterpretableCall, run functions.FunctionOp) *meteredStep {
	name, operands := call.Function(), call.Args()
	return &meteredStep{call.ID(), func(frame *interpreter.ExecutionFrame) ref.Val {
		args := make([]ref.Val, len(operands))
		for i, operand := range operands {
			args[i] = operand.Exec(frame)
			if types.IsError(args[i]) {
				return args[i]
			}
		}
		charge(frame, callCost(name, args))
		return run(args...)
	}}
}

// implementation returns what a function does, or nil for one that only steers the evaluation.
func (l language) implementation(name string) (functions.FunctionOp, error) {
	if name == operators.Equals || name == operators.NotEquals {
		return func(args ...ref.Val) ref.Val {
			return types.Bool((types.Equal(args[0], args[1]) == types.True) == (name == operators.Equals))
		}, nil
	}
	bindings, err := l.functions[name].Bindings()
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
