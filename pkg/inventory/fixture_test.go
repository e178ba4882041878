package inventory

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
)

var (
	// app is the instance whose inventory the tests ask.
	app = Owner{Namespace: "shop", Name: "app", UID: "app-uid"}
	// earlierApp is app before it was restored from a backup, and stagingApp the same in another namespace.
	earlierApp = Owner{Namespace: "shop", Name: "app", UID: "earlier-uid"}
	stagingApp = Owner{Namespace: "staging", Name: "app", UID: "staging-uid"}
	neighbour  = Owner{Namespace: "shop", Name: "other", UID: "other-uid"}
)

// inventoryOf returns an inventory that has no client, so only its pure decisions work.
func inventoryOf(owner Owner, stored Stored) *Inventory {
	inv := (&Store{hub: &watch.Hub{}}).Open(owner, func() {})
	inv.SetStored(stored)
	return inv
}

type edit = func(*unstructured.Unstructured)

func newObject(apiVersion, kind, namespace, name string, edits ...edit) *unstructured.Unstructured {
	u := &unstructured.Unstructured{Object: map[string]any{"apiVersion": apiVersion, "kind": kind}}
	u.SetNamespace(namespace)
	u.SetName(name)
	u.SetUID(types.UID(name + "-uid"))
	u.SetResourceVersion("1")
	for _, change := range edits {
		change(u)
	}
	return u
}

// configMap returns ConfigMap shop/settings after the edits.
func configMap(edits ...edit) *object.Live {
	return object.Snapshot(newObject("v1", "ConfigMap", "shop", "settings", edits...))
}

func inNamespace(namespace string) edit {
	return func(u *unstructured.Unstructured) { u.SetNamespace(namespace) }
}

func copied(u *unstructured.Unstructured) { u.SetName("copy") }

func label(key, value string) edit {
	return func(u *unstructured.Unstructured) {
		_ = unstructured.SetNestedField(u.Object, value, "metadata", "labels", key)
	}
}

func annotation(key, value string) edit {
	return func(u *unstructured.Unstructured) {
		_ = unstructured.SetNestedField(u.Object, value, "metadata", "annotations", key)
	}
}

func without(path ...string) edit {
	return func(u *unstructured.Unstructured) {
		unstructured.RemoveNestedField(u.Object, slices.Concat([]string{"metadata"}, path)...)
	}
}

func finalizers(names ...string) edit {
	return func(u *unstructured.Unstructured) { u.SetFinalizers(names) }
}

func terminating(u *unstructured.Unstructured) { u.SetDeletionTimestamp(new(metav1.Unix(1, 0))) }

func controllerReference(apiVersion, kind, name string, uid types.UID) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: apiVersion, Kind: kind, Name: name, UID: uid, Controller: new(true)}
}

func ownedBy(references ...metav1.OwnerReference) edit {
	return func(u *unstructured.Unstructured) { u.SetOwnerReferences(references) }
}

var deployment = controllerReference("apps/v1", "Deployment", "web", "web-uid")

// stakaterMarks gives the marks that Stakater's operator leaves, which include no annotation.
func stakaterMarks(owner Owner) edit {
	return func(u *unstructured.Unstructured) {
		owner.Mark(u)
		u.SetAnnotations(nil)
	}
}
