package fields

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/jsonpath"
	"github.com/templateoperator/template-operator/pkg/status/internal/values"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

var roots = []string{"metadata", "status", "instance", "namespace", "parameters", "spec", "outputs", "external", "children"}

// parsePath reads a condition's dot path.
func parsePath(field string) (*jsonpath.Path, error) {
	path, err := jsonpath.Parse("." + strings.TrimPrefix(field, "."))
	if err != nil {
		return nil, fmt.Errorf("%q is neither a dot path nor a template: %w", clip(field), err)
	}
	if fields := path.Fields(); len(fields) == 0 || !slices.Contains(roots, fields[0]) {
		return nil, fmt.Errorf("%q must start with one of %s", clip(field), strings.Join(roots, ", "))
	}
	return path, nil
}

// test is one operator of a condition.
type test struct {
	operator string
	operands []string
	// malformed says that an operand is not a scalar.
	malformed bool
	holds     predicate
}

type predicate func(value string, operands []string) (bool, error)

func testsOf(c v2alpha1.FieldCondition) []test {
	return slices.DeleteFunc([]test{
		scalarTest("equals", among, listOf(c.Equals)),
		scalarTest("notEquals", not(among), listOf(c.NotEquals)),
		textTest("contains", plain(strings.Contains), c.Contains),
		textTest("notContains", not(plain(strings.Contains)), c.NotContains),
		textTest("prefix", plain(strings.HasPrefix), c.Prefix),
		textTest("suffix", plain(strings.HasSuffix), c.Suffix),
		textTest("regex", matches, c.Regex),
		flagTest("exists", exists, c.Exists),
		flagTest("notExists", not(exists), c.NotExists),
		scalarTest("in", among, c.In),
		scalarTest("notIn", not(among), c.NotIn),
		scalarTest("greaterThan", ordered(1), listOf(c.GreaterThan)),
		scalarTest("greaterThanOrEqual", ordered(1, 0), listOf(c.GreaterThanOrEqual)),
		scalarTest("lessThan", ordered(-1), listOf(c.LessThan)),
		scalarTest("lessThanOrEqual", ordered(-1, 0), listOf(c.LessThanOrEqual)),
	}, func(t test) bool { return len(t.operands) == 0 })
}

func listOf(raw *apiextensionsv1.JSON) []apiextensionsv1.JSON {
	if raw == nil {
		return nil
	}
	return []apiextensionsv1.JSON{*raw}
}

func scalarTest(operator string, holds predicate, operands []apiextensionsv1.JSON) test {
	t := test{operator: operator, holds: holds}
	for _, raw := range operands {
		var value any
		if json.Unmarshal(raw.Raw, &value) != nil || !values.IsScalar(value) {
			t.malformed, value = true, nil
		}
		t.operands = append(t.operands, values.Text(value))
	}
	return t
}

func textTest(operator string, holds predicate, operand *string) test {
	if operand == nil {
		return test{}
	}
	return test{operator: operator, holds: holds, operands: []string{*operand}}
}

func flagTest(operator string, holds predicate, flag *bool) test {
	if flag == nil {
		return test{}
	}
	return test{operator: operator, holds: holds, operands: []string{strconv.FormatBool(*flag)}}
}

// templated reports whether an operand is run before it is used. Braces mean something else in a regex.
func (t test) templated(operand string) bool { return t.operator != "regex" && isTemplate(operand) }

// check finds the faults of literal operands by trying them.
func (t test) check() error {
	if t.malformed {
		return errors.New("an operand must be a string, a number or a boolean")
	}
	if slices.ContainsFunc(t.operands, t.templated) {
		return nil
	}
	_, err := t.holds("", t.operands)
	return err
}

func not(p predicate) predicate {
	return func(value string, operands []string) (bool, error) {
		holds, err := p(value, operands)
		return !holds, err
	}
}

func plain(holds func(value, operand string) bool) predicate {
	return func(value string, operands []string) (bool, error) { return holds(value, operands[0]), nil }
}

func among(value string, operands []string) (bool, error) {
	return slices.Contains(operands, value), nil
}

func exists(value string, operands []string) (bool, error) {
	return (value != "") == (operands[0] == "true"), nil
}

func matches(value string, operands []string) (bool, error) {
	return regexp.MatchString(operands[0], value)
}

// ordered makes a numeric test that holds for the given results of cmp.Compare.
func ordered(results ...int) predicate {
	return func(value string, operands []string) (bool, error) {
		bound, err := parseNumber(operands[0])
		if err != nil || strings.TrimSpace(value) == "" {
			return false, err
		}
		number, err := parseNumber(value)
		return err == nil && slices.Contains(results, cmp.Compare(number, bound)), err
	}
}

func parseNumber(text string) (float64, error) {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, fmt.Errorf("%q is not a number", clip(text))
	}
	// Adding zero turns -0, which the API server would give back as 0, into 0.
	return number + 0, nil
}

// typed converts a field's text. Empty text of any type but string gives nil.
func typed(text string, as v2alpha1.StatusFieldType) (any, error) {
	trimmed := strings.TrimSpace(text)
	switch {
	case as == "" || as == v2alpha1.StatusFieldString:
		return strings.ToValidUTF8(text, "\uFFFD"), nil
	case as != v2alpha1.StatusFieldInt && as != v2alpha1.StatusFieldFloat && as != v2alpha1.StatusFieldBool:
		return nil, fmt.Errorf("type %q is not one of string, int, float and bool", clip(string(as)))
	case trimmed == "":
		return nil, nil
	case as == v2alpha1.StatusFieldFloat:
		return parseNumber(text)
	case as == v2alpha1.StatusFieldInt:
		integer, err := strconv.ParseInt(trimmed, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%q is not an int", clip(text))
		}
		return integer, nil
	}
	parsed, err := strconv.ParseBool(strings.ToLower(trimmed))
	if err != nil {
		return nil, fmt.Errorf("%q is not a bool (true or false)", clip(text))
	}
	return parsed, nil
}

// clip shortens a user's text for a message.
func clip(text string) string { return messages.Cut(text, 80) }
