package gotemplate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The origin of an untrusted string is the name of its parameter, or one of these followed by its key.
const (
	labelOrigin      = ".namespace.labels."
	annotationOrigin = ".namespace.annotations."
)

// UntrustedValues returns the parameters that are untrusted, and the namespace's labels and annotations, which
// always are. The keys are origins, for NewInjectionError.
func (in Input) UntrustedValues() map[string]any {
	values := map[string]any{}
	for _, name := range in.Untrusted {
		values[name] = in.Parameters[name]
	}
	if in.OwnNamespace != nil {
		for key, value := range in.OwnNamespace.Labels {
			values[labelOrigin+key] = map[string]any{key: value}
		}
		for key, value := range in.OwnNamespace.Annotations {
			values[annotationOrigin+key] = map[string]any{key: value}
		}
	}
	return values
}

// NewInjectionError returns the error for values with these origins.
func NewInjectionError(origins ...string) *InjectionError {
	e := &InjectionError{}
	for _, origin := range origins {
		if key, ok := strings.CutPrefix(origin, labelOrigin); ok {
			e.Metadata = append(e.Metadata, fmt.Sprintf("label %q", key))
		} else if key, ok := strings.CutPrefix(origin, annotationOrigin); ok {
			e.Metadata = append(e.Metadata, fmt.Sprintf("annotation %q", key))
		} else {
			e.Parameters = append(e.Parameters, origin)
		}
	}
	return e
}

// namespace returns .namespace.
func (e *execution) namespace() map[string]any {
	own := e.in.OwnNamespace
	return map[string]any{
		"name":        own.Name,
		"labels":      e.metadata(own.Labels, labelOrigin),
		"annotations": e.metadata(own.Annotations, annotationOrigin),
	}
}

// metadata returns the namespace's labels or annotations. In a dry run both have the labels that are made up.
func (e *execution) metadata(entries map[string]string, origin string) map[string]any {
	dict := map[string]any{}
	if e.in.DryRun {
		maps.Copy(dict, e.labels)
	}
	for key, value := range entries {
		entry := map[string]any{key: value}
		if slices.Contains(e.in.Untrusted, origin+key) {
			entry, _ = e.taint.markUntrusted(entry, []string{origin + key}).(map[string]any)
		}
		maps.Copy(dict, entry)
	}
	e.labelMaps = append(e.labelMaps, dict)
	return dict
}
