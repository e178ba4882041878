package input

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// position returns FILE:LINE for a field or, if that was not written, for its nearest parent.
func (o *Object) position(path string) string {
	line, _ := o.locate(path)
	return fmt.Sprintf("%s:%d", o.file, line)
}

// positionInText returns FILE:LINE for a line of the text in a field, or for the field if textLine is 0.
// Only a text in literal style has the same lines as the file.
func (o *Object) positionInText(path string, textLine int) string {
	line, value := o.locate(path)
	if textLine > 0 && value != nil && value.Style&yaml.LiteralStyle != 0 {
		line = o.source.Line + value.Line - 1 + textLine
	}
	return fmt.Sprintf("%s:%d", o.file, line)
}

func (o *Object) locate(path string) (line int, value *yaml.Node) {
	var document yaml.Node
	if yaml.Unmarshal(o.source.Text, &document) != nil || len(document.Content) == 0 {
		return o.source.Line, nil
	}
	if value = document.Content[0]; o.writtenAt != nil {
		path = o.writtenAt(path)
	} else {
		value = o.within(value)
	}
	line = value.Line
	// A name in brackets may have dots in it.
	steps := regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`).FindAllString(path, -1)
	for i, step := range steps {
		steps[i] = strings.Trim(step, "[]")
	}
	for _, step := range o.asWritten(steps) {
		var at *yaml.Node
		at, value = child(value, step)
		if at == nil {
			break
		}
		line = at.Line
	}
	return o.source.Line + line - 1, value
}

// asWritten undoes what inlining did to the positions of declared fields.
func (o *Object) asWritten(steps []string) []string {
	if len(steps) < 4 || !slices.Equal(steps[:3], []string{"spec", "status", "fields"}) {
		return steps
	}
	if index, err := strconv.Atoi(steps[3]); err == nil && index < o.included {
		return []string{"spec", "status", "include"}
	} else if err == nil {
		steps[3] = strconv.Itoa(index - o.included)
	}
	return steps
}

// within finds the object among the items of a List.
func (o *Object) within(root *yaml.Node) *yaml.Node {
	if _, items := child(root, "items"); items != nil {
		for _, item := range items.Content {
			if _, metadata := child(item, "metadata"); text(item, "kind") == o.GetKind() && text(metadata, "name") == o.GetName() {
				return item
			}
		}
	}
	return root
}

// child returns where an entry starts, and its value. A list's entry goes by its index, name or path.
func child(node *yaml.Node, step string) (at, value *yaml.Node) {
	if node == nil {
		return nil, nil
	}
	for i, entry := range node.Content {
		switch {
		case node.Kind == yaml.MappingNode && i%2 == 0 && entry.Value == step:
			return entry, node.Content[i+1]
		case node.Kind == yaml.SequenceNode && (strconv.Itoa(i) == step || text(entry, "name") == step || text(entry, "path") == step):
			return entry, entry
		}
	}
	return nil, nil
}

func text(node *yaml.Node, key string) string {
	if _, value := child(node, key); value != nil {
		return value.Value
	}
	return ""
}
