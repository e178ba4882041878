package manager

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/codec"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// cacheOptions trims what the manager caches, and decodes its busiest watch, that of instances, with package codec.
func cacheOptions(config *rest.Config, scheme *runtime.Scheme) (cache.Options, error) {
	instances, err := codec.NewWatch(config, scheme, v2alpha1.GroupVersion.WithResource("templateinstances"), "TemplateInstance")
	if err != nil {
		return cache.Options{}, err
	}
	newInformer := func(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		switch kind.(type) {
		case *v2alpha1.TemplateInstanceSet:
			source = emptyWithoutCRD(toolscache.ToListerWatcherWithContext(source))
		case *v2alpha1.TemplateInstance:
			source = &toolscache.ListWatch{
				ListWithContextFunc: toolscache.ToListerWithContext(source).ListWithContext, WatchFuncWithContext: instances,
			}
		}
		return toolscache.NewSharedIndexInformer(source, kind, resync, indexers)
	}
	return cache.Options{DefaultTransform: trim, NewInformer: newInformer}, nil
}

// trim is the transform of the manager's cache. It drops what the manager never reads.
func trim(obj any) (any, error) {
	if accessor, err := meta.Accessor(obj); err == nil {
		accessor.SetManagedFields(nil)
		// A CRD's annotations may hold a whole copy of its schema.
		if _, metadataOnly := obj.(*metav1.PartialObjectMetadata); metadataOnly {
			template := accessor.GetAnnotations()[typedkind.AnnotationTemplate]
			accessor.SetAnnotations(nil)
			if template != "" {
				accessor.SetAnnotations(map[string]string{typedkind.AnnotationTemplate: template})
			}
		}
	}
	// A watch leaves the kind empty, and operator-lib's handler labels its metric with it.
	if template, ok := obj.(*v2alpha1.Template); ok {
		template.SetGroupVersionKind(v2alpha1.GroupVersion.WithKind("Template"))
	}
	// Decoding grows a list by doubling it, which leaves up to half of it unused.
	if instance, ok := obj.(*v2alpha1.TemplateInstance); ok {
		status := &instance.Status
		status.Conditions, status.RenderedResources = slices.Clone(status.Conditions), slices.Clone(status.RenderedResources)
	}
	return obj, nil
}
