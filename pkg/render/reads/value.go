package reads

import (
	"slices"
)

// The keys of the context. An analysis follows the namespace or the parameters.
const (
	instanceKey   = "instance"
	namespaceKey  = "namespace"
	parametersKey = "parameters"
)

// part is a map of the context that leads to the namespace's labels and annotations, or to the parameters.
type part int

const (
	partRoot part = iota
	partNamespace
	partLabels
	partAnnotations
	partParameters
)

// maxNesting is how deep in dicts and lists a part is followed.
const maxNesting = 4

// anyKey stands for a key or a position that is computed.
const anyKey = "\x00"

// ref says that a value may hold a part, under these keys. With a depth of zero it may be that part.
type ref struct {
	part  part
	depth int
	// keys has the outermost last.
	keys [maxNesting]string
	// derived marks a context that a function has made, in which "namespace" may be a key of the template's own.
	derived bool
	// uncertain marks a value that may as well be something else. Only the search for parameters sets it.
	uncertain bool
}

// ownContext is the context that the template is given.
var ownContext = ref{part: partRoot}

func (r ref) isContext() bool { return r.part == partRoot && r.depth == 0 }

// value is all that matters of an expression. It is empty for one that cannot lead to what is followed.
type value []ref

func (v value) union(other value) value {
	joined := slices.Clone(v)
	for _, r := range other {
		if !slices.Contains(joined, r) {
			joined = append(joined, r)
		}
	}
	return joined
}

// derive returns what a function may make of a value.
func (v value) derive() value {
	derived := slices.Clone(v)
	for i, r := range derived {
		derived[i].derived = r.derived || r.isContext()
	}
	return derived
}

// field returns what a value has under a key, and notes the read.
//
// Where "namespace" may mean something else, it counts only together with one of its three fields. A template that
// merges a parameter of that name into its context must go on finding the parameter there.
func (a *analysis) field(v value, key string) (found value) {
	for _, r := range v {
		switch {
		case r.depth > 0:
			r.depth--
			if held := r.keys[r.depth]; held == key || held == anyKey || key == anyKey {
				r.keys[r.depth] = ""
				found = append(found, a.doubtIf(held == anyKey || key == anyKey, value{r})...)
			}
		case key == anyKey:
			a.readWhole(value{r})
		case r.part == partRoot && key == a.followed && key == parametersKey:
			found = append(found, ref{part: partParameters, uncertain: r.uncertain})
		case r.part == partParameters && !r.uncertain:
			a.parameters.note(Key{Name: key}, a.position)
		case r.part == partRoot && a.followed == parametersKey && !r.uncertain && key != instanceKey && key != namespaceKey:
			a.parameters.note(Key{Name: key, OfContext: true}, a.position)
		case r.part == partRoot && key == a.followed && !a.replaced:
			a.set.used = a.set.used || !r.derived && !a.ambiguous
			found = append(found, ref{part: partNamespace})
		case r.part == partNamespace && key == "name":
			a.set.used = true
		case r.part == partNamespace && key == "labels":
			a.set.used = true
			found = append(found, ref{part: partLabels})
		case r.part == partNamespace && key == "annotations":
			a.set.used = true
			found = append(found, ref{part: partAnnotations})
		case r.part == partLabels:
			a.set.labels.names = append(a.set.labels.names, key)
		case r.part == partAnnotations:
			a.set.annotations.names = append(a.set.annotations.names, key)
		}
	}
	return found
}

func (a *analysis) fields(v value, path []string) value {
	for _, key := range path {
		v = a.field(v, key)
	}
	return v
}

// nest returns a dict or a list that has a value under a key.
func (a *analysis) nest(key string, v value) (nested value) {
	for _, r := range v {
		if r.depth == maxNesting {
			a.readWhole(value{r})
			continue
		}
		r.keys[r.depth] = key
		r.depth++
		nested = append(nested, r)
	}
	return nested
}

// readWhole notes that a value is printed, or goes where it is not followed.
func (a *analysis) readWhole(v value) {
	for _, r := range v {
		switch r.part {
		case partRoot:
			a.rootEscapes = true
		case partNamespace:
			a.set.labels.all, a.set.annotations.all = true, true
		case partLabels:
			a.set.labels.all = true
		case partAnnotations:
			a.set.annotations.all = true
		}
	}
}

// test notes that a value is tested for being empty, which only the labels and the annotations can be.
func (a *analysis) test(v value) {
	for _, r := range v {
		if r.depth == 0 && (r.part == partLabels || r.part == partAnnotations) {
			a.readWhole(value{r})
		}
	}
}
