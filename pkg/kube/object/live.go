package object

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
)

// Live is an immutable snapshot of an object. Its body is kept as JSON, a tenth of the size of the
// decoded tree, since most reconciles need only the metadata.
type Live struct {
	ID              ID
	APIVersion      string
	UID             types.UID
	ResourceVersion string
	Generation      int64
	Terminating     bool
	Labels          Pairs
	Annotations     Pairs
	Finalizers      []string
	// Controller is the UID of the object's controlling owner, if it has one.
	Controller types.UID
	// OtherWriters says that another field manager has written to the object itself, and Shared that it owns a
	// field together with the operator.
	OtherWriters, Shared bool

	// body is the object without its managedFields, and without the strings that the fields above hold.
	body []byte
	// applied is the operator's own entry in managedFields, if there is one. Equal entries share one copy.
	applied unique.Handle[string]
}

// Snapshot returns a snapshot of u, which it may modify. It drops what the operator never reads: other managers'
// field sets and kubectl's copy of the object.
func Snapshot(u *unstructured.Unstructured) *Live {
	DropLastApplied(u)
	live := &Live{
		ID:              IDOf(u),
		APIVersion:      intern(u.GetAPIVersion()),
		UID:             u.GetUID(),
		ResourceVersion: u.GetResourceVersion(),
		Generation:      u.GetGeneration(),
		Terminating:     u.GetDeletionTimestamp() != nil,
		Labels:          PairsOf(u.GetLabels()),
		Annotations:     PairsOf(u.GetAnnotations()),
		Finalizers:      u.GetFinalizers(),
	}
	for i, name := range live.Finalizers {
		live.Finalizers[i] = intern(name)
	}
	if controller := metav1.GetControllerOfNoCopy(u); controller != nil {
		live.Controller = controller.UID
	}
	if entry := maps.Clone(ourEntry(u)); entry != nil {
		delete(entry, "time")
		live.applied = unique.Make(string(Encode(entry)))
	}
	live.OtherWriters, live.Shared = otherWriters(u)
	live.body = Encode(live.remainderOf(u))
	return live
}

// remainderOf returns the part of u that goes into body. Decode puts the rest back.
func (l *Live) remainderOf(u *unstructured.Unstructured) map[string]any {
	body := WithOwnMetadata(u).Object
	metadata, _ := body["metadata"].(map[string]any)
	for _, key := range []string{"labels", "annotations", "managedFields"} {
		delete(metadata, key)
	}
	if len(l.Finalizers) > 0 {
		delete(metadata, "finalizers")
	}
	l.eachIdentifier(body, func(parent map[string]any, key, _ string) { delete(parent, key) })
	return body
}

// eachIdentifier calls visit for the strings that identify the object, each with its place in body.
func (l *Live) eachIdentifier(body map[string]any, visit func(parent map[string]any, key, value string)) {
	visitIfSet := func(parent map[string]any, key, value string) {
		if value != "" {
			visit(parent, key, value)
		}
	}
	metadata, _ := body["metadata"].(map[string]any)
	visitIfSet(body, "apiVersion", l.APIVersion)
	visitIfSet(body, "kind", l.ID.Kind)
	visitIfSet(metadata, "namespace", l.ID.Namespace)
	visitIfSet(metadata, "name", l.ID.Name)
	visitIfSet(metadata, "uid", string(l.UID))
	visitIfSet(metadata, "resourceVersion", l.ResourceVersion)
}

// DropLastApplied removes kubectl's copy of the object.
func DropLastApplied(u *unstructured.Unstructured) {
	unstructured.RemoveNestedField(u.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
}

// WithOwnMetadata returns a copy in which the fields of metadata can be set or removed. It shares the rest.
func WithOwnMetadata(u *unstructured.Unstructured) *unstructured.Unstructured {
	body := maps.Clone(u.Object)
	if metadata, ok := body["metadata"].(map[string]any); ok {
		body["metadata"] = maps.Clone(metadata)
	}
	return &unstructured.Unstructured{Object: body}
}

// Decode returns a fresh copy of the object.
func (l *Live) Decode() *unstructured.Unstructured {
	u := &unstructured.Unstructured{Object: l.parse(l.body)}
	if metadata, ok := u.Object["metadata"].(map[string]any); ok && l.applied != (unique.Handle[string]{}) {
		metadata["managedFields"] = []any{l.parse([]byte(l.applied.Value()))}
	}
	l.eachIdentifier(u.Object, func(parent map[string]any, key, value string) { parent[key] = value })
	if len(l.Finalizers) > 0 {
		u.SetFinalizers(l.Finalizers)
	}
	u.SetLabels(l.Labels.Map())
	u.SetAnnotations(l.Annotations.Map())
	return u
}

func (l *Live) parse(data []byte) map[string]any {
	var parsed map[string]any
	if err := json.Unmarshal(data, &parsed); err != nil {
		panic(fmt.Sprintf("the snapshot of %s is not JSON: %v", l.ID, err))
	}
	return parsed
}

// HasCondition reports whether u's status has a condition of this type that is True.
func HasCondition(u *unstructured.Unstructured, conditionType string) bool {
	value, _, _ := unstructured.NestedFieldNoCopy(u.Object, "status", "conditions")
	conditions, _ := value.([]any)
	return slices.ContainsFunc(conditions, func(item any) bool {
		condition, _ := item.(map[string]any)
		return condition["type"] == conditionType && condition["status"] == "True"
	})
}

// Texts returns every string in the object, with a Secret's data decoded.
func (l *Live) Texts() []string { return Texts(l.Decode()) }

// Texts is the same for a decoded object.
func Texts(u *unstructured.Unstructured) []string {
	texts := TextsOf(u.Object, nil)
	if u.GroupVersionKind().GroupKind() == Secret {
		for _, encoded := range TextsOf(u.Object["data"], nil) {
			if decoded, err := base64.StdEncoding.DecodeString(encoded); err == nil {
				texts = append(texts, string(decoded))
			}
		}
	}
	return texts
}

// TextsOf appends every string in a decoded JSON value, except the keys, to texts.
func TextsOf(value any, texts []string) []string {
	switch value := value.(type) {
	case string:
		texts = append(texts, value)
	case []any:
		for _, item := range value {
			texts = TextsOf(item, texts)
		}
	case map[string]any:
		for _, item := range value {
			texts = TextsOf(item, texts)
		}
	}
	return texts
}
