package v2alpha1

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/render/reads"
)

// NamespaceReads returns what an instance's render reads of .namespace. If resolved is nil, the values that are
// written in the two specs stand in for the parameters, whose text the Template may give to tpl.
func NamespaceReads(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance, resolved *parameters.Resolved) reads.Set {
	values := func() map[string]any {
		if resolved != nil {
			return resolved.Values
		}
		return writtenValues(template, instance)
	}
	helm := template.Spec.Helm
	if helm == nil {
		return reads.Of(template.Spec.GoTemplate, values)
	}
	set := reads.Of(helm.ValuesTemplate, values)
	for _, patch := range helm.Patches {
		set = set.Union(reads.Of(patch.Patch, values))
	}
	return set
}

func writtenValues(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance) map[string]any {
	values := map[string]any{}
	add := func(name string, written *apiextensionsv1.JSON) {
		var value any
		if written != nil && json.Unmarshal(written.Raw, &value) == nil {
			values[name] = value
		}
	}
	for _, definition := range template.Spec.Parameters {
		add(definition.Name, definition.Value)
	}
	aliases := parameters.AliasesOf(template)
	for _, given := range instance.Spec.Parameters {
		add(aliases.Current(given.Name), given.Value)
	}
	return values
}

// NamespaceInputs returns the labels and annotations in a set, for a digest. It returns nil if the set has
// none, or the namespace is nil. The name is left out, since an instance may be restored into another namespace.
func NamespaceInputs(set reads.Set, namespace *corev1.Namespace) *reads.Namespace {
	if !set.Mutable() || namespace == nil {
		return nil
	}
	inputs := set.Select(reads.Whole(namespace))
	inputs.Name = ""
	return inputs
}
