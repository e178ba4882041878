package offline

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// settings holds the values of --set, and the names that the rendered Templates declare.
type settings struct {
	values   map[string]string
	declared []string
}

func parseSettings(texts []string) (*settings, error) {
	s := &settings{values: map[string]string{}}
	for _, text := range texts {
		name, value, complete := strings.Cut(text, "=")
		if !complete || name == "" {
			return nil, fmt.Errorf("--set %s: expected NAME=VALUE", text)
		}
		s.values[name] = value
	}
	return s, nil
}

// lookup returns the value for a declared parameter, if it has one.
func (s *settings) lookup(name string) (string, bool) {
	if !slices.Contains(s.declared, name) {
		s.declared = append(s.declared, name)
	}
	value, set := s.values[name]
	return value, set
}

// override returns an instance's parameters with the value that is set for a definition, under any of its names.
func (s *settings) override(given []v2alpha1.TemplateParameter, definition v2alpha1.TemplateParameterDefinition) []v2alpha1.TemplateParameter {
	names := append([]string{definition.Name}, definition.Aliases...)
	var set []v2alpha1.TemplateParameter
	for _, name := range names {
		if text, ok := s.lookup(name); ok {
			set = append(set, v2alpha1.TemplateParameter{Name: name, Value: &apiextensionsv1.JSON{Raw: asJSON(text, definition)}})
		}
	}
	if len(set) == 0 {
		return given
	}
	return append(slices.DeleteFunc(slices.Clone(given), func(g v2alpha1.TemplateParameter) bool { return slices.Contains(names, g.Name) }), set...)
}

// replaces reports whether a fault of a typed object is in a field whose value is set.
func (s *settings) replaces(fault error) bool {
	name, inSpec := strings.CutPrefix(messages.PathOf(fault), "spec.")
	if end := strings.IndexAny(name, ".["); end >= 0 {
		name = name[:end]
	}
	_, set := s.values[name]
	return inSpec && set
}

// unused reports the values that no Template asked for.
func (s *settings) unused() error {
	known := "it declares none"
	if len(s.declared) > 0 {
		known = "it declares " + messages.List(s.declared, ", ")
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		if !slices.Contains(s.declared, name) {
			errs = append(errs, fmt.Errorf("--set %s: the Template has no such parameter; %s", name, known))
		}
	}
	return errors.Join(errs...)
}

// asJSON leaves text for a parameter's type to convert. Without a type or a string for a default, it
// reads JSON as an instance would give it, but not a number that would print differently, such as 1.10.
func asJSON(text string, definition v2alpha1.TemplateParameterDefinition) []byte {
	var value any
	textual := parameters.TypeOf(definition) != "" || (definition.Value != nil && bytes.HasPrefix(definition.Value.Raw, []byte(`"`)))
	if !textual && json.Unmarshal([]byte(text), &value) == nil {
		switch value.(type) {
		case bool, []any, map[string]any:
			return []byte(text)
		case int64, float64:
			if parameters.Text(value) == text {
				return []byte(text)
			}
		}
	}
	return object.Encode(text)
}
