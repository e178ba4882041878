package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	v1spec "github.com/templateoperator/template-operator/pkg/spec/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// v1alpha1Pair is a v1alpha1 instance with its Template.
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
		p.template.Parameters[i].Required = definition.Required && (definition.Value == "" || subject.UsesTemplate())
		if value, set := r.settings.lookup(definition.Name); set {
			p.instance.Spec.Parameters = append(p.instance.Spec.Parameters, v1alpha1.Parameter{Name: definition.Name, Value: value})
		}
	}
	namespaces, err := r.targetNamespaces(p)
	if err != nil {
		return nil, subject.Explain(messages.Fieldf("spec.selector", "%w", err))
	}
	var outputs []*Output
	for _, namespace := range namespaces {
		out, err := r.renderInNamespace(ctx, p, namespace)
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, out)
	}
	return outputs, nil
}

func (r *Renderer) pairV1alpha1(subject *input.Object) (*v1alpha1Pair, error) {
	p := &v1alpha1Pair{instanceFile: subject, templateFile: subject}
	if subject.UsesTemplate() {
		if err := subject.Into(&p.instance); err != nil {
			return nil, err
		}
		name := p.instance.Spec.Template
		found := r.v1alpha1Templates(name)
		if len(found) == 0 {
			return nil, subject.Explain(messages.Fieldf("spec.template", "%s, or correct the name", r.Words.lacksTemplate(name)))
		}
		p.templateFile = found[0]
	}
	return p, p.templateFile.Into(&p.template)
}

func (r *Renderer) v1alpha1Templates(name string) []*input.Object {
	return r.where(func(o *input.Object) bool {
		return o.Is(v1alpha1.GroupVersion.Group, v1alpha1.KindTemplate) && o.GetName() == name
	})
}

// targetNamespaces returns the namespaces to deploy to. A ClusterTemplateInstance chooses among those given,
// unless the user asked for one or gave none.
func (r *Renderer) targetNamespaces(p *v1alpha1Pair) (namespaces []*corev1.Namespace, err error) {
	given := r.where(func(o *input.Object) bool { return o.Is("", object.Namespace.Kind) })
	if p.instance.Kind != v1alpha1.KindClusterInstance || r.Namespace != "" || len(given) == 0 {
		namespace, _ := r.namespace(cmp.Or(p.instance.Namespace, r.defaultNamespace))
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
	if len(namespaces) == 0 && r.ForRole {
		// The operator needs the rights once a namespace is selected.
		namespace, _ := r.namespace(r.defaultNamespace)
		return []*corev1.Namespace{namespace}, nil
	}
	if len(namespaces) == 0 {
		r.Warn(fmt.Sprintf("%s %s selects none of the Namespaces %s", p.instance.Kind, p.instance.Name, r.Words.Within))
	}
	return namespaces, nil
}

func (r *Renderer) renderInNamespace(ctx context.Context, p *v1alpha1Pair, namespace *corev1.Namespace) (*Output, error) {
	resources, err := v1spec.New(&p.template, p.instance.Spec.Parameters, namespace, r.Limits)
	if err != nil {
		return nil, p.explainResources(err, r.Words)
	}
	placement := v1spec.Placement{Kind: p.instance.Kind, Namespace: namespace.Name, Name: p.instance.Name}
	in, err := resources.Input(placement, p.instance.UID, r.require)
	if err != nil {
		return nil, err
	}
	// The command prints the rendered Secrets anyway.
	in.MaskSecretData = false
	out := &Output{Template: p.template.Name, templateFile: p.templateFile, templateKey: types.NamespacedName{Name: p.template.Name}}
	out.owner = object.IDOf(p.instanceFile.Unstructured)
	if err := r.build(ctx, in, out); err != nil {
		return nil, p.explainBuild(err)
	}
	return out, nil
}

// explainBuild points to the field that caused a failure of build.
func (p *v1alpha1Pair) explainBuild(err error) error {
	path := "resources"
	switch failureReason(err) {
	case engine.TemplateFailed:
		path, err = "resources.gotemplate", v1spec.GoTemplateError(err)
	case engine.ChartUnavailable, engine.ChartFailed, engine.InvalidHooks:
		path = "resources.helm"
	case engine.CopyFailed:
		path = "resources.resourceMappings"
	}
	return p.templateFile.ExplainAt(path, whileRendering(p.instanceFile, err))
}

// explainResources points to the instance for a wrong parameter, and to the Template for anything else.
func (p *v1alpha1Pair) explainResources(err error, words Words) error {
	wrong, ok := errors.AsType[*v1spec.ParametersError](err)
	if !ok {
		return p.templateFile.Explain(err)
	}
	field := "spec.parameters"
	if p.instanceFile.IsTemplate() {
		field = "parameters"
	}
	var errs []error
	for _, problem := range wrong.Problems {
		errs = append(errs, messages.Under(field, words.adviseOnValue(p.instanceFile, problem)))
	}
	return p.instanceFile.Explain(errors.Join(errs...))
}
