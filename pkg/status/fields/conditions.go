package fields

import (
	"errors"
	"fmt"
	"slices"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/internal/values"
)

// unknownError says that a result depends on something that this reconcile cannot know. It is no fault.
type unknownError struct {
	// parameter is empty if the cause is a check that has yet to answer.
	parameter string
}

func (e *unknownError) Error() string {
	if e.parameter == "" {
		return "a check has not answered yet"
	}
	return fmt.Sprintf("it needs parameter %q, which status.resolvedParameters does not record; "+
		"a frozen instance remembers only those that had exposeInStatus when it was applied", e.parameter)
}

func isUnknown(err error) bool { return errors.As(err, new(*unknownError)) }

// known returns an *unknownError if any of these reads would give a made-up answer.
func (e *evaluation) known(r reads) error {
	for _, name := range e.Unrecorded {
		if r.overlaps("parameters", name) {
			return &unknownError{parameter: name}
		}
	}
	if slices.ContainsFunc(e.awaited, func(name string) bool { return r.overlaps("external", name) }) {
		return &unknownError{}
	}
	return nil
}

func (e *evaluation) render(text string) (string, error) {
	if !isTemplate(text) {
		return text, nil
	}
	if err := e.known(templateReads(text)); err != nil {
		return "", err
	}
	return execute(text, e.context)
}

// subject returns the text that a condition tests.
func (e *evaluation) subject(field string) (string, error) {
	if isTemplate(field) {
		return e.render(field)
	}
	path, err := parsePath(field)
	if err != nil {
		return "", err
	}
	var r reads
	r.add(path.Fields())
	if err := e.known(r); err != nil {
		return "", err
	}
	found, err := path.Find(e.context)
	switch {
	case err != nil || len(found) == 0:
		return "", err
	case path.Plural():
		return values.Text(found), nil
	}
	return values.Text(found[0]), nil
}

func (e *evaluation) holds(condition v2alpha1.FieldCondition) (bool, error) {
	value, err := e.subject(condition.Field)
	if err != nil {
		return false, err
	}
	for _, t := range testsOf(condition) {
		for i, operand := range t.operands {
			if !t.templated(operand) {
				continue
			}
			if t.operands[i], err = e.render(operand); err != nil {
				return false, fmt.Errorf("%s: %w", t.operator, err)
			}
		}
		if holds, err := t.holds(value, t.operands); err != nil {
			return false, fmt.Errorf("%s: %w", t.operator, err)
		} else if !holds {
			return false, nil
		}
	}
	return true, nil
}

// find reports whether some condition has the wanted outcome. One that cannot be known matters only if
// no other decides the result.
func (e *evaluation) find(block string, conditions []v2alpha1.FieldCondition, wanted bool) (bool, error) {
	var unknown error
	for i, condition := range conditions {
		holds, err := e.holds(condition)
		switch {
		case isUnknown(err):
			unknown = err
		case err != nil:
			return false, fmt.Errorf("%s[%d]: %w", block, i, err)
		case holds == wanted:
			return true, nil
		}
	}
	return false, unknown
}

// conditionsHold reports whether all of when hold, and one of or if there are any.
func (e *evaluation) conditionsHold(when, or []v2alpha1.FieldCondition) (bool, error) {
	failed, whenErr := e.find("when", when, false)
	if failed || whenErr != nil && !isUnknown(whenErr) {
		return false, whenErr
	}
	if len(or) > 0 {
		if held, err := e.find("or", or, true); !held {
			return false, err
		}
	}
	return whenErr == nil, whenErr
}
