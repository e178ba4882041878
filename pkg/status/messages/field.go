package messages

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// FieldError says which field of an object an error is about, so that a command can point to its line.
type FieldError struct {
	// Path is written as in spec.parameters[0].name. A list's entry goes by its index, its name or its path.
	Path string
	// Message is the whole text, which need not mention Path.
	Message string
	Err     error
}

func (e *FieldError) Error() string { return e.Message }
func (e *FieldError) Unwrap() error { return e.Err }

// At attaches a field's path to an error, and leaves its text as it is. The path may be relative, such as
// "[size]" or "waves[0]", if Under completes it later. At returns nil for a nil error.
func At(path string, err error) error {
	if err == nil {
		return nil
	}
	return &FieldError{Path: path, Message: err.Error(), Err: err}
}

// Under puts a list of errors on one line, after the name of the field that has them. The path of the result
// is that of the first error, relative to the field. Under returns nil for a nil error.
func Under(field string, err error) error {
	if err == nil {
		return nil
	}
	path := field
	if relative := PathOf(Split(err)[0]); strings.HasPrefix(relative, "[") {
		path += relative
	} else if relative != "" {
		path += "." + relative
	}
	return &FieldError{Path: path, Message: field + ": " + strings.ReplaceAll(err.Error(), "\n", "; "), Err: err}
}

// Fieldf returns an error that starts with a field's path and carries that path.
func Fieldf(path, format string, args ...any) error {
	return At(path, fmt.Errorf("%s: %w", path, fmt.Errorf(format, args...)))
}

// PathOf returns the path of the field that an error is about, or "" if it has none.
func PathOf(err error) string {
	if field, ok := errors.AsType[*FieldError](err); ok {
		return field.Path
	}
	return ""
}

// joinedType tells the result of errors.Join from other errors with several causes, which add text of their own.
var joinedType = reflect.TypeOf(errors.Join(errors.ErrUnsupported))

// Split undoes errors.Join, however deeply it is nested. Any other error is a list of one.
func Split(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok || reflect.TypeOf(err) != joinedType {
		return []error{err}
	}
	var errs []error
	for _, part := range joined.Unwrap() {
		errs = append(errs, Split(part)...)
	}
	return errs
}
