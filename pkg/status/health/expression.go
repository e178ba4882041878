package health

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// These two bound the work of the type checker, which doubles with each map whose keys and values are maps.
const (
	maxNesting = 32
	maxMaps    = 8
)

// environment is built at first use, so that an operator without rules does not pay for it.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.DefaultUTCTimeZone(true), cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(), cel.ParserRecursionLimit(maxNesting),
		ext.Strings(), ext.Sets(), ext.Encoders(), ext.TwoVarComprehensions(),
		cel.ASTValidators(cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateRegexLiterals()),
	)
})

type expression struct {
	// source is on one line, for messages.
	source  string
	program cel.Program
}

// compileExpression compiles a condition, or else a message. secret says that it is for a Secret.
func compileExpression(source string, condition, secret bool) (*expression, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	parsed, issues := env.Parse(source)
	if issues.Err() != nil {
		return nil, describeIssues(issues)
	}
	checked, err := check(env, parsed, secret)
	if err != nil {
		return nil, err
	}
	switch result := checked.OutputType(); {
	case result.Kind() == types.DynKind:
	case condition && result.Kind() != types.BoolKind:
		return nil, fmt.Errorf("it gives %s, and must give true or false, as in status.state == 'Available'", result)
	case !condition && (result.Kind() == types.ListKind || result.Kind() == types.MapKind || result.Kind() == types.BoolKind):
		return nil, fmt.Errorf("it gives %s, and must give text, as in status.reason", result)
	}
	program, err := env.Program(checked, cel.CostLimit(maxCost), cel.CostTracking(callCosts{}), cel.CustomDecoratorV2(refuseCostlyCalls(env)))
	return &expression{source: strings.Join(strings.Fields(source), " "), program: program}, err
}

// check type-checks an expression. Any name in it may be a top-level field, since no schema is known.
func check(env *cel.Env, parsed *cel.Ast, secret bool) (*cel.Ast, error) {
	names, mapCount := sets.Set[string]{}, 0
	ast.PostOrderVisit(parsed.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() == ast.IdentKind {
			names.Insert(strings.TrimPrefix(e.AsIdent(), "."))
		} else if e.Kind() == ast.MapKind {
			mapCount++
		}
	}))
	if mapCount > maxMaps {
		return nil, fmt.Errorf("it builds %d maps, and the limit is %d; simplify it", mapCount, maxMaps)
	}
	if secret && names.HasAny(secretFields...) {
		return nil, errors.New("a rule cannot read a Secret's data or stringData; use its metadata or its type")
	}
	var variables []cel.EnvOption
	for name := range names {
		// The name of a type stays one, but for "type" itself, which is a field of a Secret.
		if _, isType := env.CELTypeProvider().FindIdent(name); !isType || name == "type" {
			variables = append(variables, cel.Variable(name, cel.DynType))
		}
	}
	env, err := env.Extend(variables...)
	if err != nil {
		return nil, err
	}
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, describeIssues(issues)
	}
	return checked, nil
}

// describeIssues gives the first issue, on one line. The rest mostly follow from it.
func describeIssues(issues *cel.Issues) error {
	first := issues.Errors()[0]
	text := messages.Cut(strings.TrimSuffix(first.Message, " (in container '')"), maxMessage)
	if first.Location.Line() < 1 {
		return errors.New(text)
	}
	return fmt.Errorf("%s (at %d:%d of the CEL expression)", text, first.Location.Line(), first.Location.Column()+1)
}

// evaluation runs a rule's expressions on one object, and adds up their cost.
type evaluation struct {
	variables map[string]any
	cost      uint64
}

func (run *evaluation) value(e *expression) (ref.Val, error) {
	value, details, err := e.program.Eval(run.variables)
	if errors.As(err, new(interpreter.EvalCancelledError)) {
		run.cost += maxCost
		return nil, fmt.Errorf("it exceeds the cost limit of %d on this object; the Template's publisher must simplify it", maxCost)
	}
	if cost := details.ActualCost(); cost != nil {
		run.cost += *cost
	}
	if optional, ok := value.(*types.Optional); ok && optional.HasValue() {
		value = optional.GetValue()
	}
	return value, err
}

func (run *evaluation) holds(e *expression) (bool, error) {
	value, err := run.value(e)
	if err == nil && value.Type() != types.BoolType {
		err = fmt.Errorf("it gives %s, and must give true or false", value.Type().TypeName())
	}
	return value == types.True, err
}

// text returns "" if there is no message or it has no answer. The verdict stands all the same.
func (run *evaluation) text(e *expression) string {
	if e == nil {
		return ""
	}
	value, err := run.value(e)
	if err != nil || slices.Contains([]ref.Type{types.ListType, types.MapType, types.NullType}, value.Type()) {
		return ""
	}
	text, _ := value.ConvertToType(types.StringType).(types.String)
	return strings.TrimSpace(string(text))
}
