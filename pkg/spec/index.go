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
	informer, err := informers.GetInformer(ctx, &v2alpha1.TemplateInstance{})
	if err != nil {
		return InstanceIndex{}, err
	}
	shared, ok := informer.(toolscache.SharedIndexInformer)
	if !ok {
		return InstanceIndex{}, fmt.Errorf("the informer of instances is a %T, which does not expose its index", informer)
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
