package gotemplate

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	libraryError = regexp.MustCompile(`(?s)^template: (\w+):(\d+)(?::\d+)?: (?:executing ".*?" at <(.*?)>: )?(.*)$`)
	plainMessage = regexp.MustCompile(`^error calling (fail|required|` + hookPrefix + `\w+): `)
	siteSuffix   = regexp.MustCompile(siteSeparator + `\d+`)
	missingKey   = regexp.MustCompile(`^map has no entry for key "(.*)"$`)
	removed      = regexp.MustCompile(`^function "(env|expandenv|getHostByName)" not defined$`)
)

// templateError is a failure at a line of the body, or of a text given to tpl.
type templateError struct {
	inBody  bool
	line    int
	problem string
	// missingKey is set when the template read a key that a map lacks.
	missingKey string
}

func (e *templateError) Error() string {
	if e.inBody {
		return fmt.Sprintf("template line %d: %s", e.line, e.problem)
	}
	return fmt.Sprintf("line %d of the text given to tpl: %s", e.line, e.problem)
}

// Line returns the line of the body at which a render failed, or 0 if the error names none.
func Line(err error) int {
	if failure, ok := errors.AsType[*templateError](err); ok && failure.inBody {
		return failure.line
	}
	return 0
}

// explain rewords an error of text/template. Of nested calls it keeps the innermost line of the body.
func explain(err error) error {
	if errors.Is(err, ErrTooLarge) {
		return ErrTooLarge
	}
	match := libraryError.FindStringSubmatch(siteSuffix.ReplaceAllString(err.Error(), ""))
	if match == nil {
		return err
	}
	line, _ := strconv.Atoi(match[2])
	result := &templateError{inBody: match[1] == bodyName, line: line, problem: match[4]}
	if inner := (*templateError)(nil); errors.As(err, &inner) {
		if inner.inBody || !result.inBody {
			return inner
		}
		result.problem, result.missingKey = inner.Error(), inner.missingKey
		return result
	}
	result.reword(match[3])
	return result
}

func (e *templateError) reword(expression string) {
	if key := missingKey.FindStringSubmatch(e.problem); key != nil {
		e.missingKey = key[1]
		e.problem += "; check the spelling, or use index for an optional value"
	}
	switch {
	case removed.MatchString(e.problem):
		e.problem += ": templates cannot read the operator's environment or network; use a parameter"
	case plainMessage.MatchString(e.problem):
		e.problem = plainMessage.ReplaceAllString(e.problem, "")
	case strings.HasPrefix(e.problem, "error calling "):
		e.problem = strings.TrimPrefix(e.problem, "error calling ")
	case expression != "" && !strings.Contains(expression, hookPrefix):
		e.problem = expression + ": " + e.problem
	}
	e.problem = strings.ReplaceAll(e.problem, "started at "+bodyName+":", "started at line ")
}
