package object

import (
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Equal reports whether two snapshots have the same content. Equal resourceVersions do not prove that, since the
// response to a dry run keeps the old one.
func (l *Live) Equal(other *Live) bool { return reflect.DeepEqual(l.Decode(), other.Decode()) }

// SameButStatus reports whether two snapshots show one object, and differ in nothing but its status.
func (l *Live) SameButStatus(other *Live) bool {
	if l.UID != other.UID || l.APIVersion != other.APIVersion || l.Generation != other.Generation {
		return false
	}
	return l.ResourceVersion == other.ResourceVersion || reflect.DeepEqual(l.withoutStatus(), other.withoutStatus())
}

func (l *Live) withoutStatus() map[string]any {
	body := l.Decode().Object
	delete(body, "status")
	unstructured.RemoveNestedField(body, "metadata", "resourceVersion")
	return body
}
