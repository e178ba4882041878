package cases

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/pkg/cli/internal/schemas"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// partial is an object of which only some fields are given.
type partial map[string]any

// identity picks objects. Only its Kind is required.
type identity struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"metadata"`
}

func (p partial) identity() identity {
	u := unstructured.Unstructured{Object: p}
	id := identity{APIVersion: u.GetAPIVersion(), Kind: u.GetKind()}
	id.Metadata.Name, id.Metadata.Namespace = u.GetName(), u.GetNamespace()
	return id
}

// isOf passes over the version, since every version shows the same object.
func (id identity) isOf(kind schema.GroupKind) bool {
	return id.Kind == kind.Kind && (id.APIVersion == "" || schema.FromAPIVersionAndKind(id.APIVersion, id.Kind).Group == kind.Group)
}

func (id identity) pick(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(objects), func(u *unstructured.Unstructured) bool {
		name, namespace := id.Metadata.Name, id.Metadata.Namespace
		return !id.isOf(u.GroupVersionKind().GroupKind()) || (name != "" && name != u.GetName()) || (namespace != "" && namespace != u.GetNamespace())
	})
}

func (id identity) String() string {
	name := object.ID{Kind: id.Kind, Namespace: id.Metadata.Namespace, Name: id.Metadata.Name}
	return strings.TrimSpace(id.APIVersion + " " + name.String())
}

// difference is one way in which a value is not as expected. Its path is that in the expectation.
type difference struct{ path, problem string }

// compare returns nothing if actual contains expected. A map may have more keys, and a list of maps more entries, in any
// order. null expects no value. Anything else, which includes {} and [], must be equal.
func compare(expected, actual any, path string) (differences []difference) {
	wantedFields, _ := expected.(map[string]any)
	wantedItems, _ := expected.([]any)
	fields, isMap := actual.(map[string]any)
	items, _ := actual.([]any)
	switch {
	case len(wantedFields) > 0 && (isMap || actual == nil):
		for _, key := range slices.Sorted(maps.Keys(wantedFields)) {
			differences = append(differences, compare(wantedFields[key], fields[key], schemas.Child(path, key))...)
		}
	case len(wantedItems) > 0 && len(items) > 0 && !slices.ContainsFunc(wantedItems, isNoMap):
		for i, wanted := range wantedItems {
			_, found := closest(wanted, items, entry(path, i))
			differences = append(differences, found...)
		}
	case !reflect.DeepEqual(expected, actual):
		return []difference{{path, fmt.Sprintf("expected %s, got %s", show(expected), show(actual))}}
	}
	return differences
}

func isNoMap(value any) bool {
	_, isMap := value.(map[string]any)
	return !isMap
}

// closest returns the candidate that has the expected name, or failing that any, with the fewest differences.
func closest(expected any, candidates []any, path string) (index int, differences []difference) {
	rank := func(found []difference) int {
		if slices.ContainsFunc(found, func(d difference) bool { return d.path == schemas.Child(path, "name") }) {
			return len(found) + 1<<20
		}
		return len(found)
	}
	for i, candidate := range candidates {
		if found := compare(expected, candidate, path); i == 0 || rank(found) < rank(differences) {
			index, differences = i, found
		}
	}
	return index, differences
}

func show(value any) string {
	if value == nil {
		return "nothing"
	}
	return schemas.Show(value)
}
