package templates

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

const byTemplate = "template"

// Index prepares a cache for Instances.
func Index(ctx context.Context, indexer client.FieldIndexer) error {
	return indexer.IndexField(ctx, &v2alpha1.TemplateInstance{}, byTemplate, func(obj client.Object) []string {
		if instance, ok := obj.(*v2alpha1.TemplateInstance); ok {
			return []string{instance.TemplateKey().String()}
		}
		return nil
	})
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
	return where(ctx, cache, func(spec *v2alpha1.TemplateSpec) bool { return spec.SyncMode() == v2alpha1.SyncModeStrict })
}

// Helm returns the Templates that render a chart. They are the cache's own: do not change them.
func Helm(ctx context.Context, cache client.Reader) ([]v2alpha1.Template, error) {
	return where(ctx, cache, func(spec *v2alpha1.TemplateSpec) bool { return spec.Helm != nil })
}

func where(ctx context.Context, cache client.Reader, keep func(*v2alpha1.TemplateSpec) bool) ([]v2alpha1.Template, error) {
	list := &v2alpha1.TemplateList{}
	err := cache.List(ctx, list, client.UnsafeDisableDeepCopy)
	return slices.DeleteFunc(list.Items, func(t v2alpha1.Template) bool { return !keep(&t.Spec) }), err
}
