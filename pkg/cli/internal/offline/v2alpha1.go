package offline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/parameters/sources"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// v2alpha1Pair is an instance with its Template. For a Template alone, both files are the same.
type v2alpha1Pair struct {
	instanceFile, templateFile *input.Object
	instance                   v2alpha1.TemplateInstance
	template                   v2alpha1.Template
}

func (r *Renderer) renderV2alpha1(ctx context.Context, subject *input.Object) ([]*Output, error) {
	p, err := r.pair(subject)
	if err != nil {
		return nil, err
	}
	out := &Output{Template: p.template.Name, asAccount: p.template.Spec.AppliesAsAccount()}
	if ref := p.instance.Spec.ServiceAccountRef; ref != nil {
		out.account = ref.Name
	}
	resolved, err := r.resolve(ctx, p, out)
	if err != nil {
		return nil, err
	}
	d := &draft{namespace: p.instance.Namespace, secrets: resolved.Secrets}
	request := spec.Request(&p.template, &p.instance, resolved)
	if helm := p.template.Spec.Helm; helm != nil {
		d.skipHooks = helm.Hooks == v2alpha1.HooksSkip
		download, err := spec.Download(&p.template, r.Charts, r.needSecret)
		if err == nil {
			err = r.useChart(ctx, &request, download)
		}
		if err != nil {
			return nil, p.templateFile.ExplainAt(spec.ChartPath, err)
		}
	}
	if err = r.run(d, request); err == nil {
		err = r.finish(d, out, func(object.ID) error { return nil })
	}
	if injection := (*render.InjectionError)(nil); errors.As(err, &injection) && len(injection.Parameters) > 0 {
		return nil, p.instanceFile.ExplainAt("spec.parameters["+injection.Parameters[0]+"]", d.mask(err))
	} else if err != nil {
		return nil, p.templateFile.ExplainAt(spec.BodyPath(&p.template), whileRendering(subject, d.mask(err)))
	}
	return []*Output{out}, nil
}

// whileRendering names the instance in an error that points into its Template.
func whileRendering(subject *input.Object, err error) error {
	if isTemplate(subject) {
		return err
	}
	return fmt.Errorf("for %s: %w", object.IDOf(subject.Unstructured), err)
}

func (r *Renderer) pair(subject *input.Object) (*v2alpha1Pair, error) {
	p := &v2alpha1Pair{instanceFile: subject, templateFile: subject}
	if isTemplate(subject) {
		p.instance.Name, p.instance.Namespace = subject.GetName(), r.home
		err := subject.Into(&p.template)
		for i, definition := range p.template.Spec.Parameters {
			p.template.Spec.Parameters[i].Required = definition.Required && definition.Value == nil
		}
		return p, err
	}
	if err := subject.Into(&p.instance); err != nil {
		return nil, err
	}
	key := p.instance.TemplateKey()
	// A Template that names no namespace may be meant for any.
	found := r.where(func(o *input.Object) bool {
		return isV2alpha1Template(o) && o.GetName() == key.Name && (o.GetNamespace() == key.Namespace || !r.placed[o])
	})
	if len(found) == 0 {
		return nil, subject.Explain(messages.Fieldf("spec.templateRef", "Template %s is not among the files; give it with -f, or correct the name or namespace", key))
	}
	p.templateFile = found[0]
	if err := p.templateFile.Into(&p.template); err != nil {
		return nil, err
	}
	p.template.Namespace = key.Namespace
	return p, r.checkServed(p)
}

func (r *Renderer) checkServed(p *v2alpha1Pair) error {
	namespace, known := r.namespace(p.instance.Namespace)
	target := p.template.Spec.TargetNamespaces
	switch {
	case !spec.Admits(&p.template, namespace) && (known || target == nil || target.Selector == nil):
		return p.instanceFile.Explain(messages.Fieldf("metadata.namespace", "Template %s does not serve namespace %s; admit it in spec.targetNamespaces",
			p.instance.TemplateKey(), namespace.Name))
	case p.template.Spec.AppliesAsAccount() && p.instance.Spec.ServiceAccountRef == nil:
		return p.instanceFile.Explain(messages.Fieldf("spec.serviceAccountRef", "the Template applies its objects as the instance's ServiceAccount; name one"))
	}
	return nil
}

func (r *Renderer) resolve(ctx context.Context, p *v2alpha1Pair, out *Output) (*parameters.Resolved, error) {
	definitions, err := parameters.Define(p.template.Spec.Parameters)
	if err != nil {
		return nil, p.templateFile.Explain(messages.Under("spec.parameters", err))
	}
	given := p.instance.Spec.Parameters
	for _, definition := range p.template.Spec.Parameters {
		if text, set := r.settings.lookup(definition.Name); set {
			given = slices.DeleteFunc(given, func(g v2alpha1.TemplateParameter) bool { return g.Name == definition.Name })
			given = append(given, v2alpha1.TemplateParameter{Name: definition.Name, Value: &apiextensionsv1.JSON{Raw: asJSON(text, definition)}})
		}
	}
	reader := r.given.Reader()
	reader.Begin(sources.Scope{Namespace: p.instance.Namespace})
	resolved, err := definitions.Resolve(given, func(from *v2alpha1.ValueFrom, asList bool) (any, error) {
		if source, err := sources.Parse(from, p.instance.Namespace); err == nil && out.account == "" {
			out.reads = append(out.reads, source.GVK)
		}
		value, err := reader.Read(ctx, from, asList)
		return value, adviseOnFiles(err)
	})
	if err != nil {
		return nil, p.instanceFile.Explain(parameterErrors(err))
	}
	if len(resolved.Fallbacks) > 0 {
		r.Warn(fmt.Sprintf("instance %s: defaultValue stands in for %s", p.instance.Name, messages.List(resolved.Fallbacks, ", ")))
	}
	return resolved, nil
}

// adviseOnFiles replaces the advice to create a missing source, which is meant for a cluster.
func adviseOnFiles(err error) error {
	source, ok := errors.AsType[*parameters.SourceError](err)
	if !ok {
		return err
	}
	if missing, ok := errors.AsType[*sources.NotFoundError](source.Err); ok {
		source.Err = fmt.Errorf("%s is not among the files; give it with -f, or give a defaultValue", missing.ID)
	}
	return source
}

// parameterErrors returns one error for each parameter that is wrong, with the path of its entry.
func parameterErrors(err error) error {
	wrong, ok := errors.AsType[*parameters.Error](err)
	if !ok {
		return messages.Under("spec.parameters", err)
	}
	var errs []error
	for _, problem := range wrong.Problems {
		if errors.Is(problem, parameters.ErrRequired) {
			problem.Err = errors.New("is required; give it in an instance's spec.parameters, or with --set")
		}
		errs = append(errs, messages.Under("spec.parameters", problem.WithPath()))
	}
	return errors.Join(errs...)
}
