// Package outputs reads an instance's live objects for its status: it resolves a Template's outputs,
// and gathers the input from which package fields computes status.fields.
package outputs

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render/reads"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// Scope is what one reconcile knows of an instance.
type Scope struct {
	Instance *v2alpha1.TemplateInstance
	// Namespace returns the instance's. It is called only if an output or a field names .namespace.
	Namespace func() *reads.Namespace
	// Status is the one that the reconcile is about to write, still with the last outputs and fields.
	Status     *v2alpha1.TemplateInstanceStatus
	Parameters Parameters
	// Objects holds the live objects that the instance owns, in any order.
	Objects []*object.Live
	// Plural returns a kind's resource name.
	Plural func(schema.GroupKind) string
}

// instance returns .instance, as every template sees it.
func (s Scope) instance() map[string]any {
	subject := typedkind.Subject(s.Instance)
	return map[string]any{"name": subject.Name, "namespace": subject.Namespace, "labels": asDict(subject.Labels)}
}

// namespace returns .namespace.
func (s Scope) namespace() map[string]any {
	namespace := s.Namespace()
	return map[string]any{"name": namespace.Name, "labels": asDict(namespace.Labels), "annotations": asDict(namespace.Annotations)}
}

func asDict(entries map[string]string) map[string]any {
	dict := make(map[string]any, len(entries))
	for key, value := range entries {
		dict[key] = value
	}
	return dict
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
