package gotemplate

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

// The placeholders for line breaks are one byte long and count as white space, so len, trunc and trim treat them
// as they treat the real ones.
const (
	softLF = "\f"
	softCR = "\v"
)

var (
	hideLineBreaks = strings.NewReplacer("\n", softLF, "\r", softCR, softLF, " ", softCR, " ",
		"\u0085", "  ", "\u2028", "   ", "\u2029", "   ").Replace
	restoreLineBreaks = strings.NewReplacer(softLF, "\n", softCR, "\r").Replace
	blankLineBreaks   = strings.NewReplacer(softLF, " ", softCR, " ").Replace

	// readers test, hash or decode a string. They get its real line breaks in every run, so
	// the template takes the same path, and the strings that they return are untrusted in turn.
	readers = strings.Fields(`eq ne contains hasPrefix hasSuffix regexMatch mustRegexMatch
		sha1sum sha256sum sha512sum adler32sum regexFind mustRegexFind fromJson mustFromJson b64dec b32dec`)
	// splitters can turn lines into items or keys, so a rerun does not give them the line breaks back.
	// The strings that they return are untrusted in turn.
	splitters = strings.Fields("split splitn splitList regexSplit mustRegexSplit regexFindAll mustRegexFindAll fromYaml")
	// echoingFunctions are the replayed functions whose result can hold a line break from their arguments.
	echoingFunctions = []string{"shuffle", "htpasswd", "buildCustomCert"}
)

// taintTracker follows untrusted strings through one execution. In the real run it only records them. In a rerun,
// which tests whether their line breaks matter, it also changes them.
type taintTracker struct {
	untrusted []string
	// change is nil in the real run.
	change func(string) string
	// origins gives the parameters behind each untrusted string, with white space trimmed.
	origins map[string][]string
	// multiline holds the parameters that contain a line break, as given or after decoding.
	multiline map[string]bool
	// results holds by function what the real run's calls returned, for reruns to replay.
	results map[string][]recordedCall
}

type recordedCall struct {
	arguments string
	result    any
}

func newTaintTracker(in Input) *taintTracker {
	return &taintTracker{untrusted: in.Untrusted, origins: map[string][]string{}, multiline: map[string]bool{}, results: map[string][]recordedCall{}}
}

// parameters returns a copy, which the template is free to modify.
func (t *taintTracker) parameters(values map[string]any) map[string]any {
	copied := make(map[string]any, len(values))
	for name, value := range values {
		if slices.Contains(t.untrusted, name) {
			copied[name] = t.markUntrusted(value, []string{name})
		} else {
			copied[name] = mapStrings(value, func(text string) string { return text })
		}
	}
	return copied
}

// markUntrusted registers the strings in a value as untrusted, and in a rerun changes them.
func (t *taintTracker) markUntrusted(value any, origins []string) any {
	return mapStrings(value, func(text string) string {
		if strings.ContainsAny(text, manifest.LineBreaks) {
			for _, name := range origins {
				t.multiline[name] = true
			}
			if t.change != nil {
				text = t.change(text)
			}
		}
		key := strings.TrimSpace(text)
		for _, name := range origins {
			if key != "" && !slices.Contains(t.origins[key], name) {
				t.origins[key] = append(t.origins[key], name)
			}
		}
		return text
	})
}

func (t *taintTracker) wrap(name string, call function) function {
	if name == "buildCustomCert" {
		return t.replayed(name, call, call)
	}
	// tpl is a reader for a whole untrusted value only. In a longer text, its line breaks could add
	// keys just as they could in the final output.
	isReader, isSplitter := slices.Contains(readers, name), slices.Contains(splitters, name)
	if len(t.untrusted) == 0 || !isReader && !isSplitter && name != "tpl" {
		return call
	}
	return func(args ...any) (any, error) {
		var origins []string
		for i, arg := range args {
			text, _ := arg.(string)
			from := t.origins[strings.TrimSpace(text)]
			hidden := t.change != nil && strings.ContainsAny(text, softLF+softCR)
			if from == nil && hidden && isReader {
				from = t.untrusted
			}
			if hidden && name == "fromYaml" {
				args[i] = blankLineBreaks(text)
			} else if hidden && from != nil && !isSplitter {
				args[i] = restoreLineBreaks(text)
			}
			origins = append(origins, from...)
		}
		result, err := call(args...)
		if err != nil || origins == nil {
			return result, err
		}
		return t.markUntrusted(result, origins), nil
	}
}

// replayed makes reruns repeat the real run's results in order. A private key without its line breaks would not
// parse, and a rerun must not change the record. extra serves the calls that the real run never made.
func (t *taintTracker) replayed(name string, call, extra function) function {
	if len(t.untrusted) == 0 {
		return call
	}
	return func(args ...any) (any, error) {
		if t.change == nil {
			result, err := call(args...)
			t.results[name] = append(t.results[name], recordedCall{fmt.Sprint(args...), result})
			return result, err
		}
		if len(t.results[name]) == 0 {
			return extra(args...)
		}
		first := t.results[name][0]
		t.results[name] = t.results[name][1:]
		if slices.Contains(echoingFunctions, name) && first.arguments != fmt.Sprint(args...) {
			return mapStrings(first.result, t.change), nil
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
