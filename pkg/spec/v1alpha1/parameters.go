package v1alpha1

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// ParametersError lists the parameters that are wrong. Any other failure of New is in the Template's resources.
type ParametersError struct{ Problems []parameters.EntryError }

func (e *ParametersError) Error() string {
	lines := make([]string, len(e.Problems))
	for i, problem := range e.Problems {
		lines[i] = problem.Error()
	}
	return messages.List(lines, "\n")
}

// values is what the names in a Template stand for.
type values struct {
	declared map[string]string
	// given names the parameters that the instance set.
	given     []string
	namespace metav1.Object
}

func resolve(template *v1alpha1.Template, given []v1alpha1.Parameter, namespace metav1.Object) (*values, error) {
	set := map[string]string{}
	for _, parameter := range given {
		set[parameter.Name] = parameter.Value
	}
	v := &values{declared: map[string]string{}, given: slices.Sorted(maps.Keys(set)), namespace: namespace}
	var problems []parameters.EntryError
	for _, parameter := range template.Parameters {
		value, isSet := set[parameter.Name]
		if !isSet {
			value = parameter.Value
		}
		if err := check(parameter, value, isSet); err != nil {
			problems = append(problems, parameters.EntryError{Parameter: parameter.Name, Err: err})
		}
		v.declared[parameter.Name] = value
	}
	for _, name := range v.given {
		if _, ok := v.declared[name]; !ok {
			err := fmt.Errorf("Template %s does not declare it; remove it, or correct its name", template.Name) //nolint:staticcheck // Template is a kind.
			problems = append(problems, parameters.EntryError{Parameter: name, Err: err})
		}
	}
	if len(problems) > 0 {
		return nil, &ParametersError{Problems: problems}
	}
	return v, nil
}

// check never quotes the value, which may be a password.
func check(parameter v1alpha1.TemplateParameter, value string, isSet bool) error {
	if parameter.Required && !isSet {
		return parameters.ErrRequired
	}
	pattern, err := regexp.Compile(parameter.Validation)
	switch {
	case err != nil:
		return fmt.Errorf("its validation is not a regular expression (%w); correct the Template", err)
	case pattern.MatchString(value) || (!isSet && value == ""):
		return nil
	case isSet:
		return fmt.Errorf("the value does not match the validation pattern %s; give one that does", parameter.Validation)
	}
	return fmt.Errorf("the default does not match the validation pattern %s; correct the Template, or set a value", parameter.Validation)
}

// lookup returns false for an unknown name, and an error for a predefined one that has no value.
func (v *values) lookup(name string) (string, bool, error) {
	switch lower := strings.ToLower(name); {
	case lower == "namespace":
		return v.namespace.GetName(), true, nil
	case lower == "tenant":
		return v.metadata(name, "label", v.namespace.GetLabels(), v1alpha1.TenantLabel)
	case strings.HasPrefix(lower, "namespace.metadata.labels."):
		return v.metadata(name, "label", v.namespace.GetLabels(), keyIn(name))
	case strings.HasPrefix(lower, "namespace.metadata.annotations."):
		return v.metadata(name, "annotation", v.namespace.GetAnnotations(), keyIn(name))
	}
	value, known := v.declared[name]
	return value, known, nil
}

// isDefault reports whether a name's value is the Template author's own.
func (v *values) isDefault(name string) bool {
	value, _, _ := v.lookup(name) // One without a value is nobody's.
	declared, known := v.declared[name]
	return known && value == declared && !slices.Contains(v.given, name)
}

func keyIn(name string) string { return strings.SplitN(name, ".", 4)[3] }

func (v *values) metadata(name, noun string, entries map[string]string, key string) (string, bool, error) {
	if value, ok := entries[key]; ok {
		return value, true, nil
	}
	// A label that differs from the tenant's only in case may be anybody's to set.
	for _, other := range slices.Sorted(maps.Keys(entries)) {
		if strings.EqualFold(other, key) && key != v1alpha1.TenantLabel {
			return entries[other], true, nil
		}
	}
	return "", true, fmt.Errorf("${%s} has no value, since namespace %s has no %s %s; add it", name, v.namespace.GetName(), noun, key)
}

// root returns what a Go template sees. Its names are case-sensitive, so only the upper-case spelling
// of a predefined one overrides a declared parameter.
func (v *values) root() map[string]any {
	root := map[string]any{}
	for name, value := range v.declared {
		root[name] = value
	}
	for _, name := range []string{"NAMESPACE", "TENANT"} {
		delete(root, name)
		value, _, err := v.lookup(name)
		if err != nil {
			continue
		}
		root[name] = value
		if _, declared := v.declared[strings.ToLower(name)]; !declared {
			root[strings.ToLower(name)] = value
		}
	}
	return root
}
