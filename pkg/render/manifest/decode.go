package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	yaml "go.yaml.in/yaml/v2"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/templateoperator/template-operator/pkg/kube/yamltext"
)

var (
	yamlPosition  = regexp.MustCompile(`(?s)^line (\d+): (.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	// The library counts lines from 0 in these errors, and from 1 in all others.
	parserProblem = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or|<document start>)`)
)

// Decode reads a text that holds at most one document, of any type. Its error is a *PositionError.
func Decode(text []byte) (any, error) {
	var value any
	for src := range split(text) {
		if src.number > 1 {
			return nil, atLine(src.line, errors.New("expected one document, found a second"))
		}
		decoded, line, err := src.decode()
		if err != nil {
			return nil, atLine(line, err)
		}
		value = decoded
	}
	return value, nil
}

func atLine(line int, err error) error {
	return &PositionError{Position: fmt.Sprintf("line %d", line), Err: err}
}

// decode returns the document as JSON types, or an error and its line in the stream.
func (s source) decode() (value any, line int, err error) {
	var c converter
	if s.isJSON {
		if err := utiljson.Unmarshal(s.text, &value); err != nil {
			return nil, s.line, fmt.Errorf("invalid JSON: %w", err)
		}
	} else {
		s.text, c.restore = yamltext.Shield(s.text)
		if value, err = decodeYAML(s.text); err != nil {
			line, problem := s.explain(err)
			return nil, line, errors.New("invalid YAML: " + problem)
		}
	}
	value = c.convert(value)
	if c.problem != "" {
		return nil, s.line, errors.New(c.problem)
	}
	return value, s.line, nil
}

// decodeYAML uses kubectl's parser, but reads to the end, where kubectl drops what follows the first value.
func decodeYAML(text []byte) (any, error) {
	var value, rest any
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&value); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch err := decoder.Decode(&rest); {
	case errors.Is(err, io.EOF):
		return value, nil
	case err != nil:
		return nil, err
	default:
		return nil, errors.New("a second document starts without ---")
	}
}

// explain moves the library's line into the stream, and rewords the errors that quote a value.
func (s source) explain(err error) (line int, problem string) {
	problem = strings.TrimPrefix(err.Error(), "yaml: ")
	if match := yamlPosition.FindStringSubmatch(problem); match != nil {
		line, _ = strconv.Atoi(match[1])
		if !parserProblem.MatchString(match[2]) {
			line--
		}
		last := bytes.Count(bytes.TrimRight(s.text, "\r\n"), []byte("\n"))
		return s.line + min(line, last), match[2]
	}
	if match := unknownAnchor.FindStringSubmatch(problem); match != nil {
		before, _, _ := bytes.Cut(s.text, []byte("*"+match[1]))
		return s.line + bytes.Count(before, []byte("\n")), "a value starts with * but names no anchor of this document; quote it"
	}
	switch {
	case strings.HasPrefix(problem, "invalid map key"):
		problem = "a map or a list is used as a key; quote a value that starts with { or ["
	case strings.HasPrefix(problem, "cannot decode"):
		problem = "a value does not fit its !! tag"
	}
	return s.line, problem
}

// converter gives decoded YAML the types that it would have after a trip through JSON. It shares
// strings instead of making that trip, so an alias costs nothing until its size has been checked.
type converter struct {
	// restore, if set, undoes the shielding of the text.
	restore func(string) string
	problem string
}

func (c *converter) text(parsed string) string {
	if c.restore == nil {
		return parsed
	}
	return c.restore(parsed)
}

// refuse records a problem. Of several it keeps the first in alphabetical order, so that the result does not
// depend on map order.
func (c *converter) refuse(problem string) {
	if c.problem == "" || problem < c.problem {
		c.problem = problem
	}
}

func (c *converter) convert(value any) any {
	switch v := value.(type) {
	case map[any]any:
		object := make(map[string]any, len(v))
		for key, item := range v {
			object[c.key(key)] = c.convert(item)
		}
		if len(object) < len(v) {
			c.refuse("a map holds the same key both quoted and unquoted; remove one")
		}
		return object
	case map[string]any:
		for key, item := range v {
			v[key] = c.convert(item)
		}
	case []any:
		for i, item := range v {
			v[i] = c.convert(item)
		}
	case string:
		return c.text(v)
	case int:
		return int64(v)
	case uint64:
		return float64(v)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			c.refuse(".inf and .nan are not valid numbers in an object; quote them")
		} else if v == math.Trunc(v) && math.Abs(v) < math.MaxInt64 {
			return int64(v)
		}
	}
	return value
}

func (c *converter) key(key any) string {
	switch k := key.(type) {
	case string:
		return c.text(k)
	case float64:
		return strconv.FormatFloat(k, 'g', -1, 32)
	case nil:
		c.refuse("a map has a null key; quote it")
	}
	return fmt.Sprint(key)
}
