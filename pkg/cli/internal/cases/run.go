package cases

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Runner runs cases, and prints their results.
type Runner struct {
	// Pool's workers must have fixed random values and a fixed clock.
	Pool         *render.Pool
	Charts       *charts.Fetcher
	ChartOptions charts.Options
	// Update writes the snapshots that are missing or differ.
	Update bool
	Out    *terminal.Screen
	Warn   func(string)

	passed, failed int
	// validated holds the positions of the Templates that have had their dry run.
	validated []string
	// warned holds the warnings that have been shown.
	warned []string
}

// Run runs the cases in some folders or files, and returns an error unless each has some and all of them pass.
func (r *Runner) Run(ctx context.Context, paths []string) error {
	var files []string
	for _, path := range paths {
		found, err := find(path)
		if err != nil {
			return errors.New(terminal.Printable(err.Error()))
		}
		files = append(files, found...)
	}
	for _, file := range files {
		r.runFile(ctx, file)
	}
	if r.failed > 0 {
		return fmt.Errorf("%d of %s failed", r.failed, messages.Count(r.passed+r.failed, "case"))
	}
	r.Out.Linef("%s passed", messages.Count(r.passed, "case"))
	return nil
}

// runFile renders all of a file's cases before it judges one, since an object that one renders may be absent in another.
func (r *Runner) runFile(ctx context.Context, file string) {
	documents, err := input.ReadDocuments(file)
	if err == nil && len(documents) == 0 {
		err = fmt.Errorf("%s:1: the file has no cases; add one, or remove it", file)
	}
	if err != nil {
		r.report(file, err)
		return
	}
	cases, outcomes, errs := make([]*testCase, len(documents)), make([]*outcome, len(documents)), make([]error, len(documents))
	var rendered []*unstructured.Unstructured
	names := sets.Set[string]{}
	for i, document := range documents {
		if cases[i], errs[i] = newCase(document); errs[i] != nil {
			continue
		}
		if names.Has(cases[i].snapshotName()) {
			errs[i] = cases[i].faultf("name", "an earlier case has the same words as its name; rename one")
			continue
		}
		names.Insert(cases[i].snapshotName())
		if outcomes[i], errs[i] = r.render(ctx, cases[i]); errs[i] == nil {
			rendered = append(rendered, outcomes[i].objects...)
		}
	}
	for i, c := range cases {
		title, written := c.document.Position("")+": "+c.Name, false
		if errs[i] == nil {
			errs[i] = outcomes[i].check(rendered)
		}
		// A case that fails otherwise has no render worth keeping.
		if errs[i] == nil && c.Expect.Snapshot {
			written, errs[i] = outcomes[i].checkSnapshot(r.Update)
		}
		if written {
			title += " (wrote " + c.resolve(c.snapshotName()) + ")"
		}
		r.report(title, errs[i])
	}
	// A case that is malformed may well have a snapshot.
	if errors.Join(errs...) == nil {
		for _, path := range unusedSnapshots(cases) {
			r.Warn(fmt.Sprintf("no case of %s compares %s; delete it, or give its case snapshot: true", file, path))
		}
	}
}

// check compares the outcome with every expectation but the snapshot.
func (o *outcome) check(renderedInFile []*unstructured.Unstructured) error {
	switch {
	case o.Expect.Error != "":
		return o.checkError()
	case o.failure != nil:
		return o.failure
	case len(o.outputs) == 0:
		return o.faultf("instance", "it selects none of the Namespaces in the case; give a matching one under cluster")
	}
	return errors.Join(o.checkObjects(), o.checkAbsent(renderedInFile), o.checkStatus())
}

func (r *Runner) report(title string, err error) {
	if err == nil {
		r.passed++
		r.Out.Linef("%s   %s", r.Out.Paint(terminal.Green, "ok"), terminal.OneLine(title))
		return
	}
	r.failed++
	r.Out.Linef("%s %s", r.Out.Paint(terminal.Red, "FAIL"), terminal.OneLine(title))
	for line := range strings.Lines(err.Error()) {
		r.Out.Linef("     %s", terminal.Printable(strings.TrimSuffix(line, "\n")))
	}
}
