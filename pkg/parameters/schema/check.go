package schema

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"

	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// maxParts bounds the items and fields in a value, also those of which the schema says nothing.
const maxParts = 2000

// fault is one broken rule. Its path starts with root, and its problem has no part of the value in it.
type fault struct{ path, problem string }

// Check returns an error that lists the rules that a value breaks, and completes a sentence that starts with the value.
// It quotes the value's keys and nothing else, and of a secret value only the keys that the schema declares.
func (s *Schema) Check(value any, secret bool) error {
	budget, own := maxParts, s.structure.Properties[root]
	wrapped := map[string]any{root: copyFor(&own, value, &budget)}
	if budget < 0 {
		return fmt.Errorf("has more than %d items and fields, which is the limit for a parameter with a schema", maxParts)
	}
	budget = maxCost
	s.price.charge(value, 0, &budget)
	if budget < 0 {
		return errors.New("would take too long to check against the schema; make it smaller, or ask the Template's author for a simpler schema")
	}
	var faults []fault
	for _, err := range s.validator.Validate(wrapped).Errors {
		faults = append(faults, describe(err))
	}
	for _, err := range listtype.ValidateListSetsAndMaps(nil, s.structure, wrapped) {
		if err.Detail == "" {
			err.Detail = "repeats an earlier item"
		}
		faults = append(faults, fault{err.Field, err.Detail})
	}
	for _, path := range pruning.PruneWithOptions(wrapped, s.structure, false, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		faults = append(faults, fault{path, "is an unknown field"})
	}
	if len(faults) == 0 {
		return nil
	}
	texts := make([]string, len(faults))
	for i, f := range faults {
		path := strings.TrimPrefix(f.path, root)
		if secret {
			path = declaredPart(&own, path)
		}
		if texts[i] = "it " + f.problem; path != "" {
			texts[i] = messages.Cut(path, maxPath) + " " + f.problem
		}
	}
	slices.Sort(texts)
	return fmt.Errorf("does not fit the schema: %s", messages.List(slices.Compact(texts), ", "))
}

// maxPath keeps one long key from filling a message.
const maxPath = 200

// copyFor copies a value, since the search for unknown fields removes them, and takes its parts from budget. An integer
// becomes a float where the schema has a number, or the validator would cut a bound such as 0.5 to an integer too.
func copyFor(s *structural.Structural, value any, budget *int) any {
	if s == nil {
		s = &structural.Structural{}
	}
	switch value := value.(type) {
	case int64:
		if s.Type == "number" {
			return float64(value)
		}
	case []any:
		*budget -= len(value)
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = copyFor(s.Items, item, budget)
		}
		return items
	case map[string]any:
		*budget -= len(value)
		fields := make(map[string]any, len(value))
		for key, item := range value {
			fields[key] = copyFor(fieldOf(s, key), item, budget)
		}
		return fields
	}
	return value
}

// fieldOf returns the schema of an object's field, or nil.
func fieldOf(s *structural.Structural, key string) *structural.Structural {
	if declared, ok := s.Properties[key]; ok {
		return &declared
	}
	if s.AdditionalProperties != nil {
		return s.AdditionalProperties.Structural
	}
	return nil
}

// These are the validator's errors that have their path only in their text.
var (
	alternativesFailed = regexp.MustCompile(`^("(?:[^"\\]|\\.)*") (must .*)$`)
	outOfRange         = regexp.MustCompile(`(?s)^Checked value (must be of type \w+(?: with format \w+)?)(?: \(default format\))? in (.*)$`)
)

// describe takes an error of the validator apart. It leaves out the text of one that it does not know.
func describe(err error) fault {
	text := err.Error()
	if broken, ok := err.(*openapierrors.Validation); ok { //nolint:errorlint // The validator wraps nothing.
		problem, found := strings.CutPrefix(text, broken.Name+" in body ")
		if broken.Code() == openapierrors.InvalidTypeCode {
			// What follows is the value's type or, for a format, the value.
			problem, _, _ = strings.Cut(problem, ": ")
		}
		if found {
			return fault{strings.TrimPrefix(broken.Name, "."), problem}
		}
	}
	if match := alternativesFailed.FindStringSubmatch(text); match != nil {
		path, _ := strconv.Unquote(match[1]) // The validator has quoted it.
		return fault{path, match[2]}
	}
	if match := outOfRange.FindStringSubmatch(text); match != nil {
		return fault{match[2], match[1]}
	}
	return fault{root, "breaks one of the rules"}
}

var pathStep = regexp.MustCompile(`\[\d+\]|\.[^.\[]*|\[[^.\[]*`)

// declaredPart returns a path up to its first key that is the value's own and not the schema's, which it hides.
func declaredPart(s *structural.Structural, path string) (shown string) {
	for _, step := range pathStep.FindAllString(path, -1) {
		declared, isField := s.Properties[step[1:]]
		switch {
		case isField:
			s = &declared
		case s.Items != nil && step[0] == '[':
			s = s.Items
		default:
			return shown + ".[redacted]"
		}
		shown += step
	}
	return shown
}
