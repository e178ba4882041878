// Package outputs reads an instance's live objects for its status: it resolves a Template's outputs,
// and gathers the input from which package declared computes status.fields.
package outputs

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/object"
	"github.com/templateoperator/template-operator/pkg/parameters"
)

// Scope is what one pass knows of an instance. Nothing in it is changed.
type Scope struct {
	Instance *v2alpha1.TemplateInstance
	// Parameters holds the values that are known.
	Parameters map[string]any
	// Secret names the parameters that were read from Secrets.
	Secret []string
	// Unrecorded names the parameters that have a value which this pass cannot know.
	Unrecorded []string
	// Objects holds the live objects that the instance owns, in any order.
	Objects []*object.Live
	// Plural returns a kind's resource name. Where it is nil or returns "", English rules apply.
	Plural func(schema.GroupKind) string
}

// instance returns .instance, as every template sees it.
func (s Scope) instance() map[string]any {
	labels := make(map[string]any, len(s.Instance.Labels))
	for key, value := range s.Instance.Labels {
		labels[key] = value
	}
	return map[string]any{"name": s.Instance.Name, "namespace": s.Instance.Namespace, "labels": labels}
}

// readable is the only way in which this package opens an object. Of a Secret it keeps a few harmless
// fields, and no annotations, since tools copy the data there.
func readable(live *object.Live) map[string]any {
	body := live.Decode().Object
	unstructured.RemoveNestedField(body, "metadata", "managedFields")
	if live.ID.GroupKind() != object.Secret {
		return body
	}
	metadata, _ := body["metadata"].(map[string]any)
	kept := pick(body, "apiVersion", "kind", "type")
	kept["metadata"] = pick(metadata, "name", "namespace", "uid", "labels", "creationTimestamp")
	return kept
}

func pick(from map[string]any, keys ...string) map[string]any {
	picked := make(map[string]any, len(keys))
	for _, key := range keys {
		if value, ok := from[key]; ok {
			picked[key] = value
		}
	}
	return picked
}

// Recorded returns the Parameters and Unrecorded of a Scope for a pass that resolves nothing, as on a
// frozen instance. It trusts only status.resolvedParameters.
func Recorded(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance) (known map[string]any, unrecorded []string) {
	known = map[string]any{}
	for _, definition := range template.Spec.Parameters {
		if value, ok := recorded(definition, template.Generation, instance); ok {
			known[definition.Name] = value
		} else {
			unrecorded = append(unrecorded, definition.Name)
		}
	}
	return known, unrecorded
}

func recorded(definition v2alpha1.TemplateParameterDefinition, generation int64, instance *v2alpha1.TemplateInstance) (any, bool) {
	status := &instance.Status
	i := slices.IndexFunc(status.ResolvedParameters, func(p v2alpha1.ResolvedParameter) bool { return p.Name == definition.Name })
	if i < 0 {
		return nil, false
	}
	entry := status.ResolvedParameters[i]
	if entry.Value == "" {
		// A hidden value looks like an empty one, and only the Template that was applied tells which it is.
		applied := status.ResolvedTemplateRef != nil && status.ResolvedTemplateRef.Generation == generation
		return "", applied && definition.ExposeInStatus && !mayBeSecret(entry.ValueFrom)
	}
	// Status holds text. Without a declared type, a literal with that text shows what the type was.
	candidates := []*apiextensionsv1.JSON{definition.Value, {Raw: object.Encode(entry.Value)}}
	for _, given := range instance.Spec.Parameters {
		if given.Name == definition.Name {
			candidates[0] = given.Value
		}
	}
	for _, raw := range candidates {
		typed, err := parameters.Define([]v2alpha1.TemplateParameterDefinition{{Name: definition.Name, Type: definition.Type, Value: raw}})
		if defaults, _ := typed.Defaults(); err == nil && parameters.Text(defaults[definition.Name]) == entry.Value {
			return defaults[definition.Name], true
		}
	}
	return entry.Value, true
}

func mayBeSecret(source *v2alpha1.ValueFrom) bool {
	return source != nil && (source.SecretKeyRef != nil || source.ObjectFieldRef != nil && source.ObjectFieldRef.Kind == object.Secret.Kind)
}
