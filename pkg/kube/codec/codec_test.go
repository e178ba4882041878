package codec

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	serializers "k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	restwatch "k8s.io/client-go/rest/watch"
	"sigs.k8s.io/randfill"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

func TestDecodesAsTheStandardSerializerDoes(t *testing.T) {
	standard := dynamic.ConfigFor(&rest.Config{}).NegotiatedSerializer
	ours := newNegotiator(standard, readUnstructured)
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

func TestWatchReadsAsTheStandardOneDoes(t *testing.T) {
	scheme := runtime.NewScheme()
	require.NoError(t, v2alpha1.AddToScheme(scheme))
	standard := serializers.NewCodecFactory(scheme).WithoutConversion()
	ours := newNegotiator(standard, typedReader(scheme, v2alpha1.GroupVersion.WithKind("TemplateInstance")))

	// Every field gets a value, and some events outgrow the reader's buffer.
	fill := randfill.NewWithSeed(1).NilChance(0.1).NumElements(1, 3).Funcs(
		func(j *apiextensionsv1.JSON, _ randfill.Continue) { j.Raw = []byte(`{"a":[1,null]}`) },
		func(r *runtime.RawExtension, _ randfill.Continue) { r.Raw = []byte(`{"b":1.5}`) },
		func(f *metav1.FieldsV1, _ randfill.Continue) {
			require.NoError(t, f.UnmarshalJSON([]byte(`{"f:a":{}}`)))
		},
	)
	var events strings.Builder
	for range 50 {
		instance := &v2alpha1.TemplateInstance{}
		fill.Fill(instance)
		instance.SetGroupVersionKind(v2alpha1.GroupVersion.WithKind("TemplateInstance"))
		fmt.Fprintf(&events, `{"type":"MODIFIED","object":%s}`+"\n", object.Encode(instance))
	}
	events.WriteString(`{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","code":410}}`)

	broken := errors.New("connection reset")
	for _, end := range []struct {
		text      string
		err, want error
	}{
		{"", io.EOF, io.EOF}, {`{"type":"AD`, io.EOF, io.ErrUnexpectedEOF}, {`{"type":"AD`, broken, broken}, {"", broken, broken},
	} {
		read := func(s runtime.NegotiatedSerializer) (all []watch.Event) {
			embedded, outer, framer, err := runtime.NewClientNegotiator(s, v2alpha1.GroupVersion).StreamDecoder(runtime.ContentTypeJSON, nil)
			require.NoError(t, err)
			stream := io.NopCloser(io.MultiReader(iotest.HalfReader(strings.NewReader(events.String()+end.text)), iotest.ErrReader(end.err)))
			for decoder := restwatch.NewDecoder(streaming.NewDecoder(framer.NewFrameReader(stream), outer), embedded); ; {
				kind, decoded, err := decoder.Decode()
				if err != nil {
					assert.Equal(t, end.want, err)
					return all
				}
				all = append(all, watch.Event{Type: kind, Object: decoded})
			}
		}
		got := read(ours)
		assert.Len(t, got, 51)
		assert.Equal(t, read(standard), got)
	}
	for line := range strings.Lines(events.String()) {
		raw := readEvent([]byte(line), &metav1.WatchEvent{}).(*metav1.WatchEvent).Object.Raw
		assert.Equal(t, strings.Contains(line, "MODIFIED"),
			typedReader(scheme, v2alpha1.GroupVersion.WithKind("TemplateInstance"))(raw, nil) != nil, "only the error is left to the standard serializer")
	}
}
