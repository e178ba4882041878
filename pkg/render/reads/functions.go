package reads

import (
	"maps"
	"slices"
	"strconv"
	"text/template/parse"
)

type argument struct {
	// node is nil for the piped result of a call.
	node  parse.Node
	value value
}

// key returns the text of a literal, or anyKey.
func (arg argument) key() string {
	switch n := arg.node.(type) {
	case *parse.StringNode:
		return n.Text
	case *parse.NumberNode:
		return n.Text
	}
	return anyKey
}

// function returns what a call may give. One that is not listed may read all of its arguments, and return any.
func (a *analysis) function(name string, args []argument) (result value) {
	if len(args) == 0 {
		return nil
	}
	first, last := args[0], args[len(args)-1]
	switch name {
	case "index", "get", "hasKey":
		if name == "hasKey" {
			a.parameters.excuse(last.key())
		}
		return a.lookUp(first.value, args[1:])
	case "dig":
		fallback := max(len(args)-2, 0)
		return a.lookUp(last.value, args[:fallback]).union(a.doubt(args[fallback].value))
	case "first", "mustFirst", "last", "mustLast":
		return a.field(first.value, anyKey)
	case "pick":
		for _, arg := range args[1:] {
			result = a.bounded(result.union(a.nest(arg.key(), a.field(first.value, arg.key()))))
		}
	case "pluck":
		// The search for the namespace takes it for a read of everything, and stored digests depend on that.
		if a.followed == parametersKey {
			for _, arg := range args[1:] {
				a.field(arg.value, first.key())
			}
		}
		return a.passThrough(args)
	case "dict":
		return a.dict(args)
	case "list", "tuple":
		for i, arg := range args {
			result = a.bounded(result.union(a.nest(strconv.Itoa(i), arg.value)))
		}
	case "deepCopy", "mustDeepCopy":
		if a.followed == parametersKey {
			// What is written to a copy adds nothing to the parameters.
			return nil
		}
		return a.passThrough(args)
	case "include":
		a.include(first.key(), last.value)
	case "tpl":
		a.tpl(first.key(), last.value)
	case "set":
		key := args[min(1, len(args)-1)].key()
		a.parameters.written(first.value, key)
		return a.update(first, a.nest(key, last.value), key)
	case "merge", "mustMerge", "mergeOverwrite", "mustMergeOverwrite":
		a.parameters.written(first.value, anyKey)
		key := anyKey
		if slices.ContainsFunc(args, argument.isDictWithNamespaceKey) {
			key = namespaceKey
		}
		return a.update(first, a.passThrough(args), key)
	default:
		return a.passThrough(args)
	}
	return result
}

func (a *analysis) dict(args []argument) (result value) {
	for i := 1; i < len(args); i += 2 {
		result = a.bounded(result.union(a.nest(args[i-1].key(), args[i].value)))
	}
	return result
}

func (a *analysis) passThrough(args []argument) (result value) {
	for _, arg := range args {
		a.readWhole(arg.value)
		result = a.bounded(result.union(a.doubt(arg.value.derive())))
	}
	return result
}

func (a *analysis) lookUp(v value, path []argument) value {
	for _, arg := range path {
		a.ambiguous = a.ambiguous || arg.key() == namespaceKey && slices.ContainsFunc(v, ref.isContext)
		v = a.field(v, arg.key())
	}
	return v
}

func (a *analysis) include(name string, dot value) {
	if name != anyKey {
		a.run(a.defines[name], dot)
		return
	}
	for _, defined := range slices.Sorted(maps.Keys(a.defines)) {
		a.run(a.defines[defined], a.doubt(dot))
	}
}

func (a *analysis) tpl(text string, dot value) {
	defer func(before bool) { a.inTpl = before }(a.inTpl)
	a.inTpl = true
	if text != anyKey {
		a.run(a.parse(text), dot)
		return
	}
	a.runsComputedText = a.runsComputedText || len(dot) > 0
	a.readWhole(dot)
	for _, candidate := range a.texts {
		if !a.exhausted() {
			a.steps++
			a.run(a.parse(candidate), a.doubt(dot.derive()))
		}
	}
}

// update is for a function that adds a key to its first argument and returns it. A key "namespace" of the template's
// own making is from then on what .namespace means.
func (a *analysis) update(target argument, added value, key string) value {
	a.readWhole(target.value)
	a.readWhole(added)
	result := target.value.union(added)
	if key == namespaceKey {
		result = slices.DeleteFunc(result, ref.isContext)
	}
	if named, ok := target.node.(*parse.VariableNode); ok && len(named.Ident) == 1 {
		a.assign(named.Ident[0], result)
	}
	if slices.Contains(target.value, ownContext) {
		a.replaced = a.replaced || key == namespaceKey
		a.ambiguous = a.ambiguous || key == anyKey
	}
	return result
}

func (arg argument) isDictWithNamespaceKey() bool {
	pipe, ok := arg.node.(*parse.PipeNode)
	if !ok || len(pipe.Cmds) != 1 || pipe.Cmds[0].Args[0].String() != "dict" {
		return false
	}
	entries := pipe.Cmds[0].Args[1:]
	for i := 0; i < len(entries); i += 2 {
		if (argument{node: entries[i]}).key() == namespaceKey {
			return true
		}
	}
	return false
}
