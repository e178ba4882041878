package gotemplate

import (
	"text/template/parse"

	"github.com/templateoperator/template-operator/pkg/render/gotext"
)

// inspect visits a node and, while visit returns true, the nodes below it, in the order of the text.
func inspect(node parse.Node, visit func(parse.Node) bool) {
	if !visit(node) {
		return
	}
	switch n := node.(type) {
	case *parse.ListNode:
		for _, child := range n.Nodes {
			inspect(child, visit)
		}
	case *parse.PipeNode:
		for _, command := range n.Cmds {
			inspect(command, visit)
		}
	case *parse.CommandNode:
		for _, arg := range n.Args {
			inspect(arg, visit)
		}
	case *parse.ChainNode:
		inspect(n.Node, visit)
	}
	if pipe := pipeOf(node); pipe != nil {
		inspect(pipe, visit)
	}
	if branch := gotext.Branch(node); branch != nil {
		inspect(branch.List, visit)
		if branch.ElseList != nil {
			inspect(branch.ElseList, visit)
		}
	}
}

// pipeOf returns the pipeline that a statement evaluates, if it has one.
func pipeOf(node parse.Node) *parse.PipeNode {
	switch n := node.(type) {
	case *parse.ActionNode:
		return n.Pipe
	case *parse.TemplateNode:
		return n.Pipe
	}
	if branch := gotext.Branch(node); branch != nil {
		return branch.Pipe
	}
	return nil
}

// hookCommand calls a hook. Its arguments print as hookPrefix, so that explain leaves them out too.
func hookCommand(at parse.Pos, name string, args ...int) *parse.CommandNode {
	command := &parse.CommandNode{NodeType: parse.NodeCommand, Pos: at, Args: []parse.Node{parse.NewIdentifier(name).SetPos(at)}}
	for _, arg := range args {
		command.Args = append(command.Args,
			&parse.NumberNode{NodeType: parse.NodeNumber, Pos: at, IsInt: true, Int64: int64(arg), Text: hookPrefix})
	}
	return command
}

func hookAction(at parse.Pos, name string, args ...int) parse.Node {
	pipe := &parse.PipeNode{NodeType: parse.NodePipe, Pos: at, Cmds: []*parse.CommandNode{hookCommand(at, name, args...)}}
	return &parse.ActionNode{NodeType: parse.NodeAction, Pos: at, Pipe: pipe}
}
