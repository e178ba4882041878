package gotemplate

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

// maxCheckedSingly is the most parameters that get a render each, to find which of them is at fault.
const maxCheckedSingly = 8

// InjectionError reports untrusted values that would inject YAML or a template action.
type InjectionError struct {
	// Parameters names those at fault, sorted. Metadata does so for the namespace's labels and annotations.
	Parameters, Metadata []string
	// Action is set when they hold {{. With neither it nor Directive, their line breaks changed the output's structure.
	Action bool
	// Directive is set when they hold this key of a strategic merge patch.
	Directive string
}

func (e *InjectionError) Error() string {
	// Only a parameter can be declared raw.
	orRaw := func(condition string) string {
		if len(e.Parameters) == 0 {
			return ""
		}
		return ", or declare the parameter with `raw: true` if " + condition
	}
	switch {
	case e.Directive != "":
		return fmt.Sprintf("%s: the value contains %s, which is an instruction in a patch; remove it%s",
			e.subject(), e.Directive, orRaw("those who set it may write patches"))
	case e.Action:
		return fmt.Sprintf("%s: the value contains {{, which a chart could run as a template; remove it%s",
			e.subject(), orRaw("those who set it may run templates"))
	}
	return fmt.Sprintf("%s: a line break in the value changes the structure of the rendered YAML; remove it, or have the "+
		"Template pass the value through quote%s", e.subject(), orRaw("it is meant to hold YAML"))
}

func (e *InjectionError) subject() string {
	names := make([]string, len(e.Parameters))
	for i, name := range e.Parameters {
		names[i] = strconv.Quote(name)
	}
	var subjects []string
	if len(names) == 1 {
		subjects = append(subjects, "parameter "+names[0])
	} else if len(names) > 1 {
		subjects = append(subjects, "parameters "+strings.Join(names, ", "))
	}
	if len(e.Metadata) > 0 {
		subjects = append(subjects, "the namespace's "+strings.Join(e.Metadata, ", "))
	}
	return strings.Join(subjects, " and ")
}

// checkLineBreaks renders again with placeholders for the untrusted line breaks, and fails if the structure of the
// output differs.
func (e *execution) checkLineBreaks(text []byte) error {
	multiline := slices.Sorted(maps.Keys(e.taint.multiline))
	if len(multiline) == 0 {
		return nil
	}
	// harmless reports whether the line breaks of some parameters make no difference.
	var harmless func(names ...string) bool
	if outline, err := manifest.Outline(text); err == nil {
		harmless = func(names ...string) bool { return e.keepsOutline(outline, names) }
	} else if e.parsesWhenCut(multiline) || isReadable(text) {
		harmless = func(names ...string) bool { return len(names) < len(multiline) && !e.parsesWhenCut(names) }
	} else {
		// The text is broken whatever the values are, and the caller's parser says where.
		return nil
	}
	if harmless(multiline...) {
		return nil
	}
	if len(multiline) > 1 && len(multiline) <= maxCheckedSingly {
		if atFault := slices.DeleteFunc(slices.Clone(multiline), func(name string) bool { return harmless(name) }); len(atFault) > 0 {
			multiline = atFault
		}
	}
	return NewInjectionError(multiline...)
}

// isReadable reports whether the caller's parser accepts the text. If it accepts one that has no outline, the
// check must fail closed.
func isReadable(text []byte) bool {
	_, asObjects := manifest.Parse(text, 0)
	_, asValues := manifest.Decode(text)
	return asObjects == nil || asValues == nil
}

func (e *execution) keepsOutline(outline string, names []string) bool {
	text, err := e.rerun(names, hideLineBreaks)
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
	// Escaping can make the placeholders for line breaks longer than the real ones.
	in.MaxBytes *= 2
	again := newExecution(in)
	again.taint.change, again.taint.results = change, maps.Clone(e.taint.results)
	again.toNameAgain = e.named.Clone()
	text, err := again.run()
	return string(text), err
}
