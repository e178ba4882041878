package parameters

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// ErrRequired is the cause of an EntryError for a required parameter that the instance does not give.
var ErrRequired = errors.New("is required; add it to spec.parameters")

// SourceError says why a source gave no value.
type SourceError struct {
	Err    error
	Reason string
	// Fallback is set if a defaultValue may be used instead.
	Fallback v2alpha1.FallbackReason
	// Transient says that only trying again will help.
	Transient bool
}

func (e *SourceError) Error() string { return e.Err.Error() }
func (e *SourceError) Unwrap() error { return e.Err }

// TemplateSourceError says why a source that the Template names gave no valid value. That is no fault of the instance.
type TemplateSourceError struct {
	Err error
	// Overridable says that the instance may give a value of its own instead.
	Overridable bool
}

func (e *TemplateSourceError) Error() string {
	text := fmt.Sprintf("the Template's valueFrom gives no valid value: %v; the Template's author must mend that", e.Err)
	if e.Overridable {
		text += ", unless you give the parameter a value in spec.parameters"
	}
	return text
}

func (e *TemplateSourceError) Unwrap() error { return e.Err }

// OnlyTemplateSources reports whether err holds an *Error in which every problem is with a source that the Template names.
func OnlyTemplateSources(err error) bool {
	wrong, ok := errors.AsType[*Error](err)
	return ok && !slices.ContainsFunc(wrong.Problems, func(problem EntryError) bool { return !problem.InTemplate() })
}

// EntryError is what is wrong with one parameter.
type EntryError struct {
	Parameter string
	Err       error
}

func (e EntryError) Error() string { return fmt.Sprintf("parameter %q: %v", e.Parameter, e.Err) }
func (e EntryError) Unwrap() error { return e.Err }

// InTemplate reports whether the problem is with a source that the Template names.
func (e EntryError) InTemplate() bool { return errors.As(e.Err, new(*TemplateSourceError)) }

// WithPath returns the error with the path of the parameter's entry, relative to spec.parameters.
func (e EntryError) WithPath() error { return messages.At("["+e.Parameter+"]", e) }

// Error lists every parameter that is wrong. Reason is that of the first.
type Error struct {
	Reason    string
	Transient bool
	Problems  []EntryError
}

func (e *Error) Error() string { return strings.Join(texts(e.Problems), "; ") }

func texts(entries []EntryError) []string {
	lines := make([]string, len(entries))
	for i, entry := range entries {
		lines[i] = entry.Error()
	}
	return lines
}

func (e *Error) Unwrap() []error {
	errs := make([]error, len(e.Problems))
	for i, problem := range e.Problems {
		errs[i] = problem
	}
	return errs
}

func (e *Error) add(reason, name string, err error) {
	if source, ok := errors.AsType[*SourceError](err); ok {
		reason = source.Reason
		e.Transient = e.Transient || source.Transient
	}
	if e.Reason == "" {
		e.Reason = reason
	}
	e.Problems = append(e.Problems, EntryError{Parameter: name, Err: err})
}
