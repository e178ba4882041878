package gotemplate

import (
	"fmt"
	"slices"
	"strconv"
	"text/template"
	"text/template/parse"
)

// The parser knows none of these names, so only instrument can put them into a template.
const (
	hookPrefix = "_hook"
	hookPrint  = hookPrefix + "Print"
	hookEnter  = hookPrefix + "Enter"
	hookLeave  = hookPrefix + "Leave"
	hookLoop   = hookPrefix + "Loop"
	hookNext   = hookPrefix + "Next"
	hookEnd    = hookPrefix + "End"
	// siteSeparator joins a function's name and a site's number into a name for that one call.
	siteSeparator = "_atSite"
)

// maxDepth allows any reasonable recursion, and stays far from the end of the stack.
const maxDepth = 1000

// frame is a call or a loop that is under way.
type frame struct {
	site *site
	loop *loop
}

func (e *execution) hooks() template.FuncMap {
	return template.FuncMap{
		hookPrint: printable,
		hookEnter: func(number int) (string, error) { return "", e.enter(e.sites[number]) },
		hookLeave: func() string { e.leave(); return "" },
		hookLoop: func(id int, items any) any {
			e.stack = append(e.stack, frame{loop: &loop{id: id, items: items, position: -1}})
			return items
		},
		hookNext:   func(id int) string { e.unwindTo(id).position++; return "" },
		hookRecall: adapt(e.recall),
		hookName:   e.nameValue,
		hookUnwrap: func(list []any) any { return list[0] },
		hookEnd:    func(id int) string { e.unwindTo(id); e.leave(); return "" },
	}
}

func (e *execution) enter(s *site) error {
	if e.depth == maxDepth {
		return fmt.Errorf("template, include and tpl calls are nested deeper than the limit of %d; look for endless recursion", maxDepth)
	}
	e.depth++
	e.stack = append(e.stack, frame{site: s})
	return nil
}

func (e *execution) leave() {
	last := len(e.stack) - 1
	if e.stack[last].site != nil {
		e.depth--
	}
	e.stack = e.stack[:last]
}

// unwindTo makes a loop the top frame. A continue in an inner loop's else branch skips that loop's end.
func (e *execution) unwindTo(id int) *loop {
	for {
		if top := e.stack[len(e.stack)-1].loop; top != nil && top.id == id {
			return top
		}
		e.leave()
	}
}

// instrument binds the functions that a tree uses, and rewrites it to report its calls and loops.
func (e *execution) instrument(tree *parse.Tree) {
	numbers := map[parse.Node]int{}
	for _, s := range findSites(tree) {
		numbers[s.node] = len(e.sites)
		e.sites = append(e.sites, s)
	}
	var lists []*parse.ListNode
	inspect(tree.Root, func(node parse.Node) bool {
		switch n := node.(type) {
		case *parse.ListNode:
			lists = append(lists, n)
		case *parse.PipeNode:
			e.rewriteRemember(n)
		case *parse.IdentifierNode:
			if number, isSite := numbers[n]; isSite {
				e.bindSite(n, number)
			} else {
				e.bind(n.Ident)
			}
		}
		return true
	})
	for _, list := range lists {
		nodes := make([]parse.Node, 0, len(list.Nodes))
		for _, node := range list.Nodes {
			nodes = append(nodes, withHooks(node, numbers)...)
		}
		list.Nodes = nodes
	}
}

func withHooks(node parse.Node, sites map[parse.Node]int) []parse.Node {
	at := node.Position()
	switch n := node.(type) {
	case *parse.ActionNode:
		if len(n.Pipe.Decl) == 0 {
			n.Pipe.Cmds = append(n.Pipe.Cmds, hookCommand(at, hookPrint))
		}
	case *parse.TemplateNode:
		return []parse.Node{hookAction(at, hookEnter, sites[n]), n, hookAction(at, hookLeave)}
	case *parse.RangeNode:
		if holdsSite(n.List, sites) {
			n.Pipe.Cmds = append(n.Pipe.Cmds, hookCommand(at, hookLoop, int(at)))
			n.List.Nodes = slices.Insert(n.List.Nodes, 0, hookAction(at, hookNext, int(at)))
			return []parse.Node{n, hookAction(at, hookEnd, int(at))}
		}
	}
	return []parse.Node{node}
}

func holdsSite(list *parse.ListNode, sites map[parse.Node]int) (found bool) {
	inspect(list, func(node parse.Node) bool {
		_, isSite := sites[node]
		found = found || isSite
		return !found
	})
	return found
}

func (e *execution) bind(name string) {
	if e.bound[name] {
		return
	}
	e.bound[name] = true
	if call := e.lookUp(name); call != nil {
		e.set.Funcs(template.FuncMap{name: call})
	}
}

// bindSite gives one call a function of its own, so that the function knows from which site it is called.
func (e *execution) bindSite(identifier *parse.IdentifierNode, number int) {
	name, s := identifier.Ident, e.sites[number]
	call := e.lookUp(name)
	if isGenerator(name) {
		call = e.taint.replayed(name, e.recorded(name, call), call)
	}
	identifier.Ident = name + siteSeparator + strconv.Itoa(number)
	e.set.Funcs(template.FuncMap{identifier.Ident: func(args ...any) (any, error) {
		if err := e.enter(s); err != nil {
			return nil, err
		}
		defer e.leave()
		return call(args...)
	}})
}
