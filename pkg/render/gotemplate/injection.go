package gotemplate

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

// maxBlamed bounds the extra renders spent on telling which parameter is at fault.
const maxBlamed = 8

// InjectionError reports untrusted parameters that would be more than text.
type InjectionError struct {
	// Parameters names those at fault, sorted.
	Parameters []string
	// Action is set when they hold {{. Otherwise their line breaks changed the output's structure.
	Action bool
}

func (e *InjectionError) Error() string {
	names := make([]string, len(e.Parameters))
	for i, name := range e.Parameters {
		names[i] = strconv.Quote(name)
	}
	noun := "parameter"
	if len(names) > 1 {
		noun = "parameters"
	}
	if e.Action {
		return fmt.Sprintf("%s %s: the value contains {{, which a chart could run as a template; remove it, or declare the "+
			"parameter with `raw: true` if those who set it may run templates", noun, strings.Join(names, ", "))
	}
	return fmt.Sprintf("%s %s: a line break in the value changes the structure of the rendered YAML; remove it, or have the "+
		"Template pass the value through quote, or declare the parameter with `raw: true` if it is meant to hold YAML",
		noun, strings.Join(names, ", "))
}

// checkLineBreaks renders again with the untrusted line breaks disarmed, and compares outlines.
func (e *execution) checkLineBreaks(text []byte) error {
	suspects := slices.Sorted(maps.Keys(e.guard.suspects))
	if len(suspects) == 0 {
		return nil
	}
	// harmless reports whether the line breaks of some parameters make no difference.
	var harmless func(names ...string) bool
	if outline, err := manifest.Outline(text); err == nil {
		harmless = func(names ...string) bool { return e.keepsOutline(outline, names) }
	} else if e.parsesWhenCut(suspects) || isReadable(text) {
		harmless = func(names ...string) bool { return len(names) < len(suspects) && !e.parsesWhenCut(names) }
	} else {
		// The text is broken whatever the values are, and the caller's parser says where.
		return nil
	}
	if harmless(suspects...) {
		return nil
	}
	if len(suspects) > 1 && len(suspects) <= maxBlamed {
		if guilty := slices.DeleteFunc(slices.Clone(suspects), func(name string) bool { return harmless(name) }); len(guilty) > 0 {
			suspects = guilty
		}
	}
	return &InjectionError{Parameters: suspects}
}

// isReadable keeps the check closed should the caller's parser accept a text that has no outline.
func isReadable(text []byte) bool {
	_, asObjects := manifest.Parse(text, 0)
	_, asValues := manifest.Decode(text)
	return asObjects == nil || asValues == nil
}

func (e *execution) keepsOutline(outline string, names []string) bool {
	text, err := e.rerun(names, disarm)
	if err != nil {
		return false
	}
	// A space is right where YAML would fold the break. At the start of a block scalar it would
	// count as indentation, so a visible character gets the second try.
	for _, filler := range []string{" ", "_"} {
		other, err := manifest.Outline([]byte(strings.NewReplacer(softLF, filler, softCR, filler).Replace(text)))
		if err == nil && other == outline {
			return true
		}
	}
	return false
}

// parsesWhenCut reports whether the output is YAML once the values end at their first line break.
func (e *execution) parsesWhenCut(names []string) bool {
	text, err := e.rerun(names, func(value string) string {
		if i := strings.IndexAny(value, manifest.LineBreaks); i >= 0 {
			return value[:i]
		}
		return value
	})
	if err == nil {
		_, err = manifest.Outline([]byte(text))
	}
	return err == nil
}

func (e *execution) rerun(names []string, change func(string) string) (string, error) {
	in := e.in
	in.Untrusted = names
	// Escaping can make the stand-ins for line breaks longer than the real ones.
	in.MaxBytes *= 2
	again := newExecution(in)
	again.guard.change, again.guard.results = change, maps.Clone(e.guard.results)
	text, err := again.run()
	return string(text), err
}
