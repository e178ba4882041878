package spec

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

const (
	byTemplate = "template"
	// terminating is a second value in that index. It has no slash, so it cannot be a Template's key.
	terminating = "terminating"
)

// Index prepares a cache for Instances and Terminating.
func Index(ctx context.Context, indexer client.FieldIndexer) error {
	return indexer.IndexField(ctx, &v2alpha1.TemplateInstance{}, byTemplate, func(obj client.Object) []string {
		switch instance, ok := obj.(*v2alpha1.TemplateInstance); {
		case !ok:
			return nil
		case instance.DeletionTimestamp != nil:
			return []string{instance.TemplateKey().String(), terminating}
		default:
			return []string{instance.TemplateKey().String()}
		}
	})
}

// Terminating returns the UIDs of the instances that are being deleted.
func Terminating(ctx context.Context, cache client.Reader) (sets.Set[types.UID], error) {
	list, uids := &v2alpha1.TemplateInstanceList{}, sets.Set[types.UID]{}
	err := cache.List(ctx, list, client.UnsafeDisableDeepCopy, client.MatchingFields{byTemplate: terminating})
	for i := range list.Items {
		uids.Insert(list.Items[i].UID)
	}
	return uids, err
}

// Instances returns the instances that refer to a Template. They are the cache's own: do not change them.
func Instances(ctx context.Context, cache client.Reader, template client.Object) ([]v2alpha1.TemplateInstance, error) {
	list := &v2alpha1.TemplateInstanceList{}
	err := cache.List(ctx, list, client.UnsafeDisableDeepCopy,
		client.MatchingFields{byTemplate: client.ObjectKeyFromObject(template).String()})
	return list.Items, err
}

// Strict returns the Templates whose sync mode is strict. They are the cache's own: do not change them.
func Strict(ctx context.Context, cache client.Reader) ([]v2alpha1.Template, error) {
	return listTemplates(ctx, cache, func(spec *v2alpha1.TemplateSpec) bool { return spec.SyncMode() == v2alpha1.SyncModeStrict })
}

// Helm returns the Templates that render a chart. They are the cache's own: do not change them.
func Helm(ctx context.Context, cache client.Reader) ([]v2alpha1.Template, error) {
	return listTemplates(ctx, cache, func(spec *v2alpha1.TemplateSpec) bool { return spec.Helm != nil })
}

func listTemplates(ctx context.Context, cache client.Reader, keep func(*v2alpha1.TemplateSpec) bool) ([]v2alpha1.Template, error) {
	list := &v2alpha1.TemplateList{}
	err := cache.List(ctx, list, client.UnsafeDisableDeepCopy)
	return slices.DeleteFunc(list.Items, func(t v2alpha1.Template) bool { return !keep(&t.Spec) }), err
}
