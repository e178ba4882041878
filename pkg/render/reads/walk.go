package reads

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"
)

// The analysis runs in the manager, outside the limits of a render worker, so it has limits of its own.
const (
	// maxActions bounds the nesting of what is parsed, and so the stack.
	maxActions = 20_000
	maxSteps   = 1_000_000
	// maxRefs bounds the size of one value.
	maxRefs = 64
)

// spelledOut decides for a template that is beyond those limits.
var spelledOut = regexp.MustCompile(`\.namespace\.(name|labels|annotations)\b`)

type outcome struct {
	set              Set
	runsComputedText bool
	parameters       parameterReads
}

// analysis follows the context through a template. It takes every branch, and each loop once.
type analysis struct {
	outcome
	// followed is the key of the context whose uses are looked for.
	followed string
	// position is the offset in the body of the last operand, which stays while inTpl says that another text is walked.
	position parse.Pos
	inTpl    bool
	// texts holds what a computed argument of tpl may be: the parameters' strings and the template's own.
	texts []string
	// defines holds the named templates, and parsed the body and the texts of tpl.
	defines, parsed map[string]*parse.Tree
	called          map[call]bool
	variables       []variable

	// rootEscapes says that the whole context is printed, or goes where it is not followed.
	rootEscapes bool
	// replaced says that the template has put a key "namespace" of its own into the context.
	replaced bool
	// ambiguous says that it may have, or that it has asked whether the context has that key.
	ambiguous      bool
	actions, steps int
}

type call struct {
	tree *parse.Tree
	dot  ref
}

type variable struct {
	name  string
	value value
}

func analyse(followed, body string, texts []string) outcome {
	a := &analysis{
		followed: followed, texts: slices.Clone(texts),
		defines: map[string]*parse.Tree{}, parsed: map[string]*parse.Tree{}, called: map[call]bool{},
	}
	a.run(a.parse(body), value{ownContext})
	if a.exhausted() {
		a.rootEscapes, a.parameters.unknowable = true, true
		a.set.used = a.set.used || spelledOut.MatchString(body) || slices.ContainsFunc(texts, spelledOut.MatchString)
	}
	if !a.set.used {
		a.set = Set{}
	} else if a.rootEscapes {
		a.set = everything()
	}
	for _, k := range []*keys{&a.set.labels, &a.set.annotations} {
		k.names = slices.Clone(slices.Compact(slices.Sorted(slices.Values(k.names))))
	}
	return a.outcome
}

func (a *analysis) exhausted() bool { return a.actions > maxActions || a.steps > maxSteps }

// parse returns nil for a text that cannot be analysed.
func (a *analysis) parse(text string) *parse.Tree {
	if tree, known := a.parsed[text]; known {
		return tree
	}
	a.parsed[text] = nil
	a.actions += strings.Count(text, "{{")
	if a.exhausted() {
		return nil
	}
	tree, defined := parse.New(anyKey), map[string]*parse.Tree{}
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "", "", defined); err != nil {
		return nil
	}
	delete(defined, tree.Name)
	maps.Copy(a.defines, defined)
	a.parsed[text] = tree
	return tree
}

// run walks a template once for each thing that its dot may be, which also ends a recursion.
func (a *analysis) run(tree *parse.Tree, dot value) {
	callers := a.variables
	for _, r := range dot {
		a.steps++
		if tree == nil || a.called[call{tree, r}] {
			continue
		}
		if len(a.called) > maxActions {
			a.steps += maxSteps
		}
		a.called[call{tree, r}] = true
		a.variables = []variable{{"$", value{r}}}
		a.list(tree.Root, value{r})
	}
	a.variables = callers
}

func (a *analysis) list(list *parse.ListNode, dot value) {
	if list == nil || a.exhausted() {
		return
	}
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.ActionNode:
			if result := a.pipe(n.Pipe, dot); len(n.Pipe.Decl) == 0 {
				a.readWhole(result)
			}
		case *parse.TemplateNode:
			a.run(a.defines[n.Name], a.pipe(n.Pipe, dot))
		case *parse.IfNode:
			a.branch(&n.BranchNode, dot)
		case *parse.WithNode:
			a.branch(&n.BranchNode, dot)
		case *parse.RangeNode:
			a.branch(&n.BranchNode, dot)
		}
	}
}

func (a *analysis) branch(n *parse.BranchNode, dot value) {
	outer := len(a.variables)
	inner := a.commands(n.Pipe, dot)
	a.test(inner)
	if n.Type() == parse.NodeRange {
		inner = a.field(inner, anyKey)
	}
	a.declare(n.Pipe, inner)
	if n.Type() == parse.NodeIf {
		inner = dot
	}
	declared := len(a.variables)
	a.list(n.List, inner)
	a.variables = a.variables[:declared]
	a.list(n.ElseList, dot)
	a.variables = a.variables[:outer]
}

func (a *analysis) pipe(pipe *parse.PipeNode, dot value) value {
	if pipe == nil {
		return nil
	}
	result := a.commands(pipe, dot)
	a.declare(pipe, result)
	return result
}

// declare gives a value to the last variable of a pipeline. A variable before that is the key of a range.
func (a *analysis) declare(pipe *parse.PipeNode, v value) {
	for i, declared := range pipe.Decl {
		var given value
		if i == len(pipe.Decl)-1 {
			given = v
		}
		if pipe.IsAssign {
			a.assign(declared.Ident[0], given)
		} else {
			a.variables = append(a.variables, variable{declared.Ident[0], given})
		}
	}
}

// assign adds to what a variable may be. An earlier line of a loop may see it too, and is not walked again.
func (a *analysis) assign(name string, v value) {
	a.readWhole(v)
	held := a.variable(name)
	*held = a.bounded(a.doubt(held.union(v)))
}

func (a *analysis) variable(name string) *value {
	for i := range slices.Backward(a.variables) {
		a.steps++
		if a.variables[i].name == name {
			return &a.variables[i].value
		}
	}
	return new(value)
}

func (a *analysis) bounded(v value) value {
	a.steps += 1 + len(v)
	if len(v) > maxRefs {
		a.steps += maxSteps
	}
	if a.exhausted() {
		return nil
	}
	return v
}

func (a *analysis) commands(pipe *parse.PipeNode, dot value) (result value) {
	for i, command := range pipe.Cmds {
		function, isCall := command.Args[0].(*parse.IdentifierNode)
		if !isCall {
			result = a.operand(command.Args[0], dot)
			continue
		}
		var args []argument
		for _, node := range command.Args[1:] {
			args = append(args, argument{node, a.operand(node, dot)})
		}
		if i > 0 {
			var piped parse.Node
			if previous := pipe.Cmds[i-1]; len(previous.Args) == 1 {
				piped = previous.Args[0]
			}
			args = append(args, argument{piped, result})
		}
		result = a.bounded(a.function(function.Ident, args))
	}
	return result
}

func (a *analysis) operand(node parse.Node, dot value) (result value) {
	if !a.inTpl {
		a.position = node.Position()
	}
	switch n := node.(type) {
	case *parse.DotNode:
		result = dot
	case *parse.FieldNode:
		result = a.fields(dot, n.Ident)
	case *parse.VariableNode:
		result = a.fields(*a.variable(n.Ident[0]), n.Ident[1:])
	case *parse.ChainNode:
		result = a.fields(a.operand(n.Node, dot), n.Field)
	case *parse.PipeNode:
		result = a.pipe(n, dot)
	case *parse.StringNode:
		if strings.Contains(n.Text, "{{") {
			a.texts = append(a.texts, n.Text)
		}
	}
	return a.bounded(result)
}
