package apply

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// When an apply removes the last member of a map or a list that it still sends, the server puts null there, and a
// custom resource's schema then refuses that. It does accept the removal of the whole field, and a new empty one.

// nulledFields returns the paths at which the server refused a null.
func nulledFields(err error) (paths []string) {
	for _, cause := range causes(err) {
		if cause.Type == metav1.CauseTypeTypeInvalid && strings.HasPrefix(cause.Message, `Invalid value: "null"`) {
			paths = append(paths, cause.Field)
		}
	}
	return paths
}

// applyEmptied applies body without the empty fields that a refusal names, and then with them.
func (a *Applier) applyEmptied(ctx context.Context, o *Object, body *unstructured.Unstructured, dryRun bool, refusal error) (*unstructured.Unstructured, error) {
	first := body.DeepCopy()
	dropEmptied(first.Object, "", nulledFields(refusal))
	if reflect.DeepEqual(first, body) {
		return nil, refusal
	}
	answer, err := a.applyAsIs(ctx, o, first, dryRun)
	if apierrors.HasStatusCause(err, metav1.CauseTypeFieldValueRequired) {
		// The field may be required, and a complaint that it is missing would mislead whoever rendered it.
		return nil, refusal
	}
	if err != nil || dryRun {
		return answer, err
	}
	second := body.DeepCopy()
	if second.GetResourceVersion() != "" {
		second.SetResourceVersion(answer.GetResourceVersion())
	}
	return a.applyAsIs(ctx, o, second, false)
}

// dropEmptied deletes the empty fields at paths, and each map that this leaves empty. It reports whether value
// itself is to go.
func dropEmptied(value any, path string, paths []string) bool {
	named := slices.Contains(paths, strings.TrimPrefix(path, "."))
	switch value := value.(type) {
	case map[string]any:
		hadFields := len(value) > 0
		for key, field := range value {
			if dropEmptied(field, path+"."+key, paths) {
				delete(value, key)
			}
		}
		return len(value) == 0 && (named || hadFields)
	case []any:
		for i, item := range value {
			dropEmptied(item, fmt.Sprintf("%s[%d]", path, i), paths)
		}
		return len(value) == 0 && named
	}
	return false
}
