package fields

import (
	"fmt"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// syntax collects the templates that do not parse or that name an unknown function.
type syntax []string

func checkSyntax(in Input) Output {
	var s syntax
	var path string
	for _, field := range in.Fields {
		place := fmt.Sprintf("field %q: ", field.Path)
		s.text(place+"value", field.Value)
		s.conditions(place+"when", field.When)
		s.conditions(place+"or", field.Or)
		if len(s) > 0 && path == "" {
			path = "fields[" + field.Path + "]"
		}
	}
	for _, check := range in.External {
		place := fmt.Sprintf("check %q: ", check.Name)
		s.text(place+"url", check.URL)
		s.conditions(place+"when", check.When)
	}
	return Output{Problems: s, ProblemPath: path}
}

func (s *syntax) text(place, text string) {
	if !isTemplate(text) {
		return
	}
	if _, err := parseTemplate(text); err != nil {
		*s = append(*s, fmt.Sprintf("%s: %v", place, err))
	}
}

func (s *syntax) conditions(block string, conditions []v2alpha1.FieldCondition) {
	for i, condition := range conditions {
		place := fmt.Sprintf("%s[%d]", block, i)
		s.text(place, condition.Field)
		for _, t := range testsOf(condition) {
			for _, operand := range t.operands {
				if t.templated(operand) {
					s.text(place+": "+t.operator, operand)
				}
			}
		}
	}
}
