package patch

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

// identityFields holds the fields by which an object is tracked.
var identityFields = [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}}

// Change is what a patch's template has printed. The zero value changes nothing.
type Change struct {
	merge      map[string]any
	operations jsonpatch.Patch
}

// Decode reads a map as a merge patch, and a list as a JSON patch.
func Decode(text []byte) (Change, error) {
	value, err := manifest.Decode(text)
	if err != nil {
		return Change{}, fmt.Errorf("rendered patch, %w", err)
	}
	switch v := value.(type) {
	case nil:
		return Change{}, nil
	case map[string]any:
		if v[directiveKey] == directiveDelete {
			return Change{}, errors.New("$patch: delete cannot remove a whole object; use drop: true")
		}
		return Change{merge: v}, nil
	case []any:
		return decodeOperations(v)
	}
	return Change{}, errors.New("it prints a single value; print a map for a merge patch, or a list for a JSON patch")
}

func decodeOperations(list []any) (change Change, _ error) {
	for i, item := range list {
		// The library's error would quote the operation's value, which may be secret.
		operation, err := jsonpatch.DecodePatch(object.Encode([]any{item}))
		if err != nil || !isPointer(operation[0].Path()) {
			return Change{}, fmt.Errorf("item %d is no operation of a JSON patch; give it an op (add, remove, replace, move, copy or test), "+
				"a path that starts with /, and the value or from that the op needs", i+1)
		}
		change.operations = append(change.operations, operation...)
	}
	return change, nil
}

func isPointer(path string, err error) bool {
	return err == nil && (path == "" || strings.HasPrefix(path, "/"))
}

// Directives returns the keys of a merge patch that are instructions, such as $patch.
func (c Change) Directives() []string { return directivesIn(c.merge) }

// Apply returns a changed copy of an object. Its error may quote the object.
func (c Change) Apply(u *unstructured.Unstructured) (patched *unstructured.Unstructured, err error) {
	// The libraries take a well-formed object for granted, and a chart may print anything.
	defer func() {
		if cause := recover(); cause != nil {
			patched, err = nil, fmt.Errorf("a list in the patch or in the object is malformed, as with an empty item: %v", cause)
		}
	}()
	switch {
	case len(c.operations) > 0:
		patched, err = c.operate(u)
	case len(c.merge) > 0:
		patched, err = merge(u, c.merge)
	default:
		return u, nil
	}
	if err != nil {
		return nil, err
	}
	if field := changedIdentity(u, patched); field != "" {
		return nil, fmt.Errorf("it changes %s, and no patch may change an object's identity; leave that field out", field)
	}
	letDataWin(u, patched)
	if _, err := (manifest.Value{Data: patched.Object}).Objects(); err != nil {
		return nil, fmt.Errorf("the result is not valid: %w", err)
	}
	return patched, nil
}

func (c Change) operate(u *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	text, options := object.Encode(u.Object), jsonpatch.NewApplyOptions()
	options.SupportNegativeIndices = false
	for i, operation := range c.operations {
		var err error
		if text, err = (jsonpatch.Patch{operation}).ApplyWithOptions(text, options); err != nil {
			return nil, fmt.Errorf("operation %d: %w; correct its path, or narrow the target", i+1, err)
		}
	}
	patched := &unstructured.Unstructured{}
	return patched, utiljson.Unmarshal(text, &patched.Object)
}

// changedIdentity names the first part of an object's identity that differs. The API version is no part of it.
func changedIdentity(before, after *unstructured.Unstructured) string {
	switch {
	case before.GetKind() != after.GetKind():
		return "kind"
	case before.GroupVersionKind().GroupKind() != after.GroupVersionKind().GroupKind():
		return "the group in apiVersion"
	case before.GetName() != after.GetName():
		return "metadata.name"
	case before.GetNamespace() != after.GetNamespace():
		return "metadata.namespace"
	}
	return ""
}

func isSecret(u *unstructured.Unstructured) bool {
	return u.GroupVersionKind().GroupKind() == object.Secret
}

// letDataWin keeps the chart's stringData from hiding a key that the patch has written to a Secret's data.
func letDataWin(before, after *unstructured.Unstructured) {
	if !isSecret(after) {
		return
	}
	isWritten := func(field, key string) bool {
		old, _ := before.Object[field].(map[string]any)
		current, _ := after.Object[field].(map[string]any)
		return current[key] != nil && !reflect.DeepEqual(old[key], current[key])
	}
	plain, _ := after.Object["stringData"].(map[string]any)
	maps.DeleteFunc(plain, func(key string, _ any) bool { return isWritten("data", key) && !isWritten("stringData", key) })
}

// Strip returns an object less the paths of Remove. The result shares values with it.
func (p *Patch) Strip(u *unstructured.Unstructured) *unstructured.Unstructured {
	// They go at once, so that each position counts in the list as it was.
	var all drift.Ignore
	for _, path := range p.removals {
		all = all.And(path)
	}
	return &unstructured.Unstructured{Object: strip(u, all)}
}

// Absent returns the paths of Remove that none of the objects has.
func (p *Patch) Absent(objects []*unstructured.Unstructured) (absent []string) {
	for i, path := range p.removals {
		if !slices.ContainsFunc(objects, func(u *unstructured.Unstructured) bool { return !reflect.DeepEqual(strip(u, path), u.Object) }) {
			absent = append(absent, p.Remove[i])
		}
	}
	return absent
}

// strip takes a Secret's data and stringData for one field, as sync.ignoreFields does.
func strip(u *unstructured.Unstructured, paths drift.Ignore) map[string]any {
	stripped := paths.Strip(u.Object)
	if isSecret(u) {
		stripped = swapData(paths.Strip(swapData(stripped)))
	}
	return stripped
}

func swapData(secret map[string]any) map[string]any {
	swapped := make(map[string]any, len(secret))
	for key, value := range secret {
		switch key {
		case "data":
			key = "stringData"
		case "stringData":
			key = "data"
		}
		swapped[key] = value
	}
	return swapped
}
