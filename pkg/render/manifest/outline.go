package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	yaml "go.yaml.in/yaml/v3"

	"github.com/templateoperator/template-operator/pkg/kube/yamltext"
)

// Outline reduces a stream to its documents, keys and list items, so that two streams that differ
// only in scalar values have the same outline. A repeated key counts each time, and keys are told
// apart by their letters and digits alone. The documents need not be Kubernetes objects.
func Outline(text []byte) (string, error) {
	var out strings.Builder
	for src := range split(text) {
		var err error
		if src.isJSON {
			decoder := json.NewDecoder(bytes.NewReader(src.text))
			decoder.UseNumber()
			err = outlineJSON(&out, decoder)
		} else {
			var root yaml.Node
			err = yaml.Unmarshal(bytes.Map(asPlainText, src.text), &root)
			for _, node := range root.Content {
				outlineYAML(&out, node)
			}
		}
		if err != nil {
			return "", fmt.Errorf("document %d: %w", src.number, err)
		}
		out.WriteByte('\n')
	}
	return out.String(), nil
}

// asPlainText gives the characters that decode shields the part that they have there: none in the structure.
func asPlainText(r rune) rune {
	if yamltext.IsFragile(r) {
		return '_'
	}
	return r
}

func outlineYAML(out *strings.Builder, node *yaml.Node) {
	switch node.Kind {
	case yaml.MappingNode:
		out.WriteByte('{')
		for i, child := range node.Content {
			if i%2 == 0 && child.Kind == yaml.ScalarNode {
				outlineKey(out, child.Value)
			} else {
				outlineYAML(out, child)
			}
		}
		out.WriteByte('}')
	case yaml.SequenceNode:
		out.WriteByte('[')
		for _, child := range node.Content {
			outlineYAML(out, child)
		}
		out.WriteByte(']')
	case yaml.AliasNode:
		out.WriteString("*" + node.Value + " ")
	default:
		out.WriteByte('.')
	}
}

func outlineJSON(out *strings.Builder, decoder *json.Decoder) error {
	token, err := decoder.Token()
	open, ok := token.(json.Delim)
	if err != nil || !ok {
		out.WriteByte('.')
		return err
	}
	out.WriteString(open.String())
	for decoder.More() {
		if open == '{' {
			key, err := decoder.Token()
			if err != nil {
				return err
			}
			outlineKey(out, fmt.Sprint(key))
		}
		if err := outlineJSON(out, decoder); err != nil {
			return err
		}
	}
	token, err = decoder.Token()
	fmt.Fprint(out, token)
	return err
}

func outlineKey(out *strings.Builder, key string) {
	for _, r := range key {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			out.WriteRune(r)
		}
	}
	out.WriteByte(':')
}
