package object

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
)

func TestDecodeGivesBackTheObject(t *testing.T) {
	for why, text := range map[string]string{
		"every field that is held apart": `{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"annotations":{"a":""},"finalizers":["x","y"],` +
			`"generation":2,"labels":{"a":"1","b":"2"},"name":"web","namespace":"shop","resourceVersion":"7","uid":"u"},"spec":{"name":"other"}}`,
		"empty ones":            `{"kind":"","metadata":{"annotations":{},"finalizers":[],"labels":{},"namespace":""}}`,
		"ones of a wrong type":  `{"apiVersion":"a/b/c","kind":"Pod","metadata":{"finalizers":[1],"name":5}}`,
		"no metadata":           `{"apiVersion":"v1","kind":"Pod"}`,
		"metadata is no object": `{"metadata":"web"}`,
	} {
		u := &unstructured.Unstructured{}
		require.NoError(t, json.Unmarshal([]byte(text), &u.Object), why)
		assert.JSONEq(t, text, string(Encode(Snapshot(u).Decode().Object)), why)
		assert.JSONEq(t, text, string(Encode(u.Object)), "the original keeps %s", why)
	}
}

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
