package outputs

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/pkg/kube/jsonpath"
	"github.com/templateoperator/template-operator/pkg/status/internal/values"
)

var errTooLarge = errors.New("is too large")

// expression is a parsed JSONPath template.
type expression struct {
	text  string
	parts []jsonpath.Part
}

func parseExpression(text string) (expression, error) {
	parts, err := jsonpath.ParseTemplate(text)
	if err != nil {
		return expression{}, fmt.Errorf("%q is not a JSONPath template: %w", text, err)
	}
	return expression{text: text, parts: parts}, nil
}

// parseQuery refuses plain text, which is nearly always a path that lacks its braces.
func parseQuery(text string) (expression, error) {
	e, err := parseExpression(text)
	if err == nil && !slices.ContainsFunc(e.parts, func(part jsonpath.Part) bool { return part.Path != nil }) {
		err = fmt.Errorf("%q has no JSONPath; put it in braces, as in {.metadata.name}", text)
	}
	return e, err
}

// value formats a field. A path that may match several values always gives a JSON array.
func (e expression) value(data any, limit int) (string, error) {
	return e.format(data, limit, func(path *jsonpath.Path, found []any) (any, error) {
		if path.Plural() {
			return found, nil
		}
		if len(found) == 0 {
			return nil, errors.New("matches nothing")
		}
		return found[0], nil
	})
}

// name formats a name or a key, in which each path must match one scalar.
func (e expression) name(data any) (string, error) {
	const longest = 1024
	return e.format(data, longest, func(_ *jsonpath.Path, found []any) (any, error) {
		if len(found) == 0 {
			return nil, errors.New("matches nothing")
		}
		if len(found) > 1 || !values.IsScalar(found[0]) {
			return nil, errors.New("must match one string, number or boolean")
		}
		return found[0], nil
	})
}

func (e expression) format(data any, limit int, choose func(*jsonpath.Path, []any) (any, error)) (string, error) {
	var text strings.Builder
	for _, part := range e.parts {
		if part.Path == nil {
			text.WriteString(part.Text)
			continue
		}
		found, err := part.Path.Find(data)
		if err != nil {
			return "", fmt.Errorf("%s: %w", e.text, err)
		}
		value, err := choose(part.Path, found)
		if err == nil && values.Exceeds(value, limit-text.Len()) {
			err = errTooLarge
		}
		if err != nil {
			return "", fmt.Errorf("%s %w", e.text, err)
		}
		text.WriteString(values.Text(value))
	}
	return text.String(), nil
}

// readsNamespace reports whether a path of the expression starts with .namespace.
func (e expression) readsNamespace() bool {
	return slices.ContainsFunc(e.parts, func(part jsonpath.Part) bool {
		return part.Path != nil && slices.Index(part.Path.Fields(), "namespace") == 0
	})
}

// reads reports whether the expression, as an object's name or namespace, may read a parameter.
func (e expression) reads(parameter string) bool {
	return slices.ContainsFunc(e.parts, func(part jsonpath.Part) bool {
		if part.Path == nil {
			return false
		}
		fields := part.Path.Fields()
		if len(fields) == 0 {
			return part.Path.Plural()
		}
		return fields[0] == "parameters" && (len(fields) == 1 || fields[1] == parameter)
	})
}
