package offline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/parameters/sources"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/spec"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

const parametersField = "spec.parameters"

// v2alpha1Pair is an instance with its Template. For a Template alone, both files are the same. A set's
// instance has the set's file, and a typed object's instance has that object's.
type v2alpha1Pair struct {
	instanceFile, templateFile *input.Object
	instance                   v2alpha1.TemplateInstance
	template                   v2alpha1.Template
	// fieldOf returns the path of the list in instanceFile that gives a parameter its value.
	fieldOf func(parameter string) string
}

// optionField returns the path of an instance's field or, in a typed object, that of the option which fills it.
func (p *v2alpha1Pair) optionField(path, option string) string {
	if p.instanceFile.Typed != nil {
		return "spec." + typedkind.InstanceKey + "." + option
	}
	return path
}

func (r *Renderer) renderV2alpha1(ctx context.Context, subject *input.Object) ([]*Output, error) {
	p, err := r.pairV2alpha1(ctx, subject)
	if err != nil {
		return nil, err
	}
	if err := v2spec.CheckCycle(&p.instance, r.instancesIn(p.instance.Namespace)); err != nil {
		return nil, p.instanceFile.ExplainAt(p.optionField("spec.dependsOn", "dependsOn"), err)
	}
	out, err := r.renderPair(ctx, p)
	if err != nil {
		return nil, err
	}
	return []*Output{out}, nil
}

func (r *Renderer) renderPair(ctx context.Context, p *v2alpha1Pair) (out *Output, err error) {
	request := v2spec.Request{Template: &p.template, Instance: &p.instance, Read: r.findSecret}
	out = &Output{Template: p.template.Name, Request: &request, asAccount: p.template.Spec.AppliesAsAccount()}
	out.owner = object.ID{Group: v2alpha1.GroupVersion.Group, Kind: "TemplateInstance", Namespace: p.instance.Namespace, Name: p.instance.Name}
	out.templateFile, out.templateKey = p.templateFile, types.NamespacedName{Namespace: p.template.Namespace, Name: p.template.Name}
	if kind := p.instanceFile.Typed; kind != nil {
		out.typed, out.crd = p.instanceFile, r.definitions[kind.GVK.GroupKind()]
	}
	if ref := p.instance.Spec.ServiceAccountRef; ref != nil {
		out.account = ref.Name
		request.User = serviceaccount.MakeUsername(p.instance.Namespace, ref.Name)
	}
	if request.Checked, err = spec.CheckRender(&p.template, nil); err != nil {
		return nil, p.templateFile.Explain(err)
	}
	if request.Parameters, err = r.resolve(ctx, p, request.Checked.Parameters, out); err != nil {
		return nil, err
	}
	request.Namespace = r.namespaceOf(request)
	if err := r.build(ctx, request.Input(), out); err != nil {
		return nil, p.explainBuild(err, request.Parameters)
	}
	return out, nil
}

// namespaceOf returns an instance's namespace, and warns if the Template reads more of it than the files say.
func (r *Renderer) namespaceOf(request v2spec.Request) *corev1.Namespace {
	namespace, known := r.namespace(request.Instance.Namespace)
	if !known && v2spec.NamespaceReads(request.Template, request.Instance, request.Parameters).Mutable() {
		r.Warn(fmt.Sprintf("Template %s reads the labels or annotations of Namespace %s, which is not %s; give it %s",
			request.Template.Name, namespace.Name, r.Words.Within, r.Words.ForObject))
	}
	return namespace
}

// instancesIn finds instances among the files.
func (r *Renderer) instancesIn(namespace string) v2spec.FindInstance {
	return func(name string) (*v2alpha1.TemplateInstance, error) {
		found := r.instanceFiles(namespace, name)
		if len(found) == 0 {
			return nil, nil
		}
		return instanceOf(found[0])
	}
}

// explainBuild points to the field that caused a failure of build.
func (p *v2alpha1Pair) explainBuild(err error, resolved *parameters.Resolved) error {
	if injection, ok := errors.AsType[*render.InjectionError](err); ok && len(injection.Parameters) > 0 {
		name := injection.Parameters[0]
		file, field := p.instanceFile, p.fieldOf(name)
		if slices.ContainsFunc(resolved.Status, func(used v2alpha1.ResolvedParameter) bool { return used.Name == name && used.FromTemplate }) {
			file, field = p.templateFile, parametersField
		}
		for _, given := range p.instance.Spec.Parameters {
			if parameters.AliasesOf(&p.template).Current(given.Name) == name {
				name = given.Name
			}
		}
		return file.ExplainAt(field+"["+name+"]", err)
	}
	if failureReason(err) == engine.ChartUnavailable {
		return p.templateFile.ExplainAt(spec.ChartPath, err)
	}
	return p.templateFile.ExplainAt(spec.FailedPath(&p.template, err), whileRendering(p.instanceFile, err))
}

func (r *Renderer) pairV2alpha1(ctx context.Context, subject *input.Object) (*v2alpha1Pair, error) {
	p := &v2alpha1Pair{instanceFile: subject, templateFile: subject, fieldOf: func(string) string { return parametersField }}
	if subject.IsTemplate() {
		p.instance.Name, p.instance.Namespace = subject.GetName(), r.defaultNamespace
		err := subject.Into(&p.template)
		for i, definition := range p.template.Spec.Parameters {
			p.template.Spec.Parameters[i].Required = definition.Required && definition.Value == nil && definition.ValueFrom == nil
		}
		return p, err
	}
	if subject.Typed != nil {
		if err := r.admitTyped(ctx, subject); err != nil {
			return nil, err
		}
		p.fieldOf = func(string) string { return "spec" }
	}
	instance, err := instanceOf(subject)
	if err != nil {
		return nil, err
	}
	p.instance = *instance
	if err := r.findTemplate(p, p.instance.TemplateKey(), p.instance.Spec.TemplateRef); err != nil {
		return nil, err
	}
	return p, r.checkServed(p)
}

