package reads

import (
	"cmp"
	"fmt"
	"slices"
	"text/template/parse"
)

// Key is a key of .parameters.
type Key struct {
	Name string
	// OfContext says that it is read from the context instead, which has no such key: .parameter.a, or .a for .parameters.a.
	OfContext bool
}

// Parameter is the first place at which a template reads a key.
type Parameter struct {
	Key
	Line int
}

// Parameters returns the keys that a template expects to be given, in the order of its text. Unlike Of, it
// leaves out whatever is in doubt: a computed key, one that the template sets or tests with hasKey, and a read from what
// a function has made of the parameters.
func Parameters(body string) (found []Parameter) {
	reads := cached(parametersKey, body, nil).parameters
	if reads.unknowable {
		return nil
	}
	var lineEnds []parse.Pos
	for i := range len(body) {
		if body[i] == '\n' {
			lineEnds = append(lineEnds, parse.Pos(i))
		}
	}
	for key, position := range reads.first {
		if !reads.excused[key.Name] {
			linesBefore, _ := slices.BinarySearch(lineEnds, position)
			found = append(found, Parameter{Key: key, Line: linesBefore + 1})
		}
	}
	slices.SortFunc(found, func(a, b Parameter) int {
		return cmp.Or(cmp.Compare(reads.first[a.Key], reads.first[b.Key]), cmp.Compare(fmt.Sprint(a.Key), fmt.Sprint(b.Key)))
	})
	return found
}

// parameterReads is what an analysis has found out about .parameters.
type parameterReads struct {
	// first holds, by key, the offset of its first read.
	first map[Key]parse.Pos
	// excused holds the keys that need not be given.
	excused map[string]bool
	// unknowable says that the template may add any key, or is beyond the limits of the analysis.
	unknowable bool
}

func (p *parameterReads) note(key Key, position parse.Pos) {
	if p.first == nil {
		p.first = map[Key]parse.Pos{}
	}
	if earlier, known := p.first[key]; !known || position < earlier {
		p.first[key] = position
	}
}

func (p *parameterReads) excuse(key string) {
	if p.excused == nil {
		p.excused = map[string]bool{}
	}
	p.excused[key] = true
}

// written notes that a function puts something under a key of target, which may add to the context or the parameters, or replace those.
func (p *parameterReads) written(target value, key string) {
	for _, r := range target {
		switch {
		case key == anyKey, r.isContext() && key == parametersKey, r.depth > 0 && r.keys[r.depth-1] == key:
			p.unknowable = true
		case r.depth == 0:
			p.excuse(key)
		}
	}
}

// doubt marks a value as one that may be something else. The search for the namespace must miss nothing, and has no use for that.
func (a *analysis) doubt(v value) value { return a.doubtIf(true, v) }

func (a *analysis) doubtIf(inDoubt bool, v value) value {
	if !inDoubt || a.followed != parametersKey {
		return v
	}
	v = slices.Clone(v)
	for i := range v {
		v[i].uncertain = true
	}
	return v
}
