// Package reads works out from a Go template's text what it reads of .namespace and .parameters, without running it.
//
// A template is given those parts of the namespace and no others. So a change to any other part cannot move its clock or its
// digests, and a template that prints its whole context does not show .namespace unless it also names it.
package reads

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"
)

// Namespace is what a template sees as .namespace. Stored digests cover its JSON.
type Namespace struct {
	Name        string            `json:"name"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Whole returns all that a template may see of a namespace. It leaves out kubectl's copy of the manifest, which
// repeats the rest and would do harm on any object that the annotations are copied to.
func Whole(namespace *corev1.Namespace) *Namespace {
	annotations := maps.Clone(namespace.Annotations)
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	return &Namespace{Name: namespace.Name, Labels: namespace.Labels, Annotations: annotations}
}

// Set is what a template reads of .namespace. The zero value is nothing.
type Set struct {
	// used says that the template reads .namespace, if only its name.
	used                bool
	labels, annotations keys
}

// keys picks entries of a map.
type keys struct {
	all   bool
	names []string
}

func everything() Set { return Set{used: true, labels: keys{all: true}, annotations: keys{all: true}} }

// Union returns what either set reads.
func (s Set) Union(other Set) Set {
	return Set{used: s.used || other.used, labels: s.labels.union(other.labels), annotations: s.annotations.union(other.annotations)}
}

// Any reports whether the template reads .namespace at all.
func (s Set) Any() bool { return s.used }

// Mutable reports whether the set has a part that can change, which a namespace's name cannot.
func (s Set) Mutable() bool {
	return s.labels.all || s.annotations.all || len(s.labels.names)+len(s.annotations.names) > 0
}

// Select returns a copy of the parts that are read, or nil if there are none or the namespace is nil.
func (s Set) Select(whole *Namespace) *Namespace {
	if !s.used || whole == nil {
		return nil
	}
	return &Namespace{Name: whole.Name, Labels: s.labels.pick(whole.Labels), Annotations: s.annotations.pick(whole.Annotations)}
}

// Differs reports whether two versions of a namespace differ in a part that is read.
func (s Set) Differs(before, after *Namespace) bool {
	return !maps.Equal(s.labels.pick(before.Labels), s.labels.pick(after.Labels)) ||
		!maps.Equal(s.annotations.pick(before.Annotations), s.annotations.pick(after.Annotations))
}

func (k keys) union(other keys) keys {
	return keys{all: k.all || other.all, names: slices.Concat(k.names, other.names)}
}

func (k keys) pick(entries map[string]string) map[string]string {
	if k.all {
		return maps.Clone(entries)
	}
	picked := map[string]string{}
	for _, name := range k.names {
		if value, ok := entries[name]; ok {
			picked[name] = value
		}
	}
	return picked
}

// Of returns what a template reads. It calls parameters only if the template gives tpl a computed text, which
// may then be one of their strings. A template that does not parse reads nothing, since it never runs.
func Of(body string, parameters func() map[string]any) Set {
	if !strings.Contains(body, namespaceKey) && !strings.Contains(body, "tpl") {
		return Set{}
	}
	found := cached(namespaceKey, body, nil)
	if !found.runsComputedText {
		return found.set
	}
	texts := templatesIn(parameters())
	slices.Sort(texts)
	return cached(namespaceKey, body, texts).set
}

func templatesIn(value any) (texts []string) {
	switch v := value.(type) {
	case string:
		if strings.Contains(v, "{{") {
			return []string{v}
		}
	case []any:
		for _, item := range v {
			texts = append(texts, templatesIn(item)...)
		}
	case map[string]any:
		for _, item := range v {
			texts = append(texts, templatesIn(item)...)
		}
	}
	return texts
}

// outcomes spares a fleet the parsing of one Template for each of its instances.
var outcomes = lru.New(4096)

func cached(followed, body string, texts []string) outcome {
	hash := sha256.New()
	for _, text := range append([]string{followed, body}, texts...) {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(text), text) // A hash takes every write.
	}
	key := [sha256.Size]byte(hash.Sum(nil))
	entry, _ := outcomes.Get(key)
	found, known := entry.(outcome)
	if !known {
		found = analyse(followed, body, texts)
		outcomes.Add(key, found)
	}
	return found
}
