package codec

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// reader decodes the objects that it knows. It returns nil for lists, errors and whatever is malformed,
// which go to the standard serializer.
type reader func(data []byte, into runtime.Object) runtime.Object

type negotiator struct {
	runtime.NegotiatedSerializer
	types []runtime.SerializerInfo
}

func newNegotiator(standard runtime.NegotiatedSerializer, read reader) negotiator {
	types := slices.Clone(standard.SupportedMediaTypes())
	for i, info := range types {
		if info.MediaType == runtime.ContentTypeJSON {
			stream := *info.StreamSerializer
			stream.Serializer, stream.Framer = serializer{stream.Serializer, readEvent}, framer{stream.Framer}
			types[i].Serializer, types[i].StreamSerializer = serializer{info.Serializer, read}, &stream
		}
	}
	return negotiator{standard, types}
}

func (n negotiator) SupportedMediaTypes() []runtime.SerializerInfo { return n.types }

type serializer struct {
	runtime.Serializer
	read reader
}

func (s serializer) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if decoded := s.read(data, into); decoded != nil {
		return decoded, new(decoded.GetObjectKind().GroupVersionKind()), nil
	}
	return s.Serializer.Decode(data, defaults, into)
}

func readEvent(data []byte, into runtime.Object) runtime.Object {
	var parts struct {
		Type   string         `json:"type"`
		Object jsontext.Value `json:"object"`
	}
	event, ok := into.(*metav1.WatchEvent)
	if !ok || json.Unmarshal(data, &parts, lenient...) != nil {
		return nil
	}
	event.Type, event.Object.Raw = parts.Type, parts.Object
	return event
}

func readUnstructured(data []byte, into runtime.Object) runtime.Object {
	target, ok := into.(*unstructured.Unstructured)
	if into == nil {
		target = &unstructured.Unstructured{}
	} else if !ok {
		return nil
	}
	body, err := parse(data)
	gvk := (&unstructured.Unstructured{Object: body}).GroupVersionKind()
	if _, list := body["items"]; err != nil || list || gvk.Version == "" || gvk.Kind == "" || gvk.Kind == "Status" {
		return nil
	}
	target.Object = body
	return target
}

func typedReader(scheme *runtime.Scheme, gvk schema.GroupVersionKind) reader {
	return func(data []byte, into runtime.Object) runtime.Object {
		typed, err := scheme.New(gvk)
		if err != nil || into != nil || json.Unmarshal(data, typed, lenient...) != nil || typed.GetObjectKind().GroupVersionKind() != gvk {
			return nil
		}
		return typed
	}
}
