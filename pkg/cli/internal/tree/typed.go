package tree

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

var errNoInstance = errors.New("it has no TemplateInstance; either no Template publishes its kind, or the operator has yet to see it")

// isTyped goes by the finalizer, since a tenant may not read CRDs.
func isTyped(live *object.Live) bool { return slices.Contains(live.Finalizers, typedkind.Finalizer) }

// typedObjectOf returns what an instance's mark names. It believes any mark, since the key that signs them is the operator's.
func typedObjectOf(instance *object.Live) (object.ID, *typedkind.Mark) {
	mark := typedkind.MarkOf(&metav1.ObjectMeta{Namespace: instance.ID.Namespace, Name: instance.ID.Name, Annotations: instance.Annotations.Map()})
	if mark == nil || instance.ID.GroupKind() != instanceKind.GroupKind() {
		return object.ID{}, nil
	}
	return object.ID{Group: mark.GroupVersionKind().Group, Kind: mark.Kind, Namespace: instance.ID.Namespace, Name: mark.Name}, mark
}

// withTypedObject returns the node of an instance's typed object, with the instance below it, or else the node itself.
func (r Reader) withTypedObject(ctx context.Context, instance *Node) *Node {
	id, mark := typedObjectOf(instance.live)
	if mark == nil {
		return instance
	}
	typed := r.node(ctx, mark.GroupVersionKind(), id, builtIn)
	typed.front(instance)
	return typed
}

// front puts an instance below its typed object, which need not repeat what the instance says.
func (n *Node) front(instance *Node) {
	n.children = []*Node{instance}
	if n.note == instance.note {
		n.note = ""
	}
}

// addInstance gives a typed object's node its instance. Without one to show, the object's conditions say how it stands.
func (r Reader) addInstance(ctx context.Context, node *Node) error {
	var typed struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	// Only the status of another kind has another shape.
	if runtime.DefaultUnstructuredConverter.FromUnstructured(node.live.Decode().Object, &typed) != nil {
		return errNoInstance
	}
	id := object.ID{Group: instanceKind.Group, Kind: instanceKind.Kind, Namespace: node.id.Namespace, Name: typedkind.InstanceName(node.id.Kind, node.id.Name)}
	live, err := r.get(ctx, instanceKind, id)
	if err == nil {
		if owner, _ := typedObjectOf(live); owner == node.id {
			node.front(assess(live, builtIn))
			return nil
		}
	}
	ready := meta.FindStatusCondition(typed.Status.Conditions, v2alpha1.ConditionReady)
	switch {
	case ready != nil && (ready.Reason == v2alpha1.ReasonInstanceConflict || ready.Reason == v2alpha1.ReasonTemplateNotFound || ready.Reason == v2alpha1.ReasonInstanceWriteFailed):
		node.health, node.note = failed, fmt.Sprintf("%s: %s", ready.Reason, ready.Message)
	case err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) && !errors.Is(err, discovery.ErrNotServed):
		return err
	case !isTyped(node.live):
		return errNoInstance
	case err != nil:
		node.children = []*Node{unread(id, err)}
	}
	return nil
}
