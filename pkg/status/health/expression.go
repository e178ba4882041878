package health

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/decls"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"

	"github.com/templateoperator/template-operator/pkg/kube/regexpcost"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

const maxNesting = 32

// language is the CEL that rules are written in.
type language struct {
	env       *cel.Env
	functions map[string]*decls.FunctionDecl
}

// ruleLanguage is built at first use, so that an operator without rules does not pay for it.
var ruleLanguage = sync.OnceValues(func() (language, error) {
	env, err := cel.NewEnv(
		cel.DefaultUTCTimeZone(true), cel.OptionalTypes(), cel.ParserRecursionLimit(maxNesting),
		ext.Strings(), ext.Sets(), ext.Encoders(), ext.TwoVarComprehensions(),
	)
	if err != nil {
		return language{}, err
	}
	return language{env: env, functions: env.Functions()}, nil
})

type expression struct {
	// source is on one line, for messages.
	source  string
	program cel.Program
}

// compileExpression compiles a condition, or else a message. secret says that it is for a Secret.
//
// cel-go's type checker is left out. Without a schema it has little to go by, and a few nested macros keep it busy for minutes.
func compileExpression(source string, condition, secret bool) (*expression, error) {
	lang, err := ruleLanguage()
	if err != nil {
		return nil, err
	}
	parsed, issues := lang.env.Parse(source)
	if issues.Err() != nil {
		// The other issues mostly follow from the first.
		first := issues.Errors()[0]
		return nil, fmt.Errorf("%s (at %d:%d of the CEL expression)",
			messages.Cut(first.Message, maxMessage), max(first.Location.Line(), 1), max(first.Location.Column(), 0)+1)
	}
	root := parsed.NativeRep().Expr()
	for _, node := range nodesOf(root) {
		if err := lang.check(node, secret); err != nil {
			return nil, err
		}
	}
	switch {
	case condition && !lang.mayGive(root, types.BoolKind):
		return nil, errors.New("it must give true or false, as in status.state == 'Available'")
	case !condition && !lang.mayGive(root, types.StringKind, types.IntKind, types.OpaqueKind):
		return nil, errors.New("it must give text, as in status.reason")
	}
	metered := cel.CustomDecoratorV2(lang.meter(root))
	program, err := lang.env.Program(parsed, metered)
	return &expression{source: strings.Join(strings.Fields(source), " "), program: program}, err
}

func nodesOf(root ast.Expr) (nodes []ast.Expr) {
	ast.PostOrderVisit(root, ast.NewExprVisitor(func(node ast.Expr) { nodes = append(nodes, node) }))
	return nodes
}

// check finds what is wrong with one node, whatever the object. Any name may be a top-level field.
func (l language) check(node ast.Expr, secret bool) error {
	switch kind := node.Kind(); {
	case kind == ast.IdentKind && secret && slices.Contains(secretFields, strings.TrimPrefix(node.AsIdent(), ".")):
		return errors.New("a rule cannot read a Secret's data or stringData; use its metadata or its type")
	case kind == ast.StructKind:
		return fmt.Errorf("there is no type %s; write a map without a name before it", node.AsStruct().TypeName())
	case kind != ast.CallKind:
		return nil
	}
	call := node.AsCall()
	if len(l.overloadsOf(call)) == 0 {
		return fmt.Errorf("there is no function %s that is called in this way, with %s", call.FunctionName(), messages.Count(len(call.Args()), "argument"))
	}
	if call.FunctionName() == overloads.Matches {
		// Validation has no meter, so a pattern that is slow to parse is left to the evaluation.
		if pattern, ok := call.Args()[len(call.Args())-1].AsLiteral().(types.String); ok && regexpcost.Tables(string(pattern)) == 0 {
			_, err := syntax.Parse(string(pattern), syntax.Perl)
			return err
		}
	}
	return nil
}

// overloadsOf returns the forms of a function that fit a call, types aside.
func (l language) overloadsOf(call ast.CallExpr) []*decls.OverloadDecl {
	name, member, arguments := call.FunctionName(), call.IsMemberFunction(), len(call.Args())
	if member {
		if qualified := call.Target().AsIdent() + "." + name; l.functions[qualified] != nil {
			name, member = qualified, false
		} else {
			arguments++
		}
	}
	return slices.DeleteFunc(l.functions[name].OverloadDecls(), func(form *decls.OverloadDecl) bool {
		return form.IsMemberFunction() != member || len(form.ArgTypes()) != arguments
	})
}

// mayGive is false if an expression is sure to give none of these kinds of value.
func (l language) mayGive(node ast.Expr, kinds ...types.Kind) bool {
	kinds = append(kinds, types.DynKind, types.TypeParamKind)
	switch node.Kind() {
	case ast.LiteralKind:
		literal, ok := node.AsLiteral().Type().(*types.Type)
		return ok && slices.Contains(kinds, literal.Kind())
	case ast.CallKind:
		return slices.ContainsFunc(l.overloadsOf(node.AsCall()), func(form *decls.OverloadDecl) bool { return slices.Contains(kinds, form.ResultType().Kind()) })
	case ast.ComprehensionKind:
		// filter and map start from an empty list, and give one. Only optMap has a result of another kind.
		macro := node.AsComprehension()
		return macro.Result().Kind() != ast.IdentKind || l.mayGive(macro.AccuInit(), kinds...)
	default:
		return node.Kind() != ast.ListKind && node.Kind() != ast.MapKind
	}
}

// evaluation runs a rule's expressions on one object, and adds up their cost.
type evaluation struct {
	variables map[string]any
	cost      uint64
}

func (run *evaluation) value(e *expression) (ref.Val, error) {
	spent := &meter{}
	run.variables[meterName] = spent
	value, _, err := e.program.Eval(run.variables)
	run.cost += min(spent.cost, maxCost)
	if errors.As(err, new(interpreter.EvalCancelledError)) {
		return nil, fmt.Errorf("it exceeds the cost limit of %d on this object; the Template's publisher must simplify it", maxCost)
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
	return strings.TrimSpace(asText(value))
}

func asText(value ref.Val) string {
	text, _ := value.ConvertToType(types.StringType).(types.String)
	return string(text)
}
