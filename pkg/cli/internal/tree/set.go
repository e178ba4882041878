package tree

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

var setKind = v2alpha1.GroupVersion.WithKind(v2alpha1.KindSet)

func setID(key types.NamespacedName) object.ID {
	return object.ID{Group: setKind.Group, Kind: setKind.Kind, Namespace: key.Namespace, Name: key.Name}
}

// addInstances gives a set's node its instances, and those that its status says it could not write.
func (r Reader) addInstances(ctx context.Context, node *Node) error {
	set := &v2alpha1.TemplateInstanceSet{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(node.live.Decode().Object, set); err != nil {
		return err
	}
	node.note = "Template " + set.TemplateKey().String() + describePin(set.Spec.TemplateRef)
	if counts := set.Status.Instances; counts != nil {
		node.note += ", " + messages.Count(int(counts.Total), "namespace")
	}
	node.note += describe(set.Status.Conditions, set.Generation)
	byNamespace, err := r.instancesOf(ctx, client.ObjectKeyFromObject(set))
	if apierrors.IsForbidden(err) {
		node.note += "; you may not list its instances in all namespaces"
	} else if err != nil {
		return fmt.Errorf("listing its instances: %w", err)
	}
	for _, failure := range set.Status.Failures {
		if byNamespace[failure.Namespace] == nil {
			id := object.ID{Group: instanceKind.Group, Kind: instanceKind.Kind, Namespace: failure.Namespace, Name: set.Name}
			byNamespace[failure.Namespace] = &Node{id: id, health: failed, note: failure.Reason + ": " + failure.Message}
		}
	}
	for _, child := range byNamespace {
		node.children = append(node.children, child)
	}
	return nil
}

// instancesOf believes every mark, since the key that signs them is the operator's.
func (r Reader) instancesOf(ctx context.Context, set types.NamespacedName) (map[string]*Node, error) {
	byNamespace, labelled := map[string]*Node{}, metav1.ListOptions{LabelSelector: labels.Set(inventory.SetLabels(set)).String()}
	err := r.eachInstance(ctx, labelled, func(u *unstructured.Unstructured) error {
		instance := &v2alpha1.TemplateInstance{ObjectMeta: metav1.ObjectMeta{Name: u.GetName(), Annotations: u.GetAnnotations()}}
		if mark := instanceset.MarkOf(instance, nil); mark != nil && mark.Set == set {
			byNamespace[u.GetNamespace()] = assess(object.Snapshot(u), builtIn)
		}
		return nil
	})
	return byNamespace, err
}
