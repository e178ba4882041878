package watch

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// listed carries a snapshot through the reflector. That holds all pages of a list until the last has arrived, and
// snapshots take much less memory than decoded objects.
type listed struct{ *object.Live }

func (listed) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (l listed) DeepCopyObject() runtime.Object { return l }

// compact replaces the objects of one page with their snapshots.
func (t Target) compact(list *unstructured.UnstructuredList) runtime.Object {
	page := &internalversion.List{}
	page.ResourceVersion, page.Continue = list.GetResourceVersion(), list.GetContinue()
	for i := range list.Items {
		page.Items = append(page.Items, listed{t.snapshotOf(&list.Items[i])})
	}
	return page
}

func (t Target) snapshot(obj any) (*object.Live, error) {
	switch obj := obj.(type) {
	case listed:
		return obj.Live, nil
	case *unstructured.Unstructured:
		return t.snapshotOf(obj), nil
	}
	return nil, fmt.Errorf("the watch delivered a %T", obj)
}

func (t Target) snapshotOf(u *unstructured.Unstructured) *object.Live {
	if t.MetadataOnly {
		u = &unstructured.Unstructured{Object: map[string]any{"apiVersion": u.GetAPIVersion(), "kind": u.GetKind(), "metadata": u.Object["metadata"]}}
	}
	return object.Snapshot(u)
}