func (r *Renderer) checkServed(p *v2alpha1Pair) error {
	namespace, known := r.namespace(p.instance.Namespace)
	target := p.template.Spec.TargetNamespaces
	switch {
	case !spec.Admits(&p.template, namespace) && (known || target == nil || target.Selector == nil):
		return p.instanceFile.Explain(messages.Fieldf("metadata.namespace", "Template %s does not serve namespace %s; admit it in spec.targetNamespaces",
			p.instance.TemplateKey(), namespace.Name))
	// An instance that was saved from a cluster has the mark of its set or typed object, whose signature cannot be checked here.
	case p.template.Spec.InstantiableBy == v2alpha1.InstantiableBySets && !instanceset.MarkOf(&p.instance, nil).Covers(&p.instance) && !r.Test.isMember():
		return p.notInstantiable()
	case v2spec.CheckTypedMark(nil, &p.template, &p.instance) != nil:
		return p.notInstantiable()
	case p.template.Spec.AppliesAsAccount() && p.instance.Spec.ServiceAccountRef == nil:
		return p.instanceFile.Explain(messages.Fieldf("spec.serviceAccountRef", "the Template applies its objects as the instance's ServiceAccount; name one"))
	}
	return nil
}

func (p *v2alpha1Pair) notInstantiable() error {
	failure, field := v2spec.NotInstantiable(&p.template), "spec.templateRef"
	if p.instanceFile.Typed != nil {
		field = "kind"
	}
	return p.instanceFile.Explain(messages.Fieldf(field, "%s: %w", failure.Reason, failure))
}

// resolve gives the parameters their values from the instance, from --set and from the objects in the files.
func (r *Renderer) resolve(ctx context.Context, p *v2alpha1Pair, definitions parameters.Definitions, out *Output) (*parameters.Resolved, error) {
	given := p.instance.Spec.Parameters
	for _, definition := range p.template.Spec.Parameters {
		// The operator reads the Template's sources itself, for any instance that does not override them.
		if definition.ValueFrom != nil {
			if source, err := sources.ParseInTemplate(definition.ValueFrom, p.template.Namespace); err == nil {
				out.reads = append(out.reads, source.GVK)
			}
		}
		given = r.settings.override(given, definition)
	}
	r.warnOfParameters(p, definitions.Warnings(given))
	reader, scope := r.given.Reader(), sources.Scope{Namespace: p.instance.Namespace, TemplateNamespace: p.template.Namespace}
	reader.Begin(scope)
	resolved, err := definitions.Resolve(given, func(request parameters.Request) (any, error) {
		if source, err := scope.Parse(request); err == nil {
			r.readKinds.Insert(source.GVK.GroupKind())
			if out.account == "" {
				out.reads = append(out.reads, source.GVK)
			}
		}
		value, err := reader.Read(ctx, request)
		return value, r.adviseOnFiles(err)
	})
	if err != nil {
		return nil, r.explainParameters(p, err)
	}
	if len(resolved.Fallbacks) > 0 {
		r.Warn(fmt.Sprintf("instance %s: defaultValue stands in for %s", p.instance.Name, messages.List(resolved.Fallbacks, ", ")))
	}
	return resolved, nil
}

// warnOfParameters leaves out the values of a set, whose own warnings cover them once for all its namespaces.
func (r *Renderer) warnOfParameters(p *v2alpha1Pair, warnings parameters.Warnings) {
	for _, warning := range warnings {
		if _, byFlag := r.settings.values[warning.Parameter]; byFlag {
			r.Warn("--set: " + warning.Error())
		} else if !p.instanceFile.IsSet() {
			r.warnAt(p.instanceFile, underField(p.instanceFile, parametersField, warning))
		}
	}
}

// adviseOnFiles replaces the advice to create a missing source, which is meant for a cluster.
func (r *Renderer) adviseOnFiles(err error) error {
	source, ok := errors.AsType[*parameters.SourceError](err)
	if !ok {
		return err
	}
	if missing, ok := errors.AsType[*sources.NotFoundError](source.Err); ok {
		problem := r.Words.lacks(missing.ID)
		if !missing.FromTemplate {
			problem += ", or give a defaultValue"
		}
		source.Err = errors.New(problem)
	}
	return source
}

// explainParameters returns one error for each parameter that is wrong, which points to its entry.
func (r *Renderer) explainParameters(p *v2alpha1Pair, err error) error {
	wrong, ok := errors.AsType[*parameters.Error](err)
	if !ok {
		return p.instanceFile.Explain(messages.Under(parametersField, err))
	}
	var errs []error
	for _, problem := range wrong.Problems {
		file, field := p.instanceFile, p.fieldOf(problem.Parameter)
		if source, ok := errors.AsType[*parameters.TemplateSourceError](problem); ok {
			file, field, problem.Err = p.templateFile, parametersField, source.Err
		}
		errs = append(errs, file.Explain(underField(file, field, r.Words.adviseOnValue(p.instanceFile, problem))))
	}
	return errors.Join(errs...)
}
