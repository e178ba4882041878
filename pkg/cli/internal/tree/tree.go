// Package tree shows an instance with its objects, its child instances and the health of each.
package tree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// The states that are not reasons of the condition Healthy.
const (
	failed  = "Failed"
	unknown = "Unknown"
	// unhealthy is Progressing or Degraded, by a rule that the user may not read.
	unhealthy = "Unhealthy"
)

var instanceKind = v2alpha1.GroupVersion.WithKind("TemplateInstance")

// Node is one object.
type Node struct {
	id           object.ID
	health, note string
	live         *object.Live
	children     []*Node
}

// Reader needs only the right to get an instance and its objects, so a tenant can use it.
type Reader struct {
	Client dynamic.Interface
	Kinds  *discovery.Catalog
}

// Read returns an instance's tree.
func (r Reader) Read(ctx context.Context, namespace, name string) (*Node, error) {
	id := object.ID{Group: instanceKind.Group, Kind: instanceKind.Kind, Namespace: namespace, Name: name}
	live, err := r.get(ctx, instanceKind, id)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%s does not exist; check its name, and give its namespace with -n", id)
	} else if err != nil {
		return nil, err
	}
	root := assess(live, noRules.Of)
	return root, r.expand(ctx, root, nil)
}

func (r Reader) get(ctx context.Context, gvk schema.GroupVersionKind, id object.ID) (*object.Live, error) {
	kind, err := r.Kinds.Nearest(gvk)
	if err != nil {
		return nil, err
	}
	u, err := r.Client.Resource(kind.Resource).Namespace(id.Namespace).Get(ctx, id.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return object.Snapshot(u), nil
}

func assess(live *object.Live, judge judge) *Node {
	reason, message := judge(live)
	return &Node{id: live.ID, health: reason, note: message, live: live}
}

// expand gives an instance's node its children. above holds its ancestors, one of which it may render.
func (r Reader) expand(ctx context.Context, node *Node, above []object.ID) error {
	if node.live == nil || node.id.GroupKind() != instanceKind.GroupKind() || slices.Contains(above, node.id) {
		return nil
	}
	instance := &v2alpha1.TemplateInstance{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(node.live.Decode().Object, instance); err != nil {
		return fmt.Errorf("%s: %w", node.id, err)
	}
	node.note = describe(instance)
	judge := r.judgeFor(ctx, instance)
	node.children = r.listed(ctx, instance, judge)
	if more := int(instance.Status.RenderedCount) - len(node.children); more > 0 {
		rest := r.unlisted(ctx, instance, node.children, judge)
		node.children = append(node.children, rest...)
		if len(rest) < more {
			node.note += fmt.Sprintf("; %s missing, or not yours to list", messages.Count(more-len(rest), "more object"))
		}
	}
	slices.SortFunc(node.children, func(a, b *Node) int { return a.id.Compare(b.id) })
	errs := make([]error, len(node.children))
	above = append(slices.Clone(above), node.id)
	object.InStages(node.children, func(child *Node) object.ID { return child.id }, false, func(child *Node) {
		errs[slices.Index(node.children, child)] = r.expand(ctx, child, above)
	})
	return errors.Join(errs...)
}

// describe leaves out what the lines of the instance's objects say.
func describe(instance *v2alpha1.TemplateInstance) string {
	note := "Template " + instance.TemplateKey().String()
	synced := meta.FindStatusCondition(instance.Status.Conditions, v2alpha1.ConditionSynced)
	if synced != nil && synced.Status == metav1.ConditionFalse {
		note += ", " + synced.Reason
	}
	switch ready := meta.FindStatusCondition(instance.Status.Conditions, v2alpha1.ConditionReady); {
	case ready == nil || ready.ObservedGeneration != instance.Generation:
		note += "; its latest spec has not been reconciled"
	case ready.Status != metav1.ConditionTrue:
		note += fmt.Sprintf("; %s: %s", ready.Reason, ready.Message)
	}
	return note
}

func (r Reader) listed(ctx context.Context, instance *v2alpha1.TemplateInstance, judge judge) []*Node {
	resources := map[*Node]v2alpha1.ResourceReference{}
	for _, resource := range instance.Status.RenderedResources {
		group := schema.FromAPIVersionAndKind(resource.APIVersion, resource.Kind).Group
		resources[&Node{id: object.ID{Group: group, Kind: resource.Kind, Namespace: resource.Namespace, Name: resource.Name}}] = resource
	}
	nodes := slices.Collect(maps.Keys(resources))
	object.InStages(nodes, func(node *Node) object.ID { return node.id }, false, func(node *Node) {
		resource := resources[node]
		if resource.Status == v2alpha1.ResourceFailed {
			node.health, node.note = failed, "it could not be applied or removed"
			return
		}
		switch live, err := r.get(ctx, schema.FromAPIVersionAndKind(resource.APIVersion, resource.Kind), node.id); {
		case apierrors.IsNotFound(err) || errors.Is(err, discovery.ErrNotServed):
			node.health, node.note = v2alpha1.ReasonMissing, "it does not exist"
		case apierrors.IsForbidden(err):
			node.health, node.note = unknown, "you may not read it"
		case err != nil:
			node.health, node.note = unknown, err.Error()
		default:
			*node = *assess(live, judge)
		}
	})
	return nodes
}

// unlisted finds the objects that do not fit in status.renderedResources.
func (r Reader) unlisted(ctx context.Context, instance *v2alpha1.TemplateInstance, listed []*Node, judge judge) (nodes []*Node) {
	seen := sets.Set[object.ID]{}
	for _, node := range listed {
		seen.Insert(node.id)
	}
	labelled := metav1.ListOptions{LabelSelector: inventory.LabelUID + "=" + string(instance.UID)}
	for _, gvk := range discovery.ParseGVKs(instance.Status.TrackedGVKs) {
		kind, err := r.Kinds.Nearest(gvk)
		if err != nil {
			continue
		}
		list, err := r.Client.Resource(kind.Resource).List(ctx, labelled)
		if apierrors.IsForbidden(err) && kind.Namespaced {
			list, err = r.Client.Resource(kind.Resource).Namespace(instance.Namespace).List(ctx, labelled)
		}
		if err != nil {
			continue
		}
		for i := range list.Items {
			live := object.Snapshot(&list.Items[i])
			if _, stamped := inventory.OwnerOf(live); stamped && !seen.Has(live.ID) && !hooks.IsHook(live) {
				seen.Insert(live.ID)
				nodes = append(nodes, assess(live, judge))
			}
		}
	}
	return nodes
}
