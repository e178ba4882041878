// Package codec makes a dynamic client that reads JSON in a quarter of the passes. The standard one
// parses each object several times only to learn its kind, which is most of what a watch costs.
package codec

import (
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// NewDynamic is a replacement for dynamic.NewForConfigAndClient.
func NewDynamic(config *rest.Config, client *http.Client) (dynamic.Interface, error) {
	config = dynamic.ConfigFor(config)
	config.GroupVersion = nil
	config.NegotiatedSerializer = newNegotiator(config.NegotiatedSerializer)
	restClient, err := rest.UnversionedRESTClientForConfigAndClient(config, client)
	if err != nil {
		return nil, err
	}
	return dynamic.New(restClient), nil
}

type negotiator struct {
	runtime.NegotiatedSerializer
	types []runtime.SerializerInfo
}

func newNegotiator(standard runtime.NegotiatedSerializer) negotiator {
	types := slices.Clone(standard.SupportedMediaTypes())
	for i, info := range types {
		if info.MediaType == runtime.ContentTypeJSON {
			stream := *info.StreamSerializer
			stream.Serializer = serializer{stream.Serializer}
			types[i].Serializer, types[i].StreamSerializer = serializer{info.Serializer}, &stream
		}
	}
	return negotiator{standard, types}
}

func (n negotiator) SupportedMediaTypes() []runtime.SerializerInfo { return n.types }

// serializer reads watch events and single objects itself. Lists, errors and whatever is malformed go
// to the standard one.
type serializer struct{ runtime.Serializer }

func (s serializer) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if event, ok := into.(*metav1.WatchEvent); ok {
		return event, defaults, json.Unmarshal(data, event)
	}
	target, ok := into.(*unstructured.Unstructured)
	if into == nil {
		target, ok = &unstructured.Unstructured{}, true
	}
	var body map[string]any
	if ok && json.Unmarshal(data, &body) == nil {
		gvk := (&unstructured.Unstructured{Object: body}).GroupVersionKind()
		if _, list := body["items"]; !list && gvk.Version != "" && gvk.Kind != "" && gvk.Kind != "Status" {
			target.Object = body
			return target, &gvk, nil
		}
	}
	return s.Serializer.Decode(data, defaults, into)
}
