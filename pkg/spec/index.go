package spec

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

const (
	byTemplate = "template"
	// terminating is a second value in that index. It has no slash, so it cannot be a Template's key.
	terminating = "terminating"
)

// InstanceIndex finds instances in the manager's cache. Unlike a List it copies none, which for a large fleet would
// cost more than to read them. So they are the cache's own: do not change them.
type InstanceIndex struct{ indexer toolscache.Indexer }

// NewInstanceIndex adds the index to a cache that has yet to start.
func NewInstanceIndex(ctx context.Context, informers cache.Informers) (InstanceIndex, error) {
	shared, err := sharedInformer(ctx, informers, &v2alpha1.TemplateInstance{})
	if err != nil {
		return InstanceIndex{}, err
	}
	return InstanceIndex{shared.GetIndexer()}, shared.AddIndexers(toolscache.Indexers{byTemplate: func(obj any) ([]string, error) {
		switch instance, ok := obj.(*v2alpha1.TemplateInstance); {
		case !ok:
			return nil, nil
		case instance.DeletionTimestamp != nil:
			return []string{instance.TemplateKey().String(), terminating}, nil
		default:
			return []string{instance.TemplateKey().String()}, nil
		}
	}})
}

func sharedInformer(ctx context.Context, informers cache.Informers, kind client.Object) (toolscache.SharedIndexInformer, error) {
	informer, err := informers.GetInformer(ctx, kind)
	if err != nil {
		return nil, err
	}
	shared, ok := informer.(toolscache.SharedIndexInformer)
	if !ok {
		return nil, fmt.Errorf("the informer of %T is a %T, which does not expose its index", kind, informer)
	}
	return shared, nil
}

// Of returns the instances that refer to a Template.
func (x InstanceIndex) Of(template client.Object) []*v2alpha1.TemplateInstance {
	return x.find(client.ObjectKeyFromObject(template).String())
}

// Terminating returns the UIDs of the instances that are being deleted.
func (x InstanceIndex) Terminating() sets.Set[types.UID] {
	uids := sets.Set[types.UID]{}
	for _, instance := range x.find(terminating) {
		uids.Insert(instance.UID)
	}
	return uids
}

func (x InstanceIndex) find(value string) []*v2alpha1.TemplateInstance {
	found, _ := x.indexer.ByIndex(byTemplate, value) // Only an unknown index is an error.
	instances := make([]*v2alpha1.TemplateInstance, len(found))
	for i, obj := range found {
		instances[i], _ = obj.(*v2alpha1.TemplateInstance) // Nothing else is indexed.
	}
	return instances
}

// TemplateStore finds Templates in the manager's cache, once that has synced. Unlike a Get it copies none, so that
// all instances of a Template can hold on to the same one. It is the cache's own: do not change it.
type TemplateStore struct{ store toolscache.Store }

// NewTemplateStore returns the store of a cache.
func NewTemplateStore(ctx context.Context, informers cache.Informers) (TemplateStore, error) {
	shared, err := sharedInformer(ctx, informers, &v2alpha1.Template{})
	if err != nil {
		return TemplateStore{}, err
	}
	return TemplateStore{shared.GetStore()}, nil
}

// Get returns a Template, or nil.
func (s TemplateStore) Get(key types.NamespacedName) *v2alpha1.Template {
	found, _, _ := s.store.GetByKey(key.String()) // An informer's store returns no errors.
	template, _ := found.(*v2alpha1.Template)
	return template
}

// Strict returns the Templates whose sync mode is strict. They are the cache's own: do not change them.
func Strict(ctx context.Context, reader client.Reader) ([]v2alpha1.Template, error) {
	return listTemplates(ctx, reader, func(spec *v2alpha1.TemplateSpec) bool { return spec.SyncMode() == v2alpha1.SyncModeStrict })
}

// Helm returns the Templates that render a chart. They are the cache's own: do not change them.
func Helm(ctx context.Context, reader client.Reader) ([]v2alpha1.Template, error) {
	return listTemplates(ctx, reader, func(spec *v2alpha1.TemplateSpec) bool { return spec.Helm != nil })
}

func listTemplates(ctx context.Context, reader client.Reader, keep func(*v2alpha1.TemplateSpec) bool) ([]v2alpha1.Template, error) {
	list := &v2alpha1.TemplateList{}
	err := reader.List(ctx, list, client.UnsafeDisableDeepCopy)
	return slices.DeleteFunc(list.Items, func(t v2alpha1.Template) bool { return !keep(&t.Spec) }), err
}
