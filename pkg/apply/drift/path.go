// Package drift compares and merges objects field by field, leaving out the paths in ignoreFields.
package drift

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// step is a map key, a list position, or any list position.
type step struct {
	key   string
	list  bool
	index int
}

const anyIndex = -1

type path []step

// Ignore is a set of paths, relative to the value at hand. The zero value ignores nothing.
type Ignore struct {
	paths []path
}

// ParseIgnore reads paths such as spec.containers[].env, ports[0] and metadata.labels["a.b/c"], and
// reports every bad one.
func ParseIgnore(texts []string) (Ignore, error) {
	var ignore Ignore
	var errs []error
	for _, text := range texts {
		one, err := ParsePath(text)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		p := one.paths[0]
		ignore.paths = append(ignore.paths, p)
		// A Secret's stringData is applied as data.
		if p[0].key == "stringData" {
			ignore.paths = append(ignore.paths, slices.Concat(path{{key: "data"}}, p[1:]))
		}
	}
	return ignore, errors.Join(errs...)
}

// ParsePath returns the set that holds one path. Unlike ParseIgnore, it does not take stringData for data.
func ParsePath(text string) (Ignore, error) {
	p, err := parsePath(text)
	if err != nil {
		return Ignore{}, fmt.Errorf("path %q: %w", text, err)
	}
	return Ignore{paths: []path{p}}, nil
}

var (
	plainKey = regexp.MustCompile(`^[^.\[\]"'{}*\s]+`)
	bracket  = regexp.MustCompile(`^\[(\*?|\d+|"(?:[^"\\]|\\.)*"|'[^']*')\]`)
)

func parsePath(text string) (path, error) {
	var p path
	for rest := text; rest != "" || len(p) == 0; {
		if match := bracket.FindStringSubmatch(rest); match != nil {
			next, err := bracketStep(match[1])
			if err != nil {
				return nil, err
			}
			p, rest = append(p, next), rest[len(match[0]):]
			continue
		}
		if strings.HasPrefix(rest, "[") {
			return nil, fmt.Errorf(`cannot read %q: brackets are [], [*], [N] or ["key"]`, rest)
		}
		name, dotted := rest, len(p) == 0
		if !dotted {
			name, dotted = strings.CutPrefix(rest, ".")
		}
		key := plainKey.FindString(name)
		if key == "" || !dotted {
			return nil, fmt.Errorf("expected a field name at character %d, as in spec.replicas", len(text)-len(name)+1)
		}
		p, rest = append(p, step{key: key}), name[len(key):]
	}
	if p[0].list {
		return nil, errors.New("it must start with a field name, as in spec.ports[0]")
	}
	// Ignoring every item is ignoring the list.
	for p[len(p)-1] == (step{list: true, index: anyIndex}) {
		p = p[:len(p)-1]
	}
	return joinMetadataKey(p), nil
}

func bracketStep(inner string) (step, error) {
	switch {
	case inner == "" || inner == "*":
		return step{list: true, index: anyIndex}, nil
	case inner[0] == '\'':
		return step{key: inner[1 : len(inner)-1]}, nil
	case inner[0] == '"':
		key, err := strconv.Unquote(inner)
		if err != nil {
			return step{}, fmt.Errorf("the key %s has a bad escape", inner)
		}
		return step{key: key}, nil
	}
	index, err := strconv.Atoi(inner)
	if err != nil {
		return step{}, fmt.Errorf("the position %s is too large", inner)
	}
	return step{list: true, index: index}, nil
}

// joinMetadataKey reads metadata.labels.a.b/c as the one key "a.b/c". Labels and annotations have no
// depth, so the path could otherwise never match.
func joinMetadataKey(p path) path {
	for i := 2; i < len(p); i++ {
		if p[i-2].key != "metadata" || (p[i-1].key != "labels" && p[i-1].key != "annotations") {
			continue
		}
		keys := make([]string, 0, len(p)-i)
		for _, s := range p[i:] {
			if s.list {
				return p
			}
			keys = append(keys, s.key)
		}
		return append(p[:i:i], step{key: strings.Join(keys, ".")})
	}
	return p
}

// String returns the paths in one canonical spelling.
func (ig Ignore) String() string {
	texts := make([]string, len(ig.paths))
	for i, p := range ig.paths {
		texts[i] = p.String()
	}
	return strings.Join(texts, ", ")
}

func (p path) String() string {
	var b strings.Builder
	for i, s := range p {
		switch {
		case s.list && s.index == anyIndex:
			b.WriteString("[]")
		case s.list:
			fmt.Fprintf(&b, "[%d]", s.index)
		case s.key == "" || plainKey.FindString(s.key) != s.key:
			fmt.Fprintf(&b, "[%q]", s.key)
		case i > 0:
			b.WriteString("." + s.key)
		default:
			b.WriteString(s.key)
		}
	}
	return b.String()
}

// Path returns the set that holds one path of map keys.
func Path(keys ...string) Ignore {
	p := make(path, len(keys))
	for i, key := range keys {
		p[i].key = key
	}
	return Ignore{paths: []path{p}}
}

// And returns the paths of both sets.
func (ig Ignore) And(other Ignore) Ignore {
	return Ignore{paths: slices.Concat(ig.paths, other.paths)}
}

// Covers reports whether the field at a path of map keys is ignored.
func (ig Ignore) Covers(keys ...string) bool {
	for _, key := range keys {
		ig = ig.key(key)
	}
	return ig.all()
}

// Empty reports whether nothing is ignored.
func (ig Ignore) Empty() bool { return len(ig.paths) == 0 }

// all reports whether the whole value at hand is ignored.
func (ig Ignore) all() bool {
	return slices.ContainsFunc(ig.paths, func(p path) bool { return len(p) == 0 })
}

func (ig Ignore) key(key string) Ignore {
	return ig.descend(func(s step) bool { return !s.list && s.key == key })
}

func (ig Ignore) index(i int) Ignore {
	return ig.descend(func(s step) bool { return s.list && (s.index == anyIndex || s.index == i) })
}

func (ig Ignore) descend(matches func(step) bool) Ignore {
	var below Ignore
	for _, p := range ig.paths {
		switch {
		case len(p) == 0:
			below.paths = append(below.paths, p)
		case matches(p[0]):
			below.paths = append(below.paths, p[1:])
		}
	}
	return below
}
