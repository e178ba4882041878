package cases

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/cli/internal/offline"
	"github.com/templateoperator/template-operator/pkg/cli/internal/schemas"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/spec"
)

var caseWords = offline.Words{
	Within: "in the case", ForObject: "under cluster", ForTemplate: "under template", ForValue: "in the case's parameters",
	Namespace: "the case's namespace", Chart: "chart",
}

// outcome is what a case has rendered.
type outcome struct {
	*testCase
	inputs   inputs
	renderer *offline.Renderer
	schemas  *schemas.Checker
	outputs  []*offline.Output
	objects  []*unstructured.Unstructured
	// failure is what the operator or the API server would refuse the instance for, and so what a case may expect.
	failure error
}

// render returns an error for a fault in the case itself.
func (r *Runner) render(ctx context.Context, c *testCase) (o *outcome, err error) {
	o = &outcome{testCase: c}
	if o.inputs, err = c.load(); err != nil {
		return nil, err
	}
	o.renderer = &offline.Renderer{
		Pool: r.Pool, Limits: r.Pool.Limits(), Charts: r.Charts, Test: &offline.Test{Member: c.Instance == nil},
		Namespace: c.Namespace, Fallback: "default", KubeVersion: c.KubeVersion, APIVersions: c.APIVersions, Words: caseWords,
		Warn: func(text string) { r.warnOnce(o.locate(text)) },
	}
	if c.Chart != "" {
		if err := o.renderer.ReadChart(c.resolve(c.Chart), r.ChartOptions); err != nil {
			return nil, c.failf("chart", "%v", err)
		}
	}
	objects := append(slices.Clone(o.inputs.versions), o.inputs.instance)
	var given []*unstructured.Unstructured
	for _, standIn := range o.inputs.cluster {
		given = append(given, standIn.Unstructured)
		if _, typed := o.inputs.kinds[standIn.GroupVersionKind().GroupKind()]; typed || standIn.Ours() {
			o.renderer.Test.Stored = append(o.renderer.Test.Stored, standIn)
		} else {
			objects = append(objects, standIn)
		}
	}
	o.outputs, o.failure = o.renderer.Render(ctx, objects)
	if errors.Is(o.failure, offline.ErrChartUnused) {
		return nil, c.failf("chart", "%v", o.failure)
	}
	for _, out := range o.outputs {
		o.objects = append(o.objects, out.Objects...)
	}
	o.schemas = schemas.New(slices.Concat(o.objects, given, o.renderer.Definitions()), c.cluster)
	if o.failure == nil {
		o.failure = o.checkSchemas(ctx)
		r.warnIfInvalid(o.inputs.template)
	}
	return o, o.checkStandIns()
}

// locate puts the case's position before a warning, unless that starts with a position in the case or in its Template.
func (o *outcome) locate(warning string) string {
	isAbout := func(version *input.Object) bool { return strings.HasPrefix(warning, version.File()+":") }
	if strings.HasPrefix(warning, o.document.File+":") || slices.ContainsFunc(o.inputs.versions, isAbout) {
		return warning
	}
	return o.document.Position("") + ": " + warning
}

// warnOnce keeps each case of a Template from repeating the Template's warnings.
func (r *Runner) warnOnce(text string) {
	if !slices.Contains(r.warned, text) {
		r.warned = append(r.warned, text)
		r.Warn(text)
	}
}

// warnIfInvalid makes the manager's dry run, once for each Template. A failure stops no instance, and so no case.
func (r *Runner) warnIfInvalid(template *input.Object) {
	position := template.Position("")
	if template.IsV1alpha1() || slices.Contains(r.validated, position) {
		return
	}
	r.validated = append(r.validated, position)
	if err := offline.DryRun(r.Pool, template); err != nil {
		r.Warn(err.Error())
	}
}

func (o *outcome) checkStandIns() error {
	var errs []error
	for _, standIn := range o.inputs.cluster {
		for _, fault := range o.schemas.Shape(standIn.Unstructured) {
			errs = append(errs, fmt.Errorf("%s: %s: %s: %s", standIn.Position(fault.Path), object.IDOf(standIn.Unstructured), fault.Path, fault.Problem))
		}
	}
	return errors.Join(errs...)
}

func (o *outcome) checkSchemas(ctx context.Context) error {
	var errs []error
	for _, out := range o.outputs {
		body := "resources"
		if out.Request != nil {
			body = spec.BodyPath(out.Request.Template)
		}
		for _, u := range out.Objects {
			if kind := u.GroupVersionKind().GroupKind(); !o.schemas.Covers(kind) {
				o.renderer.Warn(fmt.Sprintf("%s is not checked against a schema; give its CRD, or the Template that publishes it, under cluster", kind))
			}
			for _, fault := range o.schemas.Check(ctx, u, out.Lenient) {
				errs = append(errs, fmt.Errorf("%s: rendered %s: %s: %s", out.TemplateFile().Position(body), object.IDOf(u), fault.Path, fault.Problem))
			}
		}
	}
	return errors.Join(errs...)
}

// checkError looks for the expected text outside the positions, since a file's name could hold it by chance.
func (o *outcome) checkError() error {
	if o.failure == nil {
		return o.faultf("expect.error", "expected an error with %q, and the Template renders", o.Expect.Error)
	}
	message := o.failure.Error()
	for _, given := range append(slices.Concat(o.inputs.versions, o.inputs.cluster), o.inputs.instance) {
		message = regexp.MustCompile("(?m)^"+regexp.QuoteMeta(given.File())+`:\d+: `).ReplaceAllString(message, "")
	}
	if strings.Contains(message, strings.TrimSpace(o.Expect.Error)) {
		return nil
	}
	return o.faultf("expect.error", "expected an error with %q, got:\n%v", o.Expect.Error, o.failure)
}
