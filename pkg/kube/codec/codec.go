// Package codec makes clients that read the server's JSON in few passes. The standard ones parse each
// object several times only to find its end and learn its kind, which is most of what a watch costs.
// Without this package, `make bench` misses its CPU target on a quiet machine, by up to 15%.
package codec

import (
	"context"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	serializers "k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// NewDynamic is a replacement for dynamic.NewForConfigAndClient.
func NewDynamic(config *rest.Config, client *http.Client) (dynamic.Interface, error) {
	config = dynamic.ConfigFor(config)
	config.GroupVersion = nil
	config.NegotiatedSerializer = newNegotiator(config.NegotiatedSerializer, readUnstructured)
	restClient, err := rest.UnversionedRESTClientForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	return dynamic.New(restClient), nil
}

// NewWatch returns an informer's way to watch a custom resource that scheme has a type for, in all namespaces.
func NewWatch(config *rest.Config, scheme *runtime.Scheme, resource schema.GroupVersionResource, kind string) (cache.WatchFuncWithContext, error) {
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion = "/apis", new(resource.GroupVersion())
	config.NegotiatedSerializer = newNegotiator(
		serializers.NewCodecFactory(scheme).WithoutConversion(), typedReader(scheme, resource.GroupVersion().WithKind(kind)))
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		options.Watch = true
		return client.Get().Resource(resource.Resource).VersionedParams(&options, metav1.ParameterCodec).Watch(ctx)
	}, nil
}
