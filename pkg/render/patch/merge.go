package patch

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
)

const directiveKey, directiveDelete = "$patch", "delete"

func merge(u *unstructured.Unstructured, patch map[string]any) (*unstructured.Unstructured, error) {
	var fields strategies
	if typed, err := scheme.Scheme.New(u.GroupVersionKind()); err == nil {
		if fields.known, err = strategicpatch.NewPatchMetaFromStruct(typed); err != nil {
			return nil, err
		}
	}
	// The library changes both of its arguments.
	patch = runtime.DeepCopyJSON(patch)
	deleteByNull(patch)
	merged, err := strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(u.DeepCopy().Object, patch, fields)
	if err != nil {
		return nil, err
	}
	// The library copies a list that it does not merge, with any directives in it.
	before := directivesIn(u.Object)
	for _, directive := range directivesIn(map[string]any(merged)) {
		if !slices.Contains(before, directive) {
			return nil, fmt.Errorf("%s stands in a list that is replaced or added as a whole, as every list of a custom kind is; "+
				"print the whole list, or use remove or a JSON patch", directive)
		}
	}
	return &unstructured.Unstructured{Object: merged}, nil
}

// deleteByNull has $patch: delete remove a map. The library would leave an empty one, which as a probe is invalid.
func deleteByNull(patch any) {
	switch v := patch.(type) {
	case []any:
		for _, item := range v {
			deleteByNull(item)
		}
	case map[string]any:
		for key, value := range v {
			if inner, _ := value.(map[string]any); inner[directiveKey] == directiveDelete {
				v[key] = nil
			}
			deleteByNull(v[key])
		}
	}
}

// directivesIn returns the distinct keys, at any depth, that a strategic merge takes for instructions.
func directivesIn(value any) (found []string) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			found = append(found, directivesIn(item)...)
		}
	case map[string]any:
		for key, item := range v {
			switch name, _, _ := strings.Cut(key, "/"); name {
			case directiveKey, "$retainKeys", "$setElementOrder", "$deleteFromPrimitiveList":
				found = append(found, name)
			}
			found = append(found, directivesIn(item)...)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// strategies says how to merge the fields of a built-in type. Any other field, and so every field of a custom kind,
// has no strategy, which makes a JSON merge patch of it: maps are merged, and lists replaced.
type strategies struct {
	known strategicpatch.LookupPatchMeta
}

func (s strategies) LookupPatchMetadataForStruct(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return s.below(key, strategicpatch.LookupPatchMeta.LookupPatchMetadataForStruct)
}

func (s strategies) LookupPatchMetadataForSlice(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return s.below(key, strategicpatch.LookupPatchMeta.LookupPatchMetadataForSlice)
}

func (strategies) Name() string { return "the list" }

type lookUp func(strategicpatch.LookupPatchMeta, string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error)

func (s strategies) below(key string, find lookUp) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	if s.known != nil {
		if known, meta, err := find(s.known, key); err == nil {
			return strategies{known}, meta, nil
		}
	}
	return strategies{}, strategicpatch.PatchMeta{}, nil
}
