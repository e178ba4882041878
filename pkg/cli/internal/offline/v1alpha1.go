package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
	v1spec "github.com/templateoperator/template-operator/pkg/spec/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// v1alpha1Pair is an instance of the older API with its Template.
type v1alpha1Pair struct {
	instanceFile, templateFile *input.Object
	// instance also holds a TemplateInstance, whose spec lacks only the selector.
	instance v1alpha1.ClusterTemplateInstance
	template v1alpha1.Template
}

func (r *Renderer) renderV1alpha1(ctx context.Context, subject *input.Object) ([]*Output, error) {
	p, err := r.pairV1alpha1(subject)
	if err != nil {
		return nil, err
	}
	for i, definition := range p.template.Parameters {
		p.template.Parameters[i].Required = definition.Required && (definition.Value == "" || isInstance(subject))
		if value, set := r.settings.lookup(definition.Name); set {
			p.instance.Spec.Parameters = append(p.instance.Spec.Parameters, v1alpha1.Parameter{Name: definition.Name, Value: value})
		}
	}
	namespaces, err := r.targets(p)
	if err != nil {
		return nil, subject.Explain(messages.Fieldf("spec.selector", "%w", err))
	}
	var outputs []*Output
	for _, namespace := range namespaces {
		out, err := r.deploy(ctx, p, namespace)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, out)
	}
	return outputs, nil
}

func (r *Renderer) pairV1alpha1(subject *input.Object) (*v1alpha1Pair, error) {
	p := &v1alpha1Pair{instanceFile: subject, templateFile: subject}
	if isInstance(subject) {
		if err := subject.Into(&p.instance); err != nil {
			return nil, err
		}
		name := p.instance.Spec.Template
		found := r.where(func(o *input.Object) bool {
			return o.Is(v1alpha1.GroupVersion.Group, v1alpha1.KindTemplate) && o.GetName() == name
		})
		if len(found) == 0 {
			return nil, subject.Explain(messages.Fieldf("spec.template", "Template %s is not among the files; give it with -f, or correct the name", name))
		}
		p.templateFile = found[0]
	}
	return p, p.templateFile.Into(&p.template)
}

// targets returns the namespaces to deploy to. A ClusterTemplateInstance chooses among those given,
// unless the user asked for one or gave none.
func (r *Renderer) targets(p *v1alpha1Pair) (namespaces []*corev1.Namespace, err error) {
	given := r.where(func(o *input.Object) bool { return o.Is("", object.Namespace.Kind) })
	if p.instance.Kind != v1alpha1.KindClusterInstance || r.Namespace != "" || len(given) == 0 {
		namespace, _ := r.namespace(cmp.Or(p.instance.Namespace, r.home))
		return []*corev1.Namespace{namespace}, nil
	}
	selector, err := metav1.LabelSelectorAsSelector(&p.instance.Spec.Selector)
	if err != nil {
		return nil, err
	}
	for _, o := range given {
		if namespace, _ := r.namespace(o.GetName()); selector.Matches(labels.Set(namespace.Labels)) {
			namespaces = append(namespaces, namespace)
		}
	}
	if len(namespaces) == 0 {
		r.Warn(fmt.Sprintf("%s %s selects none of the Namespaces among the files", p.instance.Kind, p.instance.Name))
	}
	return namespaces, nil
}

func (r *Renderer) deploy(ctx context.Context, p *v1alpha1Pair, namespace *corev1.Namespace) (*Output, error) {
	plan, err := v1spec.New(&p.template, p.instance.Spec.Parameters, namespace, r.Limits)
	if err != nil {
		return nil, p.explainPlan(err)
	}
	out, d := &Output{Template: p.template.Name}, &draft{namespace: namespace.Name, documents: plan.Manifests}
	fail := func(path string, err error) (*Output, error) {
		return nil, p.templateFile.ExplainAt(path, whileRendering(p.instanceFile, err))
	}
	if plan.GoTemplate != nil {
		if err := r.run(d, *plan.GoTemplate); err != nil {
			return fail("resources.gotemplate", v1spec.GoTemplateError(err))
		}
	}
	if plan.Chart != nil {
		if err := r.runChart(ctx, d, plan.Chart); err != nil {
			return fail("resources.helm", err)
		}
	}
	for _, mapping := range plan.Mappings {
		if mapping.Target(namespace.Name) == mapping.Source {
			continue
		}
		source, err := r.need(mapping.Source)
		if err != nil {
			return fail("resources.resourceMappings", err)
		}
		d.documents = append(d.documents, manifest.Document{Object: mapping.Copy(source.Decode(), namespace.Name)})
	}
	if err := r.finish(d, out, func(id object.ID) error { return v1spec.Confine(p.instance.Kind, namespace.Name, id) }); err != nil {
		return fail("resources", err)
	}
	return out, nil
}

// explainPlan blames the Template for its resources, and the instance for its parameters.
func (p *v1alpha1Pair) explainPlan(err error) error {
	wrong, ok := errors.AsType[*v1spec.ParametersError](err)
	if !ok {
		return p.templateFile.Explain(err)
	}
	field := "spec.parameters"
	if isTemplate(p.instanceFile) {
		field = "parameters"
	}
	var errs []error
	for _, problem := range wrong.Problems {
		errs = append(errs, messages.Under(field, problem.WithPath()))
	}
	return p.instanceFile.Explain(errors.Join(errs...))
}

func (r *Renderer) runChart(ctx context.Context, d *draft, chart *v1spec.Chart) error {
	credentials, err := chart.Login(r.need)
	if err != nil {
		return fmt.Errorf("the chart's credentials: %w", err)
	}
	if err := r.useChart(ctx, &chart.Request, r.Charts.Start(chart.Source, credentials)); err != nil {
		return err
	}
	return r.run(d, chart.Request)
}
