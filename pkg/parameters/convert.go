package parameters

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	goyaml "go.yaml.in/yaml/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/yamltext"
)

// maxExpanded bounds YAML text once its aliases are expanded, since it is parsed in the manager.
const maxExpanded = 4 << 20

// decode reads a JSON value, with integers as int64.
func decode(raw *apiextensionsv1.JSON) (any, error) {
	var value any
	if len(raw.Raw) == 0 {
		return nil, nil
	}
	err := json.Unmarshal(raw.Raw, &value)
	return value, err
}

// Text formats a scalar as a template would print it, and anything else as JSON.
func Text(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return string(object.Encode(value))
}

// zero is the value of an optional parameter that has none. A number's is "", so that a template can
// tell it from 0.
func zero(declared v2alpha1.ParameterType) any {
	switch declared {
	case v2alpha1.ParameterTypeBool:
		return false
	case v2alpha1.ParameterTypeArray:
		return []any{}
	case v2alpha1.ParameterTypeObject:
		return map[string]any{}
	}
	return ""
}

// convert returns value as the declared type. Its error completes a sentence that starts with the
// value, and never repeats the value, which may be secret.
func convert(value any, declared v2alpha1.ParameterType) (any, error) {
	switch declared {
	case v2alpha1.ParameterTypeString:
		switch value.(type) {
		case string, bool, int64, float64:
			return Text(value), nil
		}
		return nil, errors.New("is not a string")
	case v2alpha1.ParameterTypeNumber:
		return toNumber(value)
	case v2alpha1.ParameterTypeBool:
		parsed, err := strconv.ParseBool(strings.ToLower(strings.TrimSpace(Text(value))))
		if err != nil {
			return nil, errors.New("is not a bool (true, t or 1; false, f or 0)")
		}
		return parsed, nil
	case v2alpha1.ParameterTypeArray:
		return toStructure[[]any](value, "an array")
	case v2alpha1.ParameterTypeObject:
		return toStructure[map[string]any](value, "an object")
	}
	return value, nil
}

var decimal = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

func toNumber(value any) (any, error) {
	text := strings.TrimSpace(Text(value))
	if !decimal.MatchString(text) {
		return nil, errors.New("is not a number")
	}
	integer, err := strconv.ParseInt(text, 10, 64)
	if err == nil {
		return integer, nil
	}
	number, floatErr := strconv.ParseFloat(text, 64)
	if errors.Is(err, strconv.ErrRange) || floatErr != nil {
		return nil, errors.New("is too large for a 64-bit number; declare the parameter as a string")
	}
	if number == math.Trunc(number) && math.Abs(number) <= 1<<53 {
		return int64(number), nil
	}
	return number, nil
}

func toStructure[T any](value any, wanted string) (any, error) {
	if text, ok := value.(string); ok {
		var err error
		if value, err = parse(text); err != nil {
			return nil, fmt.Errorf("is not %s: %w", wanted, err)
		}
	}
	if _, ok := value.(T); !ok {
		return nil, fmt.Errorf("is not %s", wanted)
	}
	return value, nil
}

var errSyntax = errors.New("it is neither JSON nor one YAML document")

func parse(text string) (any, error) {
	var value any
	if json.Unmarshal([]byte(text), &value) == nil {
		return value, nil
	}
	shielded, restore := yamltext.Shield([]byte(text))
	var root, second goyaml.Node
	decoder := goyaml.NewDecoder(bytes.NewReader(shielded))
	if decoder.Decode(&root) != nil {
		return nil, errSyntax
	}
	if decoder.Decode(&second) == nil && second.Content[0].Tag != "!!null" {
		return nil, errSyntax
	}
	if budget := maxExpanded; !fits(&root, &budget, 0) {
		return nil, fmt.Errorf("its YAML aliases expand it past %d MiB", maxExpanded>>20)
	}
	data, err := yaml.YAMLToJSON(shielded)
	if restore != nil {
		data = []byte(restore(string(data)))
	}
	if err != nil || json.Unmarshal(data, &value) != nil {
		return nil, errSyntax
	}
	return value, nil
}

// fits subtracts a node's size, with its aliases expanded, from budget, and reports whether any is left.
// depth stops an alias that contains itself.
func fits(node *goyaml.Node, budget *int, depth int) bool {
	*budget -= len(node.Value) + 1
	if *budget < 0 || depth > 1000 {
		return false
	}
	if node.Alias != nil {
		return fits(node.Alias, budget, depth+1)
	}
	for _, child := range node.Content {
		if !fits(child, budget, depth+1) {
			return false
		}
	}
	return true
}
