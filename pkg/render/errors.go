package render

import (
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/templateoperator/template-operator/pkg/render/gotemplate"
)

// maxMessage bounds an error message, since a template can make one of any size. It is more than a condition can
// hold.
const maxMessage = 64 << 10

// InjectionError reports untrusted values whose line breaks changed the output's structure, or
// that would bring {{ into a chart's values.
type InjectionError = gotemplate.InjectionError

// IsTransient reports whether a failure is not the template's fault, so that a retry may succeed.
func IsTransient(err error) bool {
	var f *failure
	return errors.As(err, &f) && f.Transient
}

// IsMalformed reports whether a Go template ran to its end, and wrote something other than objects.
func IsMalformed(err error) bool {
	var f *failure
	return errors.As(err, &f) && f.Malformed
}

// Field returns the path in the Template of the patch that a render failed at, or "" if it was none.
func Field(err error) string {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.Field
	}
	return ""
}

// Line returns the line of Request.Body, or of the patch in Field, at which a render failed, or 0 if the failure names none.
func Line(err error) int {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.Line
	}
	return 0
}

// AtLine returns an error with this message, of which Line gives this line.
func AtLine(line int, message string) error { return &failure{Message: message, Line: line} }

var errMalformed = errors.New("rendered")

// Transient marks an error of Request.Lookup that should fail the render as IsTransient.
func Transient(err error) error {
	if err == nil {
		return nil
	}
	return &failure{Message: err.Error(), Transient: true, Forbidden: apierrors.IsForbidden(err)}
}

// IsForbidden reports whether a chart failed because the API server refused one of its lookups.
func IsForbidden(err error) bool {
	var f *failure
	return errors.As(err, &f) && f.Forbidden
}

// failure is an error in the form that crosses the process boundary.
type failure struct {
	Message string `json:"message"`
	// Limit marks a failure that is too costly to repeat soon.
	Limit     bool            `json:"limit,omitempty"`
	Transient bool            `json:"transient,omitempty"`
	Forbidden bool            `json:"forbidden,omitempty"`
	Malformed bool            `json:"malformed,omitempty"`
	Field     string          `json:"field,omitempty"`
	Line      int             `json:"line,omitempty"`
	Injection *InjectionError `json:"injection,omitempty"`
}

func (f *failure) Error() string { return f.Message }

func (f *failure) Unwrap() error {
	if f.Injection == nil {
		return nil
	}
	return f.Injection
}

func limitFailure(format string, args ...any) error {
	return &failure{Message: fmt.Sprintf(format, args...), Limit: true}
}

func transientFailure(format string, args ...any) error {
	return &failure{Message: fmt.Sprintf(format, args...), Transient: true}
}

func asFailure(err error) *failure {
	f := &failure{}
	if errors.As(err, &f) {
		return f
	}
	cause := err
	if patch, ok := errors.AsType[*patchError](err); ok {
		f.Field, cause = patch.field, patch.cause
	}
	errors.As(cause, &f.Injection)
	f.Line = gotemplate.Line(cause)
	f.Malformed = errors.Is(err, errMalformed)
	f.Message = err.Error()
	if len(f.Message) > maxMessage {
		f.Message = strings.ToValidUTF8(f.Message[:maxMessage], "") + "..."
	}
	return f
}
