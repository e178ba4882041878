package codec

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

func TestDecodesAsTheStandardSerializerDoes(t *testing.T) {
	standard := dynamic.ConfigFor(&rest.Config{}).NegotiatedSerializer
	ours := newNegotiator(standard)
	for reason, data := range map[string]string{
		"an object":      `{"apiVersion":"v1","kind":"Pod","spec":{"big":9007199254740993,"real":1.5,"Case":null,"case":"\u00e9"}}`,
		"an error":       `{"apiVersion":"v1","kind":"Status","status":"Failure","code":410}`,
		"a list":         `{"apiVersion":"v1","kind":"PodList","items":[{"metadata":{"name":"a"}}]}`,
		"no kind":        `{"apiVersion":"v1"}`,
		"no API version": `{"kind":"Pod"}`,
		"cut short":      `{"apiVersion":"v1","kind":"Pod"`,
	} {
		for _, into := range []func() runtime.Object{
			func() runtime.Object { return nil },
			func() runtime.Object { return &unstructured.Unstructured{} },
		} {
			want, _, wantErr := standard.SupportedMediaTypes()[0].Serializer.Decode([]byte(data), nil, into())
			got, _, gotErr := ours.SupportedMediaTypes()[0].Serializer.Decode([]byte(data), nil, into())
			assert.Equal(t, want, got, reason)
			assert.Equal(t, wantErr, gotErr, reason)
		}
	}
}
