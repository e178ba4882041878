// Package jsonpath runs JSONPath over unstructured data. It uses client-go's parser but not its
// evaluator, which visits maps in random order and lets one short list end a whole search.
package jsonpath

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/util/jsonpath"
)

// Path is one parsed expression. It is safe for concurrent use.
type Path struct {
	nodes []jsonpath.Node
}

// Part is a piece of a JSONPath template: literal text or, if Path is set, an expression.
type Part struct {
	Text string
	Path *Path
}

// Parse reads an expression that starts with a dot and has no braces.
func Parse(text string) (*Path, error) {
	if !strings.HasPrefix(text, ".") {
		return nil, errors.New("it must start with a dot and have no braces, as in .metadata.name")
	}
	parts, err := ParseTemplate("{" + text + "}")
	if err != nil {
		return nil, err
	}
	if len(parts) != 1 {
		return nil, errors.New("it must be one expression, without braces")
	}
	return parts[0].Path, nil
}

// quotedKey matches ['a.b/c'] and ["a.b/c"], in which the parser would take each dot for a step.
var quotedKey = regexp.MustCompile(`\[(?:'([^']*)'|"([^"]*)")\]`)

// ParseTemplate reads text with expressions in braces, such as {.metadata.namespace}/{.metadata.name}.
func ParseTemplate(text string) ([]Part, error) {
	text = quotedKey.ReplaceAllStringFunc(text, func(match string) string {
		key := strings.ReplaceAll(match[2:len(match)-2], `\.`, ".")
		return "['" + strings.ReplaceAll(key, ".", `\.`) + "']"
	})
	parser, err := jsonpath.Parse("query", text)
	if err != nil {
		return nil, err
	}
	var parts []Part
	for _, node := range parser.Root.Nodes {
		switch node := node.(type) {
		case *jsonpath.TextNode:
			parts = append(parts, Part{Text: node.Text})
		case *jsonpath.ListNode:
			if err := check(node.Nodes); err != nil {
				return nil, err
			}
			parts = append(parts, Part{Path: &Path{nodes: node.Nodes}})
		}
	}
	return parts, nil
}

var operators = []string{"exists", "==", "!=", "<", "<=", ">", ">="}

// check refuses expressions that the parser accepts but that have no clear meaning.
func check(nodes []jsonpath.Node) error {
	var errs []error
	for _, node := range nodes {
		switch node := node.(type) {
		case *jsonpath.IdentifierNode:
			return fmt.Errorf("the word %q is not supported; quote a string, and compare with == != < <= > or >=", node.Name)
		case *jsonpath.TextNode, *jsonpath.IntNode, *jsonpath.FloatNode, *jsonpath.BoolNode:
			if len(nodes) > 1 {
				return errors.New("a literal stands beside a path with no operator between them")
			}
		case *jsonpath.FilterNode:
			if !slices.Contains(operators, node.Operator) {
				return fmt.Errorf("unknown filter operator %q; use == != < <= > or >=", node.Operator)
			}
			errs = append(errs, check(node.Left.Nodes), check(node.Right.Nodes))
		case *jsonpath.ArrayNode:
			if step := node.Params[2]; step.Known && step.Value <= 0 {
				return errors.New("a slice's step must be greater than 0")
			}
		case *jsonpath.UnionNode:
			for _, branch := range node.Nodes {
				errs = append(errs, check(branch.Nodes))
			}
		case *jsonpath.ListNode:
			errs = append(errs, check(node.Nodes))
		}
	}
	return errors.Join(errs...)
}

// Plural reports whether the path may match any number of values, rather than one at most.
func (p *Path) Plural() bool {
	return slices.ContainsFunc(p.nodes, func(node jsonpath.Node) bool {
		switch node := node.(type) {
		case *jsonpath.WildcardNode, *jsonpath.RecursiveNode, *jsonpath.FilterNode, *jsonpath.UnionNode:
			return true
		case *jsonpath.ArrayNode:
			return !node.Params[1].Derived
		}
		return false
	})
}

// Fields returns the plain field names with which the path starts.
func (p *Path) Fields() []string {
	var names []string
	for _, node := range p.nodes {
		field, ok := node.(*jsonpath.FieldNode)
		if !ok {
			break
		}
		names = append(names, field.Value)
	}
	return names
}
