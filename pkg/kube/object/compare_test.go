package object

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestEqualSeesEveryPartOfASnapshot(t *testing.T) {
	snapshot := func(edit func(*unstructured.Unstructured)) *Live {
		u := &unstructured.Unstructured{}
		u.SetName("a")
		edit(u)
		return Snapshot(u)
	}
	plain := snapshot(func(*unstructured.Unstructured) {})
	for part, edit := range map[string]func(*unstructured.Unstructured){
		"the body":      func(u *unstructured.Unstructured) { u.Object["data"] = "b" },
		"a label":       func(u *unstructured.Unstructured) { u.SetLabels(map[string]string{"a": "b"}) },
		"an annotation": func(u *unstructured.Unstructured) { u.SetAnnotations(map[string]string{"a": "b"}) },
		"our fields": func(u *unstructured.Unstructured) {
			u.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: FieldManager, Operation: metav1.ManagedFieldsOperationApply}})
		},
	} {
		assert.False(t, plain.Equal(snapshot(edit)), part)
		assert.True(t, snapshot(edit).Equal(snapshot(edit)), part)
	}
}
