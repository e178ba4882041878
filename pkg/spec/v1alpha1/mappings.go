package v1alpha1

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// Mapping is a Secret or ConfigMap to copy.
type Mapping struct{ Source object.ID }

func mappings(listed v1alpha1.ResourceMappings) []Mapping {
	var all []Mapping
	add := func(kind string, sources []v1alpha1.MappedResource) {
		for _, source := range sources {
			if m := (Mapping{object.ID{Kind: kind, Namespace: source.Namespace, Name: source.Name}}); !slices.Contains(all, m) {
				all = append(all, m)
			}
		}
	}
	add(object.Secret.Kind, listed.Secrets)
	add(object.ConfigMap.Kind, listed.ConfigMaps)
	return all
}

// Target returns the identity of the copy in a namespace. Where that is Source, there is nothing to do.
func (m Mapping) Target(namespace string) object.ID {
	return object.ID{Kind: m.Source.Kind, Namespace: namespace, Name: m.Source.Name}
}

// Copy returns the copy of source for a namespace. Labels and annotations stay behind, since they tell
// other controllers that the object is theirs.
func (m Mapping) Copy(source *unstructured.Unstructured, namespace string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": m.Source.Kind}}
	u.SetNamespace(namespace)
	u.SetName(m.Source.Name)
	for _, field := range []string{"type", "data", "binaryData"} {
		if value, ok := source.Object[field]; ok {
			u.Object[field] = runtime.DeepCopyJSONValue(value)
		}
	}
	return u
}
