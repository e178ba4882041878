package diff

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

// Cluster holds the proposed Templates, their instances and the Namespaces, in place of the manager's cache.
type Cluster struct {
	proposals  []*Proposal
	namespaces map[string]*corev1.Namespace
	instances  map[client.ObjectKey][]v2alpha1.TemplateInstance
}

// ReadCluster reads the Namespaces, and the instances of the proposed Templates.
func ReadCluster(ctx context.Context, live client.Client, proposals []*Proposal) (*Cluster, error) {
	c := &Cluster{proposals: proposals, namespaces: map[string]*corev1.Namespace{}, instances: map[client.ObjectKey][]v2alpha1.TemplateInstance{}}
	err := each(ctx, live, &v2alpha1.TemplateInstanceList{}, func(instance *v2alpha1.TemplateInstance) {
		if key := instance.TemplateKey(); c.proposed(key) != nil && instance.DeletionTimestamp == nil {
			c.instances[key] = append(c.instances[key], *instance)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("listing every TemplateInstance: %w", err)
	}
	if err := each(ctx, live, &corev1.NamespaceList{}, func(namespace *corev1.Namespace) { c.namespaces[namespace.Name] = namespace }); err != nil {
		return nil, fmt.Errorf("listing the Namespaces: %w", err)
	}
	for key, instances := range c.instances {
		c.instances[key] = slices.DeleteFunc(instances, func(instance v2alpha1.TemplateInstance) bool { return c.namespaces[instance.Namespace] == nil })
	}
	return c, nil
}

func each[T runtime.Object](ctx context.Context, live client.Client, empty client.ObjectList, do func(T)) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, _ := empty.DeepCopyObject().(client.ObjectList)
		return page, live.List(ctx, page, client.Limit(options.Limit), client.Continue(options.Continue))
	})
	return pages.EachListItemWithAlloc(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		if typed, ok := item.(T); ok {
			do(typed)
		}
		return nil
	})
}

func (c *Cluster) proposed(key client.ObjectKey) *v2alpha1.Template {
	for _, p := range c.proposals {
		if client.ObjectKeyFromObject(p.Template) == key {
			return p.Template
		}
	}
	return nil
}

// Terminating reports whether a namespace is being deleted.
func (c *Cluster) Terminating(_ context.Context, name string) bool {
	return c.namespaces[name] != nil && c.namespaces[name].DeletionTimestamp != nil
}
