package gotemplate

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

// The stand-ins for line breaks are one byte long and count as white space, so len, trunc and trim
// treat them as they treat the real ones.
const (
	softLF = "\f"
	softCR = "\v"
)

var (
	disarm = strings.NewReplacer("\n", softLF, "\r", softCR, softLF, " ", softCR, " ",
		"\u0085", "  ", "\u2028", "   ", "\u2029", "   ").Replace
	rearm = strings.NewReplacer(softLF, "\n", softCR, "\r").Replace
	blank = strings.NewReplacer(softLF, " ", softCR, " ").Replace

	// readers test, hash or decode a string. They get its real line breaks in every run, so
	// the template takes the same path, and the strings that they return are untrusted in turn.
	readers = strings.Fields(`eq ne contains hasPrefix hasSuffix regexMatch mustRegexMatch
		sha1sum sha256sum sha512sum adler32sum regexFind mustRegexFind fromJson mustFromJson b64dec b32dec`)
	// splitters can turn lines into items or keys, so a rerun does not give them the line breaks back.
	// The strings that they return are untrusted in turn.
	splitters = strings.Fields("split splitn splitList regexSplit mustRegexSplit regexFindAll mustRegexFindAll fromYaml")
	// echoes are the replayed functions whose result can hold a line break from their arguments.
	echoes = []string{"shuffle", "htpasswd", "buildCustomCert"}
)

// guard follows untrusted strings through one execution. In the real run it only watches. In a
// rerun it also changes them.
type guard struct {
	untrusted []string
	// change is nil in the real run.
	change func(string) string
	// origins gives the parameters behind each untrusted string, with white space trimmed.
	origins map[string][]string
	// suspects holds the parameters that have, or were decoded to, a line break.
	suspects map[string]bool
	// results holds by function what the real run's calls returned, for reruns to replay.
	results map[string][]outcome
}

type outcome struct {
	arguments string
	result    any
}

func newGuard(in Input) *guard {
	return &guard{untrusted: in.Untrusted, origins: map[string][]string{}, suspects: map[string]bool{}, results: map[string][]outcome{}}
}

// parameters returns a copy, which the template is free to modify.
func (g *guard) parameters(values map[string]any) map[string]any {
	copied := make(map[string]any, len(values))
	for name, value := range values {
		if slices.Contains(g.untrusted, name) {
			copied[name] = g.admit(value, []string{name})
		} else {
			copied[name] = mapStrings(value, func(text string) string { return text })
		}
	}
	return copied
}

// admit registers the strings in a value as untrusted, and in a rerun changes them.
func (g *guard) admit(value any, origins []string) any {
	return mapStrings(value, func(text string) string {
		if strings.ContainsAny(text, manifest.LineBreaks) {
			for _, name := range origins {
				g.suspects[name] = true
			}
			if g.change != nil {
				text = g.change(text)
			}
		}
		key := strings.TrimSpace(text)
		for _, name := range origins {
			if key != "" && !slices.Contains(g.origins[key], name) {
				g.origins[key] = append(g.origins[key], name)
			}
		}
		return text
	})
}

func (g *guard) wrap(name string, call function) function {
	if name == "buildCustomCert" {
		return g.replayed(name, call, call)
	}
	// tpl is a reader for a whole untrusted value only. In a longer text, its line breaks could add
	// keys just as they could in the final output.
	isReader, isSplitter := slices.Contains(readers, name), slices.Contains(splitters, name)
	if len(g.untrusted) == 0 || !isReader && !isSplitter && name != "tpl" {
		return call
	}
	return func(args ...any) (any, error) {
		var origins []string
		for i, arg := range args {
			text, _ := arg.(string)
			from := g.origins[strings.TrimSpace(text)]
			disarmed := g.change != nil && strings.ContainsAny(text, softLF+softCR)
			if from == nil && disarmed && isReader {
				from = g.untrusted
			}
			if disarmed && name == "fromYaml" {
				args[i] = blank(text)
			} else if disarmed && from != nil && !isSplitter {
				args[i] = rearm(text)
			}
			origins = append(origins, from...)
		}
		result, err := call(args...)
		if err != nil || origins == nil {
			return result, err
		}
		return g.admit(result, origins), nil
	}
}

// replayed has reruns repeat the real run's results in order: a key without its line breaks would
// not parse, and a rerun must not touch the record. extra serves calls that the real run never made.
func (g *guard) replayed(name string, call, extra function) function {
	if len(g.untrusted) == 0 {
		return call
	}
	return func(args ...any) (any, error) {
		if g.change == nil {
			result, err := call(args...)
			g.results[name] = append(g.results[name], outcome{fmt.Sprint(args...), result})
			return result, err
		}
		if len(g.results[name]) == 0 {
			return extra(args...)
		}
		first := g.results[name][0]
		g.results[name] = g.results[name][1:]
		if slices.Contains(echoes, name) && first.arguments != fmt.Sprint(args...) {
			return mapStrings(first.result, g.change), nil
		}
		return first.result, nil
	}
}

// mapStrings copies a value, passing each of its strings and keys through change.
func mapStrings(value any, change func(string) string) any {
	switch v := value.(type) {
	case string:
		return change(v)
	case []string:
		return mapSlice(v, change)
	case []any:
		return mapSlice(v, func(item any) any { return mapStrings(item, change) })
	case map[string]string:
		copied := make(map[string]string, len(v))
		for key, item := range v {
			copied[key] = change(item)
		}
		return copied
	case map[string]any:
		copied := make(map[string]any, len(v))
		for key, item := range v {
			copied[change(key)] = mapStrings(item, change)
		}
		return copied
	}
	original := reflect.ValueOf(value)
	if original.Kind() != reflect.Struct {
		return value
	}
	copied := reflect.New(original.Type()).Elem()
	copied.Set(original)
	for _, field := range copied.Fields() {
		if field.Kind() == reflect.String && field.CanSet() {
			field.SetString(change(field.String()))
		}
	}
	return copied.Interface()
}

func mapSlice[T any](items []T, change func(T) T) []T {
	copied := make([]T, len(items))
	for i, item := range items {
		copied[i] = change(item)
	}
	return copied
}
