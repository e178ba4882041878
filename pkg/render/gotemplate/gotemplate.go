// Package gotemplate runs Go templates that write YAML. It keeps untrusted line breaks from
// changing the output's structure, and gives each generator call the value that it had before.
package gotemplate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"text/template"
	"text/template/parse"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/render/generated"
	"github.com/templateoperator/template-operator/pkg/render/reads"
)

// These name the body, and the texts given to tpl, in text/template's errors.
const (
	bodyName = "gotemplate"
	tplName  = "tpl"
)

// ErrTooLarge reports output beyond Input.MaxBytes.
var ErrTooLarge = errors.New("the rendered text is too large")

// Input is a template with everything that it can read.
type Input struct {
	Body       string
	Parameters map[string]any
	// Name, Namespace and Labels describe the instance.
	Name, Namespace string
	Labels          map[string]string
	// OwnNamespace, if set, is .namespace. Its labels and annotations are untrusted.
	OwnNamespace *reads.Namespace
	// Untrusted names the parameters whose line breaks must stay inside scalars.
	Untrusted []string
	// Aliases gives the parameters' names by their former ones, so that generated values stay through a rename.
	Aliases map[string]string
	// NoActions refuses {{ in those parameters, for output that may be run as a template in turn.
	NoActions bool
	// NamedValuesOnly refuses a generator outside remember. It is for a template that shares its Store with others,
	// among which a call's position does not identify it.
	NamedValuesOnly bool
	// RootParameters makes the parameters the dot, and leaves the instance out.
	RootParameters bool
	// DryRun makes up the labels and annotations that the template needs.
	DryRun bool
	// IsLabelDependent, if set, picks the errors of accept that a made-up label may have caused.
	IsLabelDependent func(error) bool
	MaxBytes         int64
	Store            *generated.Store
}

// Check reports syntax errors and unknown functions.
func Check(body string) error {
	_, err := parseText(bodyName, body)
	return err
}

// Render runs a template and gives the text to accept, which reads it as objects or as values. A
// dry run may call accept again after it failed, or succeed without calling it.
func Render(in Input, accept func(text []byte) error) error {
	in.Untrusted = slices.Sorted(maps.Keys(in.UntrustedValues()))
	if in.DryRun {
		return dryRun(in, accept)
	}
	return newExecution(in).render(accept)
}

// execution is one run of a template.
type execution struct {
	in     Input
	set    *template.Template
	bound  map[string]bool
	texts  map[string]*template.Template
	labels map[string]any
	// labelMaps holds labels, and the namespace's labels and annotations.
	labelMaps []map[string]any
	// missingLabels holds the absent labels that the template looked up.
	missingLabels []string

	taint *taintTracker
	// sites lists the calls that lead to generators; those from index described on lack their identity.
	sites     []*site
	described int
	stack     []frame
	depth     int

	// naming holds the names whose values remember is working out, and named those that it has given one. In a rerun,
	// toNameAgain holds those of the real run.
	naming             []string
	named, toNameAgain sets.Set[string]
}

func newExecution(in Input) *execution {
	e := &execution{
		in: in, set: template.New(bodyName).Option("missingkey=error"), taint: newTaintTracker(in),
		bound: map[string]bool{}, texts: map[string]*template.Template{}, labels: map[string]any{}, named: sets.Set[string]{},
	}
	for key, value := range in.Labels {
		e.labels[key] = value
	}
	e.labelMaps = append(e.labelMaps, e.labels)
	return e
}

func (e *execution) render(accept func(text []byte) error) error {
	e.in.Store.Rewind()
	text, err := e.run()
	if e.in.NoActions {
		err = cmp.Or(e.checkActions(text), err)
	}
	if err != nil {
		return err
	}
	if e.in.Store.HasValues() {
		e.describeSites()
	}
	if err := e.checkLineBreaks(text); err != nil {
		return err
	}
	return accept(text)
}

func (e *execution) run() ([]byte, error) {
	e.set.Funcs(e.hooks())
	body, err := e.load(bodyName, e.in.Body)
	if err != nil {
		return nil, err
	}
	parameters := e.taint.parameters(e.in.Parameters)
	if e.in.RootParameters {
		return e.execute(body, parameters)
	}
	context := map[string]any{
		"parameters": parameters,
		"instance":   map[string]any{"name": e.in.Name, "namespace": e.in.Namespace, "labels": e.labels},
	}
	if e.in.OwnNamespace != nil {
		context["namespace"] = e.namespace()
	}
	return e.execute(body, context)
}

func parseText(name, text string) (map[string]*parse.Tree, error) {
	trees, err := parse.Parse(name, text, "", "", functionNames())
	if err != nil {
		return nil, explain(err)
	}
	return trees, nil
}

// load parses a text, adds what it defines to the set, and returns its own template.
func (e *execution) load(name, text string) (*template.Template, error) {
	trees, err := parseText(name, text)
	if err != nil {
		return nil, err
	}
	for defined, tree := range trees {
		e.instrument(tree)
		if defined == tplName && name == tplName {
			continue
		}
		if _, err := e.set.AddParseTree(defined, tree); err != nil {
			return nil, err
		}
	}
	t := e.set.New(name)
	t.Tree = trees[name]
	return t, nil
}

func (e *execution) execute(t *template.Template, data any) ([]byte, error) {
	out := limitedBuffer{limit: e.in.MaxBytes}
	if err := t.Execute(&out, data); err != nil {
		return nil, explain(err)
	}
	return out.text.Bytes(), nil
}

func (e *execution) include(name string, data any) (string, error) {
	t := e.set.Lookup(name)
	if t == nil {
		return "", fmt.Errorf("template %q is not defined", name)
	}
	text, err := e.execute(t, data)
	return string(text), err
}

func (e *execution) tpl(source string, data any) (string, error) {
	t := e.texts[source]
	if t == nil {
		var err error
		if t, err = e.load(tplName, source); err != nil {
			return "", err
		}
		e.texts[source] = t
	}
	text, err := e.execute(t, data)
	return string(text), err
}

type limitedBuffer struct {
	text  bytes.Buffer
	limit int64
}

func (b *limitedBuffer) Write(data []byte) (int, error) {
	if int64(b.text.Len()+len(data)) > b.limit {
		return 0, ErrTooLarge
	}
	return b.text.Write(data)
}
