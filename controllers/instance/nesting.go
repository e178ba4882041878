package instance

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// byChild indexes instances by the instances and typed objects that they render.
const byChild = "child"

// nesting keeps instances that render instances from multiplying without end. A typed object counts as its instance.
//
// A tenant can edit a child's marks, so who renders whom is taken from the parent: from its last render, and
// from its status, which outlasts a restart. The marks count only where neither names the child.
type nesting struct {
	cache     client.Reader
	published typedkind.Published
	// rendered holds a *family for each parent, from before its children exist.
	rendered toolscache.ThreadSafeStore
}

type family struct {
	parent   types.NamespacedName
	children []string
}

func (n *nesting) setup(ctx context.Context, cache client.Reader, published typedkind.Published, indexer client.FieldIndexer) error {
	n.cache, n.published = cache, published
	n.rendered = toolscache.NewThreadSafeStore(
		toolscache.Indexers{byChild: func(obj any) ([]string, error) { return obj.(*family).children, nil }}, toolscache.Indices{})
	return indexer.IndexField(ctx, &v2alpha1.TemplateInstance{}, byChild, func(obj client.Object) []string {
		// An index may depend on nothing but the object, so it has every kind that could be a published one.
		return listedChildren(obj.(*v2alpha1.TemplateInstance), typedkind.MayBePublished)
	})
}

func isInstance(id object.ID) bool {
	return id.Kind == "TemplateInstance" && id.Group == v2alpha1.GroupVersion.Group
}

// childKey is an object's value in the index byChild.
func childKey(id object.ID) string {
	return strings.Join([]string{id.Group, id.Kind, id.Namespace, id.Name}, "/")
}

func listedChildren(instance *v2alpha1.TemplateInstance, isPublished func(schema.GroupKind) bool) (children []string) {
	for _, listed := range instance.Status.RenderedResources {
		gvk := schema.FromAPIVersionAndKind(listed.APIVersion, listed.Kind)
		if id := (object.ID{Group: gvk.Group, Kind: gvk.Kind, Namespace: listed.Namespace, Name: listed.Name}); isInstance(id) || isPublished(gvk.GroupKind()) {
			children = append(children, childKey(id))
		}
	}
	return children
}

// templateOf returns the Template of a rendered instance or typed object, and false for any other object.
func (n *nesting) templateOf(o *apply.Object) (types.NamespacedName, bool) {
	if isInstance(o.ID) {
		return v2spec.TemplateOf(o.Rendered), true
	}
	return n.published(o.ID.GroupKind())
}

func (n *nesting) forget(key types.NamespacedName) { n.rendered.Delete(key.String()) }

// admit returns a *v2spec.Failure if an instance may not have the instances among its rendered objects.
func (n *nesting) admit(ctx context.Context, instance *v2alpha1.TemplateInstance, objects []*apply.Object) error {
	own := &family{parent: client.ObjectKeyFromObject(instance)}
	var templates []types.NamespacedName
	for _, o := range objects {
		if template, isChild := n.templateOf(o); isChild {
			own.children = append(own.children, childKey(o.ID))
			templates = append(templates, template)
		}
	}
	if len(own.children) == 0 {
		n.forget(own.parent)
		return nil
	}
	ancestors, err := n.ancestors(ctx, instance)
	if err != nil {
		return err
	}
	above := make([]v2spec.Ancestor, len(ancestors))
	for i, ancestor := range ancestors {
		above[i] = v2spec.Ancestor{Instance: client.ObjectKeyFromObject(ancestor), Template: ancestor.TemplateKey(), Children: n.childCount(ancestor)}
	}
	if err := v2spec.CheckNesting(instance.TemplateKey(), templates, above); err != nil {
		return err
	}
	n.rendered.Update(own.parent.String(), own)
	return nil
}

func (n *nesting) childCount(parent *v2alpha1.TemplateInstance) int {
	if rendered, ok := n.rendered.Get(client.ObjectKeyFromObject(parent).String()); ok {
		return len(rendered.(*family).children)
	}
	return max(len(listedChildren(parent, n.published.Has)), 1)
}

// ancestors returns up to v2spec.MaxDepth, the nearest first. They are the cache's own: do not change them.
func (n *nesting) ancestors(ctx context.Context, instance *v2alpha1.TemplateInstance) ([]*v2alpha1.TemplateInstance, error) {
	var ancestors []*v2alpha1.TemplateInstance
	visited := sets.New(instance.UID)
	for len(ancestors) < v2spec.MaxDepth {
		parent, err := n.parent(ctx, instance, visited)
		if parent == nil {
			return ancestors, err
		}
		visited.Insert(parent.UID)
		ancestors, instance = append(ancestors, parent), parent
	}
	return ancestors, nil
}

// parent returns nil for an instance that has none. Of several that render it, the marks choose.
func (n *nesting) parent(ctx context.Context, child *v2alpha1.TemplateInstance, visited sets.Set[types.UID]) (*v2alpha1.TemplateInstance, error) {
	claimants, err := n.claimants(ctx, childKey(renderedAs(child)))
	if err != nil {
		return nil, err
	}
	marked := markedParent(child)
	if slices.Contains(claimants, marked) {
		claimants = slices.Insert(claimants, 0, marked)
	}
	for _, key := range append(claimants, marked) {
		parent := &v2alpha1.TemplateInstance{}
		err := n.cache.Get(ctx, key, parent, client.UnsafeDisableDeepCopy)
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		// One that is younger than the child has not made it, and merely renders a name that is taken.
		if err == nil && !visited.Has(parent.UID) && (key == marked || !child.CreationTimestamp.Before(&parent.CreationTimestamp)) {
			return parent, nil
		}
	}
	return nil, nil
}

// claimants returns the instances that render a child, in a fixed order.
func (n *nesting) claimants(ctx context.Context, child string) ([]types.NamespacedName, error) {
	families, err := n.rendered.ByIndex(byChild, child)
	if err != nil {
		return nil, err
	}
	listing := &v2alpha1.TemplateInstanceList{}
	if err := n.cache.List(ctx, listing, client.UnsafeDisableDeepCopy, client.MatchingFields{byChild: child}); err != nil {
		return nil, err
	}
	var keys []types.NamespacedName
	for _, found := range families {
		keys = append(keys, found.(*family).parent)
	}
	for i := range listing.Items {
		keys = append(keys, client.ObjectKeyFromObject(&listing.Items[i]))
	}
	slices.SortFunc(keys, func(a, b types.NamespacedName) int { return strings.Compare(a.String(), b.String()) })
	return keys, nil
}
