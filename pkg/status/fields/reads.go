package fields

import (
	"slices"
	"strings"
	"text/template/parse"

	"github.com/templateoperator/template-operator/pkg/render/gotext"
	namespacereads "github.com/templateoperator/template-operator/pkg/render/reads"
)

// reads lists paths into the context. Each stands for everything below it, so the empty path is all.
type reads [][]string

func (r *reads) add(path []string) {
	path = slices.Clone(path)
	if len(path) > 0 && path[0] == "spec" {
		path[0] = "parameters"
	}
	*r = append(*r, path)
}

// overlaps reports whether something at or below a path may be read.
func (r reads) overlaps(path ...string) bool {
	return slices.ContainsFunc(r, func(read []string) bool {
		shared := min(len(read), len(path))
		return slices.Equal(read[:shared], path[:shared])
	})
}

// mentions reports whether a path is read by name, and not only as part of a parent.
func (r reads) mentions(path ...string) bool {
	return slices.ContainsFunc(r, func(read []string) bool { return len(read) >= len(path) && slices.Equal(read[:len(path)], path) })
}

func isTemplate(text string) bool { return strings.Contains(text, "{{") }

// templateReads may return more than a template reads. A template that does not parse reads nothing, since it never runs.
func templateReads(text string) reads {
	if !isTemplate(text) {
		return nil
	}
	tree := parse.New(templateName)
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "", "", map[string]*parse.Tree{}); err != nil {
		return nil
	}
	var r reads
	r.walk(tree.Root, true)
	// Unlike the other roots, .namespace is there only if it is named, which may be through a variable or a define.
	if !r.mentions("namespace") && namespacereads.Of(text, func() map[string]any { return nil }).Any() {
		r.add([]string{"namespace"})
	}
	return r
}

// walk follows dot only while it is the whole context. Any other dot, variable or argument of a define
// comes from a pipeline, whose reads already cover everything below them.
func (r *reads) walk(node parse.Node, atRoot bool) {
	if path, ok := rootPath(node, atRoot); ok {
		r.add(path)
	}
	switch n := node.(type) {
	case *parse.ListNode:
		for _, child := range n.Nodes {
			r.walk(child, atRoot)
		}
	case *parse.ActionNode:
		r.walk(n.Pipe, atRoot)
	case *parse.TemplateNode:
		if n.Pipe != nil {
			r.walk(n.Pipe, atRoot)
		}
	case *parse.PipeNode:
		for _, command := range n.Cmds {
			r.command(command.Args, atRoot)
		}
	case *parse.ChainNode:
		r.walk(n.Node, atRoot)
	}
	if branch := gotext.Branch(node); branch != nil {
		r.walk(branch.Pipe, atRoot)
		r.walk(branch.List, atRoot && node.Type() == parse.NodeIf)
		if branch.ElseList != nil {
			r.walk(branch.ElseList, atRoot)
		}
	}
}

// command follows index with literal keys, which is how a name with a hyphen is read.
func (r *reads) command(args []parse.Node, atRoot bool) {
	if function, ok := args[0].(*parse.IdentifierNode); ok && function.Ident == "index" && len(args) > 1 {
		if path, ok := rootPath(args[1], atRoot); ok {
			for args = args[2:]; len(args) > 0; args = args[1:] {
				key, isLiteral := args[0].(*parse.StringNode)
				if !isLiteral {
					break
				}
				path = append(slices.Clip(path), key.Text)
			}
			r.add(path)
		}
	}
	for _, arg := range args {
		r.walk(arg, atRoot)
	}
}

func rootPath(node parse.Node, atRoot bool) ([]string, bool) {
	switch n := node.(type) {
	case *parse.DotNode:
		return nil, atRoot
	case *parse.FieldNode:
		return n.Ident, atRoot
	case *parse.VariableNode:
		return n.Ident[1:], n.Ident[0] == "$"
	}
	return nil, false
}
