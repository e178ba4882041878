package v1alpha1

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

// maxParsed bounds a value that is parsed as YAML, since that happens outside the render workers.
const maxParsed = 256 << 10

const actionStart = "{{"

// placeholder matches ${NAME} and ${{NAME}}, with the $ that escapes them if there is one.
var placeholder = regexp.MustCompile(`\$?\$(?:\{\{[^{}$\s]+\}\}|\{[^{}$\s]+\})`)

// substitution works on parsed strings, so a value never becomes YAML unless the Template asks for that.
// What it puts in is not searched again.
type substitution struct {
	values *values
	// used counts the bytes put in so far, of which there may be limit.
	used, limit int64
	// forChart says that the result may go through a chart's tpl, which would run whatever {{ starts.
	forChart bool
}

// walk returns tree with its parameters substituted. With dropEmpty, a key whose whole value was a
// parameter that parsed as null is left out.
func (s *substitution) walk(tree any, dropEmpty bool) (any, error) {
	switch tree := tree.(type) {
	case string:
		return s.scalar(tree)
	case []any:
		list := make([]any, len(tree))
		for i, item := range tree {
			var err error
			if list[i], err = s.walk(item, dropEmpty); err != nil {
				return nil, err
			}
		}
		return list, nil
	case map[string]any:
		return s.walkMap(tree, dropEmpty)
	}
	return tree, nil
}

func (s *substitution) walkMap(tree map[string]any, dropEmpty bool) (map[string]any, error) {
	out := make(map[string]any, len(tree))
	for _, written := range slices.Sorted(maps.Keys(tree)) {
		key, err := s.text(written)
		if err != nil {
			return nil, err
		}
		_, beside := tree[key]
		if _, taken := out[key]; taken || (beside && key != written) {
			return nil, fmt.Errorf("the key %s becomes the same as another beside it; give its parameter another value", written)
		}
		value, err := s.walk(tree[written], dropEmpty)
		if err != nil {
			return nil, err
		}
		if value != nil || tree[written] == nil || !dropEmpty {
			out[key] = value
		}
	}
	return out, nil
}

func (s *substitution) scalar(text string) (any, error) {
	if !strings.HasPrefix(text, "${{") || placeholder.FindString(text) != text {
		return s.text(text)
	}
	value, known, err := s.values.lookup(nameIn(text))
	if !known || err != nil {
		return text, err
	}
	if len(value) > maxParsed {
		return nil, fmt.Errorf("%s: the value is larger than the %d KiB that are parsed as YAML; shorten it", text, maxParsed>>10)
	}
	parsed, err := manifest.Decode([]byte(value))
	if err != nil {
		// Only the position is shown, since the parser's message may quote the value.
		var line string
		if positioned, ok := errors.AsType[*manifest.PositionError](err); ok {
			line = positioned.Position
		}
		return nil, fmt.Errorf("%s: the value is not one YAML document (%s); correct it, or quote it", text, line)
	}
	if err := s.charge(weight(parsed)); err != nil {
		return nil, err
	}
	if s.forChart && !s.values.isDefault(nameIn(text)) && bytes.Contains(object.Encode(parsed), []byte(actionStart)) {
		return nil, actionError(text)
	}
	return parsed, nil
}

func (s *substitution) text(text string) (string, error) {
	return s.escapedText(text, func(value string) string { return value })
}

// escapedText passes each value through escape on its way into text.
func (s *substitution) escapedText(text string, escape func(string) string) (string, error) {
	replaced, err := s.replace(text, func(_, value string) string { return escape(value) })
	if err != nil || !s.forChart || !strings.Contains(strings.ReplaceAll(replaced, `\`, ""), actionStart) {
		return replaced, err
	}
	// Counting also catches an action that a value only completes.
	plain, _ := s.replace(text, func(_, value string) string { return value })
	authors, err := s.replace(text, func(name, value string) string {
		if s.values.isDefault(name) {
			return value
		}
		return " "
	})
	if err == nil && strings.Count(plain, actionStart) > strings.Count(authors, actionStart) {
		err = actionError(strings.Join(placeholder.FindAllString(text, -1), ", "))
	}
	return replaced, err
}

func actionError(placeholders string) error {
	return fmt.Errorf("%s: the value would put %s into the chart's values, where the chart may run it as a template; remove it",
		placeholders, actionStart)
}

func (s *substitution) replace(text string, with func(name, value string) string) (string, error) {
	var failure error
	replaced := placeholder.ReplaceAllStringFunc(text, func(match string) string {
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		value, known, err := s.values.lookup(nameIn(match))
		if err == nil {
			err = s.charge(int64(len(value)))
		}
		if failure == nil {
			failure = err
		}
		if !known || failure != nil {
			return match
		}
		return with(nameIn(match), value)
	})
	return replaced, failure
}

func nameIn(match string) string { return strings.Trim(match, "${}") }

func (s *substitution) charge(size int64) error {
	if s.used += size; s.used > s.limit {
		return fmt.Errorf("the substituted values pass the size limit of %d bytes; shorten them or raise --max-rendered-size", s.limit)
	}
	return nil
}

// weight measures a value with its aliases expanded, as they will be once it is encoded.
func weight(value any) int64 {
	size := int64(len(`"",`))
	switch value := value.(type) {
	case string:
		size += int64(len(value))
	case []any:
		for _, item := range value {
			size += weight(item)
		}
	case map[string]any:
		for key, item := range value {
			size += weight(key) + weight(item)
		}
	}
	return size
}
