// Package tree shows an instance with its objects and child instances, or a typed object, a set or a Template with its
// instances, and the health of each.
package tree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/instanceset"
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

// Reader needs only the right to get an instance and its objects, so a tenant can use it. For a set or a Template it
// lists the instances.
type Reader struct {
	Client dynamic.Interface
	Kinds  *discovery.Catalog

	// rules holds, by a Template's key, the function that reads its health rules once for all its instances.
	rules *sync.Map
}

// Read returns the tree of an object. That of a typed object's instance begins at the typed object.
func (r Reader) Read(ctx context.Context, kind schema.GroupVersionKind, key types.NamespacedName) (*Node, error) {
	id := object.ID{Group: kind.Group, Kind: kind.Kind, Namespace: key.Namespace, Name: key.Name}
	live, err := r.get(ctx, kind, id)
	switch {
	case apierrors.IsNotFound(err):
		if _, err := r.get(ctx, setKind, setID(key)); err == nil && kind == instanceKind {
			return nil, fmt.Errorf("%s does not exist; for the set of that name, write tis/%s", id, key.Name)
		}
		return nil, fmt.Errorf("%s does not exist; check its name, and give its namespace with -n", id)
	case errors.Is(err, discovery.ErrNotServed):
		return nil, fmt.Errorf("%s does not exist, since the cluster lacks the CRD of its kind; apply the operator's crds.yaml", id)
	case err != nil:
		return nil, err
	}
	r.rules = &sync.Map{}
	root := r.withTypedObject(ctx, assess(live, builtIn))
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

// node reads an object, and says in its node if that fails.
func (r Reader) node(ctx context.Context, gvk schema.GroupVersionKind, id object.ID, judge judge) *Node {
	live, err := r.get(ctx, gvk, id)
	if err != nil {
		return unread(id, err)
	}
	return assess(live, judge)
}

func unread(id object.ID, err error) *Node {
	switch {
	case apierrors.IsNotFound(err) || errors.Is(err, discovery.ErrNotServed):
		return &Node{id: id, health: v2alpha1.ReasonMissing, note: "it does not exist"}
	case apierrors.IsForbidden(err):
		return &Node{id: id, health: unknown, note: "you may not read it"}
	}
	return &Node{id: id, health: unknown, note: err.Error()}
}

func assess(live *object.Live, judge judge) *Node {
	reason, message := judge(live)
	return &Node{id: live.ID, health: reason, note: message, live: live}
}

// expand gives a node its children, if its kind has any. above holds its ancestors, one of which it may render.
func (r Reader) expand(ctx context.Context, node *Node, above []object.ID) (err error) {
	switch kind := node.id.GroupKind(); {
	case len(node.children) > 0:
		// It is a typed object that was found through its instance.
	case node.live == nil || slices.Contains(above, node.id):
		return nil
	case kind == instanceKind.GroupKind():
		err = r.addObjects(ctx, node, above)
	case kind == setKind.GroupKind():
		err = r.addInstances(ctx, node)
	case kind == templateKind.GroupKind() && len(above) == 0:
		err = r.addFleet(ctx, node)
	case isTyped(node.live) || len(above) == 0:
		err = r.addInstance(ctx, node)
	default:
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", node.id, err)
	}
	slices.SortFunc(node.children, func(a, b *Node) int { return a.id.Compare(b.id) })
	errs := make([]error, len(node.children))
	above = append(slices.Clone(above), node.id)
	inParallel(node.children, func(i int, child *Node) { errs[i] = r.expand(ctx, child, above) })
	return errors.Join(errs...)
}

func inParallel(nodes []*Node, do func(int, *Node)) {
	object.InStages(nodes, func(node *Node) object.ID { return node.id }, false, func(node *Node) { do(slices.Index(nodes, node), node) })
}

func (r Reader) addObjects(ctx context.Context, node *Node, above []object.ID) error {
	instance := &v2alpha1.TemplateInstance{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(node.live.Decode().Object, instance); err != nil {
		return err
	}
	node.note = "Template " + instance.TemplateKey().String() + describePin(instance.Spec.TemplateRef)
	if mark := instanceset.MarkOf(instance, nil); mark != nil && !slices.Contains(above, setID(mark.Set)) {
		node.note += ", kept by " + setID(mark.Set).String()
	}
	node.note += describe(instance.Status.Conditions, instance.Generation)
	judge := r.judgeFor(ctx, instance)
	node.children = r.listed(ctx, instance, judge)
	if more := int(instance.Status.RenderedCount) - len(node.children); more > 0 {
		rest := r.unlisted(ctx, instance, node.children, judge)
		node.children = append(node.children, rest...)
		if len(rest) < more {
			node.note += fmt.Sprintf("; %s missing, or not yours to list", messages.Count(more-len(rest), "more object"))
		}
	}
	return nil
}

// describe returns the rest of the note of an instance or a set. It leaves out what the lines below that one say.
func describe(conditions []metav1.Condition, generation int64) (note string) {
	synced, ready := meta.FindStatusCondition(conditions, v2alpha1.ConditionSynced), meta.FindStatusCondition(conditions, v2alpha1.ConditionReady)
	switch {
	case ready == nil || ready.ObservedGeneration != generation:
		note = "; its latest spec has not been reconciled"
	case ready.Status != metav1.ConditionTrue:
		note = fmt.Sprintf("; %s: %s", ready.Reason, ready.Message)
		if synced != nil && synced.Reason == ready.Reason {
			return note
		}
	}
	if synced != nil && synced.Status == metav1.ConditionFalse {
		note = ", " + synced.Reason + note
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
	inParallel(nodes, func(_ int, node *Node) {
		resource := resources[node]
		if resource.Status == v2alpha1.ResourceFailed {
			node.health, node.note = failed, "it could not be applied or removed"
			return
		}
		*node = *r.node(ctx, schema.FromAPIVersionAndKind(resource.APIVersion, resource.Kind), node.id, judge)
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

func describePin(ref v2alpha1.TemplateReference) string {
	if ref.Version == "" {
		return ""
	}
	return fmt.Sprintf(", pinned to version %q", ref.Version)
}
