package offline

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/spec"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// ValidateSet reports what would make a set invalid, whatever its Template is.
func ValidateSet(file *input.Object, trust spec.Trust) error {
	set := &v2alpha1.TemplateInstanceSet{}
	if err := file.Into(set); err != nil {
		return err
	}
	if invalid := instanceset.Parse(set, nil, trust, nil).Invalid; invalid != nil {
		return file.Explain(invalid)
	}
	return nil
}

// renderSet stops at the first namespace that fails, since the others would mostly repeat its error.
func (r *Renderer) renderSet(ctx context.Context, file *input.Object) (outputs []*Output, err error) {
	shared := v2alpha1Pair{instanceFile: file}
	set, err := r.parseSet(&shared)
	if err != nil {
		return nil, err
	}
	namespaces := r.selectedBy(set, file)
	for _, namespace := range namespaces {
		if err := v2spec.CheckNamespace(set.Template, namespace); err != nil {
			return nil, file.Explain(messages.Under("spec.namespaceSelector", err))
		}
		if namesake, _ := r.instancesIn(namespace.Name)(set.Name); namesake != nil { // It reports its own faults.
			r.warnAt(file, messages.Fieldf("metadata.name", "TemplateInstance %s/%s is among the files too, and the set reserves that name; remove or rename one",
				namespace.Name, set.Name))
		}
	}
	if len(namespaces) == 0 && r.ForRole {
		own, _ := r.namespace(set.Namespace)
		namespaces = append(namespaces, own)
	}
	for _, namespace := range namespaces {
		p := shared
		p.instance, p.fieldOf = *set.InstanceFor(namespace), func(parameter string) string { return set.FieldOf(namespace, parameter) }
		out, err := r.renderPair(ctx, &p)
		if err != nil {
			return nil, fmt.Errorf("%w (in namespace %s)", err, namespace.Name)
		}
		outputs = append(outputs, out)
	}
	return outputs, nil
}

// parseSet gives a pair the Template of the set in its instanceFile, and shows the set's warnings.
func (r *Renderer) parseSet(p *v2alpha1Pair) (*instanceset.Set, error) {
	file, written := p.instanceFile, &v2alpha1.TemplateInstanceSet{}
	if err := file.Into(written); err != nil {
		return nil, err
	}
	if err := r.findTemplate(p, written.TemplateKey(), written.Spec.TemplateRef); err != nil {
		return nil, err
	}
	if p.template.Spec.InstantiableBy == v2alpha1.InstantiableByKind {
		return nil, p.notInstantiable()
	}
	set := instanceset.Parse(written, &p.template, nil, nil)
	if set.Invalid != nil {
		return nil, file.Explain(set.Invalid)
	}
	if warnings := set.Warnings(nil, nil); warnings != nil {
		r.warnAt(file, warnings)
	}
	if p.template.Spec.AppliesAsAccount() {
		return nil, file.Explain(messages.Fieldf("spec.templateRef", "its instances would all fail, since they name no ServiceAccount; use a Template with applyAs: Operator"))
	}
	return set, nil
}

// selectedBy returns the Namespaces among the files that a set selects, and warns if there is none.
func (r *Renderer) selectedBy(set *instanceset.Set, file *input.Object) (namespaces []*corev1.Namespace) {
	narrowed := r.Namespace != "" && r.Namespace != set.Namespace
	given := r.where(func(o *input.Object) bool {
		return o.Is("", object.Namespace.Kind) && (!narrowed || o.GetName() == r.Namespace)
	})
	for _, o := range given {
		namespace, _ := r.namespace(o.GetName())
		namespace.DeletionTimestamp = o.GetDeletionTimestamp()
		if set.Selects(namespace) {
			namespaces = append(namespaces, namespace)
		}
	}
	if len(namespaces) > 0 {
		return namespaces
	}
	cause, result := "it selects none of the Namespaces "+r.Words.Within, "it renders nothing"
	switch {
	case narrowed && len(given) == 0:
		cause = "Namespace " + r.Namespace + " is not " + r.Words.Within
	case narrowed:
		cause = "it does not select Namespace " + r.Namespace
	case len(given) == 0:
		cause = "there is no Namespace " + r.Words.Within
	}
	if r.ForRole {
		result = "the role goes by its values in its own namespace"
	}
	r.warnAt(file, messages.Fieldf("spec.namespaceSelector", "%s, so %s; give a matching Namespace %s", cause, result, r.Words.ForObject))
	return nil
}

func (r *Renderer) warnAt(file *input.Object, warnings error) {
	for _, line := range file.ExplainLines(warnings) {
		r.Warn(line)
	}
}
