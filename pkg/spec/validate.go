package spec

import (
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/reads"
	"github.com/templateoperator/template-operator/pkg/status/fields"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/status/outputs"
	"github.com/templateoperator/template-operator/pkg/typedkind/definition"
)

// Step is one of the steps that validate a Template.
type Step int

// The steps, in the order in which they run.
const (
	// StepSpec checks what needs neither the cluster's objects nor a render.
	StepSpec Step = iota
	// StepStatusFields compiles the declared status fields, and parses their templates.
	StepStatusFields
	// StepChart gets a Helm Template's chart.
	StepChart
	// StepDryRun renders the Template with its defaults, or only parses it.
	StepDryRun
)

// Validation is the outcome of validating a Template.
type Validation struct {
	// Step is the last step that ran. Every step before it succeeded.
	Step Step
	// Err is nil if the Template is valid. It is a fault of the Template only if the validation is Finished.
	// It carries the path of its field, for messages.PathOf, or joins several errors that do.
	Err error
	// Chart is the chart that StepChart got, if any.
	Chart *charts.Chart
	// WithoutDefault names the parameters that have no literal default. If there are any, StepDryRun only parsed.
	WithoutDefault []string
	// Warnings joins what StepDryRun has found suspect without running it. Each carries the path of its field.
	Warnings error
}

// Finished is false if the last step has to wait, or failed for a cause that a retry may remove.
func (v Validation) Finished() bool { return !await.Pending(v.Err) && !render.IsTransient(v.Err) }

// Validator validates Templates for the controller, the admission webhook and the commands. Each of its
// functions may return an *await.Error, which leaves the validation unfinished.
type Validator struct {
	Trust Trust
	// Render runs a request in a worker process, and waits for it as long as the caller can.
	Render func(render.Request) (*render.Result, error)
	// StatusFields returns the declared status, or nil if there is none. If it is not set, StepStatusFields is skipped.
	StatusFields func(*v2alpha1.Template) (*fields.Plan, error)
	// Chart returns a Helm Template's chart. If it is not set, the values template is only parsed.
	Chart func(*v2alpha1.Template) (*charts.Chart, error)
	// Kinds is the cluster as a chart sees it. It must be set if Chart is.
	Kinds *discovery.Catalog
	// FindKind tells the scope of a kind that a parameter reads. If it is not set, that is not checked.
	FindKind FindKind
	// ParseOnly is for a caller that has no use for a render with the defaults.
	ParseOnly bool
}

// Validate runs the steps in order, up to the first that fails or has to wait.
func (v Validator) Validate(template *v2alpha1.Template) Validation {
	checked, err := CheckRender(template, v.Trust)
	if err == nil {
		err = errors.Join(v.Trust.check(template, NeedsPublisher), messages.Under("spec.parameters", checkSources(template, v.FindKind)))
	}
	if err := errors.Join(err, checked.Health.Err(), outputs.Check(&template.Spec), definition.Check(template, nil)); err != nil {
		return Validation{Step: StepSpec, Err: err}
	}
	plan, err := v.checkStatusFields(template)
	if err == nil {
		// The included fields are known only now.
		err = definition.Check(template, plan)
	}
	if err != nil {
		return Validation{Step: StepStatusFields, Err: err}
	}
	var chart *charts.Chart
	if template.Spec.Helm != nil && v.Chart != nil {
		if chart, err = v.Chart(template); err != nil {
			return Validation{Step: StepChart, Err: messages.At(ChartPath, err)}
		}
	}
	withoutDefault, err := v.dryRun(template, checked, chart)
	validation := Validation{Step: StepDryRun, Err: messages.At(FailedPath(template, err), err), Chart: chart, WithoutDefault: withoutDefault}
	// A dry run that has failed has most likely named the misspelt parameter itself, but it knows of no aliases.
	validation.Warnings = undeclaredReads(template, plan, err != nil && validation.Finished())
	return validation
}

// OwnStatusFields is a Validator's StatusFields for a caller that cannot read the ConfigMap of includeFrom.
func OwnStatusFields(template *v2alpha1.Template) (*fields.Plan, error) {
	if template.Spec.Status == nil {
		return nil, nil
	}
	plan, err := fields.Compile(template.Spec.Status, nil)
	return plan, messages.Under("spec.status", err)
}

func (v Validator) checkStatusFields(template *v2alpha1.Template) (*fields.Plan, error) {
	if v.StatusFields == nil {
		plan, _ := OwnStatusFields(template) // StepSpec has reported its error.
		return plan, nil
	}
	plan, err := v.StatusFields(template)
	if err != nil || plan == nil {
		return nil, err
	}
	result, err := v.Render(render.Request{Fields: plan.SyntaxCheck()})
	if err != nil {
		return nil, messages.At("spec.status", err)
	}
	if len(result.Fields.Problems) == 0 {
		return plan, nil
	}
	problems := errors.New(messages.List(result.Fields.Problems, "; "))
	return nil, messages.Under("spec.status", messages.At(result.Fields.ProblemPath, problems))
}

func (v Validator) dryRun(template *v2alpha1.Template, checked Checked, chart *charts.Chart) (withoutDefault []string, err error) {
	request := source(template)
	request.Instance = render.Instance{Name: "dry-run", Namespace: template.Namespace}
	request.Namespace = &reads.Namespace{Name: template.Namespace, Labels: map[string]string{corev1.LabelMetadataName: template.Namespace}}
	request.Parameters, withoutDefault = checked.Parameters.Defaults()
	request.Mode = render.DryRun
	if v.ParseOnly || len(withoutDefault) > 0 || (request.Helm != nil && chart == nil) {
		request.Mode = render.ParseOnly
	}
	if chart != nil {
		request.Helm.Archive, request.Helm.Digest = chart.Archive, chart.Digest
		request.Helm.KubeVersion, request.Helm.APIVersions = v.Kinds.Capabilities()
	}
	_, err = v.Render(request)
	return withoutDefault, err
}

// ChartPath is the path of the field that names a Helm Template's chart.
const ChartPath = "spec.helm.chart"

// BodyPath returns the path of the field that holds a Template's Go template.
func BodyPath(template *v2alpha1.Template) string {
	if template.Spec.Helm != nil {
		return "spec.helm.valuesTemplate"
	}
	return "spec.gotemplate"
}
