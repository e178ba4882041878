package gotemplate

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template/parse"
)

// pathKeys lead to the maps of labels and annotations, and are not looked up in them.
var pathKeys = []string{"instance", "namespace", "labels", "annotations"}

// withLabels notes which absent labels or annotations a function is asked for, and has index give "" for one.
func (e *execution) withLabels(name string, call function) function {
	if !slices.Contains([]string{"index", "get", "hasKey", "dig", "pluck", "pick"}, name) {
		return call
	}
	return func(args ...any) (any, error) {
		result, err := call(args...)
		direct := slices.ContainsFunc(args, e.isLabels)
		if err != nil || !direct && !e.leadsToLabels(args) {
			return result, err
		}
		for _, arg := range args {
			if key, ok := arg.(string); ok && e.in.DryRun && key != "" && e.labels[key] == nil && (direct || !slices.Contains(pathKeys, key)) {
				e.missingLabels = append(e.missingLabels, key)
			}
		}
		if result == nil && name == "index" {
			return "", nil
		}
		return result, nil
	}
}

func (e *execution) isLabels(value any) bool {
	dict, ok := value.(map[string]any)
	return ok && slices.ContainsFunc(e.labelMaps, func(labels map[string]any) bool {
		return reflect.ValueOf(dict).Pointer() == reflect.ValueOf(labels).Pointer()
	})
}

// leadsToLabels reports whether arguments hold a map, and the key that leads from it to labels or annotations.
func (e *execution) leadsToLabels(args []any) bool {
	leads := func(key string) bool {
		return slices.ContainsFunc(args, func(arg any) bool {
			dict, _ := arg.(map[string]any)
			instance, _ := dict["instance"].(map[string]any)
			namespace, _ := dict["namespace"].(map[string]any)
			return e.isLabels(dict[key]) || e.isLabels(instance[key]) || e.isLabels(namespace[key])
		})
	}
	return slices.ContainsFunc(args, func(arg any) bool {
		key, _ := arg.(string)
		return (key == "labels" || key == "annotations") && leads(key)
	})
}

// dryRun first renders with the given labels, so that defaults take effect. After each failure it makes up the
// labels that the template looked for, and tries again. A failure that remains is the template's own.
func dryRun(in Input, accept func(text []byte) error) error {
	labels := map[string]string{}
	maps.Copy(labels, in.Labels)
	in.Labels = labels
	given := len(labels)
	for {
		e := newExecution(in)
		err := e.render(accept)
		if err == nil || errors.Is(err, ErrTooLarge) {
			return err
		}
		failure := &templateError{}
		if errors.As(err, &failure) && failure.missingKey != "" {
			e.missingLabels = []string{failure.missingKey}
		}
		known := len(labels)
		for _, key := range e.missingLabels {
			if _, ok := labels[key]; !ok {
				labels[key] = fmt.Sprintf("label%d", len(labels)+1)
			}
		}
		if len(labels) > known {
			continue
		}
		if known > given && in.IsLabelDependent != nil && in.IsLabelDependent(err) {
			return nil
		}
		if failure.inBody && failure.missingKey == "" {
			return tolerateIfLabelDependent(in, failure)
		}
		return err
	}
}

// tolerateIfLabelDependent ignores a failure on a line that depends on a label, since a made-up value may have
// caused it. The rest of the template never ran, so its parameters are checked by name instead.
func tolerateIfLabelDependent(in Input, failure *templateError) error {
	trees, err := parseText(bodyName, in.Body)
	if err != nil {
		return err
	}
	lineOf := func(node parse.Node) int { return 1 + strings.Count(in.Body[:node.Position()], "\n") }
	dependsOnLabel, keys := false, []string{"labels"}
	if in.OwnNamespace != nil {
		keys = append(keys, "annotations")
	}
	for _, tree := range trees {
		for _, statement := range labelDependents(tree, keys) {
			inspect(statement, func(node parse.Node) bool {
				_, isCommand := node.(*parse.CommandNode)
				dependsOnLabel = dependsOnLabel || isCommand && lineOf(node) == failure.line
				return !dependsOnLabel
			})
		}
	}
	if !dependsOnLabel {
		return failure
	}
	inspect(trees[bodyName].Root, func(node parse.Node) bool {
		if path := fieldPath(node); err == nil && len(path) > 1 && path[0] == "parameters" {
			if _, ok := in.Parameters[path[1]]; !ok {
				misspelt := &templateError{inBody: true, line: lineOf(node), problem: fmt.Sprintf("map has no entry for key %q", path[1])}
				misspelt.reword(node.String())
				err = misspelt
			}
		}
		return true
	})
	return err
}

// labelDependents returns the statements that read a map under one of the keys, directly or through variables.
func labelDependents(tree *parse.Tree, keys []string) []parse.Node {
	var statements []parse.Node
	derived := map[string]bool{}
	inspect(tree.Root, func(statement parse.Node) bool {
		pipe := pipeOf(statement)
		if pipe == nil {
			return true
		}
		depends := false
		inspect(pipe, func(node parse.Node) bool {
			variable, isVariable := node.(*parse.VariableNode)
			depends = depends || isVariable && derived[variable.Ident[0]] || readsLabels(node, keys)
			return !depends
		})
		if depends {
			statements = append(statements, statement)
			for _, variable := range pipe.Decl {
				derived[variable.Ident[0]] = true
			}
		}
		return true
	})
	return statements
}

func readsLabels(node parse.Node, keys []string) bool {
	if key, ok := node.(*parse.StringNode); ok {
		return slices.Contains(keys, key.Text)
	}
	path := fieldPath(node)
	return slices.ContainsFunc(path, func(key string) bool { return slices.Contains(keys, key) }) && path[0] != "parameters"
}

func fieldPath(node parse.Node) []string {
	switch n := node.(type) {
	case *parse.FieldNode:
		return n.Ident
	case *parse.VariableNode:
		return n.Ident[1:]
	case *parse.ChainNode:
		return n.Field
	default:
		return nil
	}
}
