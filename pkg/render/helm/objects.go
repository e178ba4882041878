package helm

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/kube/yamltext"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

// Output is a rendered chart, without its crds/ folder.
type Output struct {
	// Objects is in Helm's order of installing, and Hooks in its order of running.
	Objects  []manifest.Document
	Hooks    []Hook
	Warnings []string
}

// Hook is an object with the annotation helm.sh/hook.
type Hook struct {
	manifest.Document
	// Events and DeletePolicies hold Helm's own words, such as pre-install and hook-succeeded.
	// Without a policy, Helm applies before-hook-creation.
	Events, DeletePolicies []string
	Weight                 int
	// Dropped says that a patch has taken the hook out. It keeps its place, by which a run counts its progress.
	Dropped bool
}

type reader struct {
	Output
	objects manifest.Reader
}

func read(chart sdk, files map[string]string, in Input) (*Output, error) {
	maps.DeleteFunc(files, func(name, _ string) bool { return isNotes(name) })
	size := 0
	for _, text := range files {
		size += len(text)
	}
	if int64(size) > in.MaxBytes {
		return nil, ErrTooMuchText
	}
	r := &reader{objects: manifest.Reader{MaxObjects: in.MaxObjects}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := r.readFile(name, files[name], chart.split(files[name])); err != nil {
			return nil, fmt.Errorf("rendered %w", err)
		}
		if len(r.objects.Documents)+len(r.Hooks) > in.MaxObjects {
			return nil, manifest.ErrTooManyObjects
		}
	}
	r.Objects = r.objects.Documents
	r.finish(chart.installOrder())
	return &r.Output, nil
}

func isNotes(file string) bool { return strings.HasSuffix(file, "NOTES.txt") }

// Documents returns the objects, and then the hooks.
func (o *Output) Documents() []manifest.Document {
	all := slices.Clone(o.Objects)
	for _, hook := range o.Hooks {
		all = append(all, hook.Document)
	}
	return all
}

func (r *reader) readFile(name, rest string, documents map[string]string) error {
	line := 1
	for i := range len(documents) {
		text := documents["manifest-"+strconv.Itoa(i)]
		before, after, _ := strings.Cut(rest, text)
		line += strings.Count(before, "\n")
		if err := r.readDocument(name, line, text); err != nil {
			return err
		}
		line, rest = line+strings.Count(text, "\n"), after
	}
	return nil
}

func (r *reader) readDocument(file string, line int, text string) error {
	if strings.Contains(text, release.HookAnnotation) {
		// The two SDKs read the annotations alike. An error is left to our own parser, which explains it better.
		shielded, _ := yamltext.Shield([]byte(text))
		hooks, others, err := releaseutil.SortManifests(map[string]string{file: string(shielded)}, nil, nil)
		if err == nil && len(hooks) > 0 {
			return r.readHook(file, line, text, hooks[0])
		} else if err == nil && len(others) == 0 {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s: a hook with an unknown event is left out, as Helm leaves it out", file))
			return nil
		}
	}
	// Helm adds a line break here, which a block scalar at the end keeps.
	return r.objects.Read(file, line, []byte(text+"\n"))
}

func (r *reader) readHook(file string, line int, text string, hook *release.Hook) error {
	// A reader of its own lets a hook share its name with an object, or with a hook for another event.
	own := manifest.Reader{Repair: func(metadata map[string]any) {
		// The name must stay the same, or nothing could find the hook again.
		if prefix, ok := metadata["generateName"].(string); ok && metadata["name"] == nil {
			metadata["name"] = fmt.Sprintf("%s%.3x", prefix, sha256.Sum256(fmt.Append(nil, file, line)))
			delete(metadata, "generateName")
		}
	}}
	if err := own.Read(file, line, []byte(strings.TrimSuffix(text, "\n")+"\n")); err != nil {
		if canRun(toStrings(hook.Events)) {
			return err
		}
		// Helm checks a hook only when it runs it. This one is needed only to be named among those skipped.
		head := map[string]any{"kind": hook.Kind, "metadata": map[string]any{"name": hook.Name}}
		own.Documents = []manifest.Document{{File: file, Line: line, Object: &unstructured.Unstructured{Object: head}}}
	}
	for _, document := range own.Documents {
		r.Hooks = append(r.Hooks, Hook{
			Document: document, Events: toStrings(hook.Events), DeletePolicies: toStrings(hook.DeletePolicies), Weight: hook.Weight,
		})
	}
	return nil
}

// canRun reports whether one of a hook's events is part of an install or of an upgrade.
func canRun(events []string) bool {
	return slices.ContainsFunc(events, func(event string) bool {
		return strings.HasSuffix(event, "-install") || strings.HasSuffix(event, "-upgrade")
	})
}

func toStrings[T ~string](values []T) (all []string) {
	for _, value := range values {
		all = append(all, string(value))
	}
	return all
}

func (o *Output) sort(order []string) {
	rank := func(kind string) int {
		if i := slices.Index(order, kind); i >= 0 {
			return i
		}
		return len(order)
	}
	byKind := func(a, b manifest.Document) int {
		x, y := a.Object.GetKind(), b.Object.GetKind()
		return cmp.Or(cmp.Compare(rank(x), rank(y)), cmp.Compare(x, y))
	}
	slices.SortStableFunc(o.Objects, byKind)
	slices.SortStableFunc(o.Hooks, func(a, b Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Object.GetName(), b.Object.GetName()), byKind(a.Document, b.Document))
	})
}

// ReadCRDs returns the objects in a file of a crds/ folder.
func ReadCRDs(file File) ([]manifest.Document, error) {
	var r manifest.Reader
	err := r.Read(file.Name, 1, file.Data)
	return r.Documents, err
}
