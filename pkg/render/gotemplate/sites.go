package gotemplate

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"github.com/templateoperator/template-operator/pkg/render/generated"
	"github.com/templateoperator/template-operator/pkg/render/gotext"
)

var (
	indentCall = regexp.MustCompile(`\b(n?)indent (\d{1,2})\b`)
	notInToken = regexp.MustCompile(`[^\w.$]+`)
)

// site is a call of a generator, or a call that may lead to one: template, include or tpl.
//
// Its identity comes from the template's text and not from the output, so no parameter changes it.
// Records store these identities: deriving them differently needs a new record version.
type site struct {
	node   parse.Node
	sketch *sketch
	// variable takes the value, if the action does not print it.
	variable string
	// label is the string just before the call, as in dict "admin" (randAlpha 8).
	label string
	// call is the text of a template, include or tpl call. Its arguments distinguish it from similar calls.
	call string
	// offset is where the value is first printed in the sketch, or -1.
	offset int

	// These are set by describeSites.
	id, name, object, field string
}

// sketch is a template's text with a token for each printing action and without its logic. It looks
// enough like the output to tell which object and field an action belongs to.
type sketch struct {
	define string
	text   strings.Builder
	sites  []*site
	// unprinted holds, by variable, the sites whose value it carries.
	unprinted map[string][]*site
}

func findSites(tree *parse.Tree) []*site {
	s := &sketch{define: tree.Name, unprinted: map[string][]*site{}}
	inspect(tree.Root, func(node parse.Node) bool {
		switch n := node.(type) {
		case *parse.TextNode:
			s.text.Write(n.Text)
		case *parse.PipeNode:
			return false
		case *parse.TemplateNode:
			s.sites = append(s.sites, &site{node: n, sketch: s, label: n.Name, call: n.String(), offset: -1})
			s.print(n.String(), append(s.carried(n.Pipe), s.sites[len(s.sites)-1]))
		default:
			if pipe := pipeOf(node); pipe != nil {
				s.statement(pipe, gotext.Branch(node) != nil)
			}
		}
		return true
	})
	return s.sites
}

func (s *sketch) statement(pipe *parse.PipeNode, isBranch bool) {
	known := len(s.sites)
	carried := s.carried(pipe)
	if len(pipe.Decl) == 0 && !isBranch {
		s.print(pipe.String(), carried)
		return
	}
	variable := "."
	if len(pipe.Decl) > 0 {
		variable = pipe.Decl[len(pipe.Decl)-1].Ident[0]
	}
	for _, added := range s.sites[known:] {
		added.variable = variable
	}
	switch {
	case variable == ".":
		// The next action stands in for the body of an if or with, but a test prints no variable.
		s.unprinted["."] = append(s.unprinted["."], s.sites[known:]...)
	case pipe.IsAssign:
		s.unprinted[variable] = append(s.unprinted[variable], carried...)
	default:
		s.unprinted[variable] = carried
	}
}

// carried adds the sites in a pipeline, and returns them with the unprinted ones in its variables.
func (s *sketch) carried(pipe *parse.PipeNode) []*site {
	if pipe == nil {
		return nil
	}
	var sites []*site
	labels := map[parse.Node]string{}
	inspect(pipe, func(node parse.Node) bool {
		switch n := node.(type) {
		case *parse.VariableNode:
			for _, held := range s.unprinted[n.Ident[0]] {
				if held.offset < 0 && !slices.Contains(sites, held) {
					sites = append(sites, held)
				}
			}
		case *parse.CommandNode:
			labelArguments(n, labels)
		case *parse.IdentifierNode:
			if nested := n.Ident == "include" || n.Ident == "tpl"; nested || isGenerator(n.Ident) {
				added := &site{node: n, sketch: s, label: labels[n], offset: -1}
				if nested {
					added.call = pipe.String()
				}
				s.sites, sites = append(s.sites, added), append(sites, added)
			}
		}
		return true
	})
	return sites
}

// labelArguments labels what dict and set store under a literal key.
func labelArguments(command *parse.CommandNode, labels map[parse.Node]string) {
	if name, ok := command.Args[0].(*parse.IdentifierNode); !ok || name.Ident != "dict" && name.Ident != "set" {
		return
	}
	for i, arg := range command.Args[1:] {
		if key, ok := command.Args[i].(*parse.StringNode); ok {
			inspect(arg, func(node parse.Node) bool {
				labels[node] += key.Text + "/"
				return true
			})
		}
	}
}

func (s *sketch) print(action string, carried []*site) {
	if match := indentCall.FindStringSubmatch(action); match != nil {
		if match[1] == "n" {
			s.text.WriteByte('\n')
		}
		width, _ := strconv.Atoi(match[2])
		s.text.WriteString(strings.Repeat(" ", width))
	}
	for _, printed := range append(carried, s.unprinted["."]...) {
		if printed.offset < 0 {
			printed.offset = s.text.Len()
		}
	}
	delete(s.unprinted, ".")
	s.text.WriteString("<" + notInToken.ReplaceAllString(action, "_") + ">")
}

// maxSpellings bounds the result of withFormerNames, which doubles with each renamed parameter in its text.
const maxSpellings = 64

// withFormerNames returns what a part of a sketch may have been while its parameters had the names that are now aliases.
func withFormerNames(text string, aliases map[string]string) []string {
	spellings := []string{text}
	for _, alias := range slices.Sorted(maps.Keys(aliases)) {
		current, former := notInToken.ReplaceAllString(aliases[alias], "_"), notInToken.ReplaceAllString(alias, "_")
		// These come before the name in a field, in a call of index, and under with or a variable.
		for _, before := range []string{"parameters.", "parameters_", "."} {
			for _, spelling := range spellings {
				for _, after := range []string{">", ".", "_"} {
					spelling = strings.ReplaceAll(spelling, before+current+after, before+former+after)
				}
				if len(spellings) <= maxSpellings && !slices.Contains(spellings, spelling) {
					spellings = append(spellings, spelling)
				}
			}
		}
	}
	return spellings[1:]
}

// describeSites gives the sites loaded so far their identity. Templates without generators never need it.
func (e *execution) describeSites() {
	type duplicate struct {
		sketch *sketch
		id     string
	}
	duplicates := map[duplicate]int{}
	for _, s := range e.sites[e.described:] {
		var key, path string
		if s.offset >= 0 {
			s.object, path, key = locate(s.sketch.text.String(), s.offset)
			s.field = strings.Join([]string{s.sketch.define, s.object, path, key, s.label}, "\n")
		}
		if s.variable != "" {
			key = s.variable
		}
		s.name = generated.Digest(s.sketch.define, key, s.label)
		function := ""
		if identifier, ok := s.node.(*parse.IdentifierNode); ok {
			function, _, _ = strings.Cut(identifier.Ident, siteSeparator)
		}
		same := duplicate{s.sketch, generated.Digest(function, s.name, s.field, s.call)}
		s.id = generated.Digest(same.id, strconv.Itoa(duplicates[same]))
		duplicates[same]++
		e.in.Store.Declare(s.id)
	}
	e.described = len(e.sites)
}
