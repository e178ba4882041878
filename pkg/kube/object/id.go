// Package object identifies cluster objects and holds compact snapshots of them.
package object

import (
	"cmp"
	"unique"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// FieldManager is the name under which the operator writes.
const FieldManager = "template-operator"

// ID identifies an object. It has no version, because every version shows the same object.
type ID struct {
	Group, Kind, Namespace, Name string
}

// IDOf returns the identity that u gives itself.
func IDOf(u *unstructured.Unstructured) ID {
	gvk := u.GroupVersionKind()
	return ID{Group: intern(gvk.Group), Kind: intern(gvk.Kind), Namespace: intern(u.GetNamespace()), Name: intern(u.GetName())}
}

// intern returns a copy of text that is shared with other recent callers. It is for strings that are kept and that
// repeat from one object to the next.
func intern(text string) string { return unique.Make(text).Value() }

// GroupKind returns the object's kind.
func (id ID) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: id.Group, Kind: id.Kind}
}

// String names the object for a message.
func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind + " " + id.Name
	}
	return id.Kind + " " + id.Namespace + "/" + id.Name
}

// Compare orders identities by namespace, kind and name.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Namespace, other.Namespace), cmp.Compare(id.Kind, other.Kind),
		cmp.Compare(id.Group, other.Group), cmp.Compare(id.Name, other.Name))
}
