package helm

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
)

// Query holds the arguments of one call of lookup. Without a Name it asks for a list. Namespace is
// as the chart gave it, even for a kind that has none.
type Query struct{ APIVersion, Kind, Namespace, Name string }

// Lookup returns the JSON of an object or a list, or nothing if there is none.
type Lookup func(Query) ([]byte, error)

// GetClientFor lets both engines use a Lookup. Helm 3 has no other way to replace the function.
func (l Lookup) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	return lookupClient{lookup: l, query: Query{APIVersion: apiVersion, Kind: kind}}, true, nil
}

// lookupClient has the three methods that Helm calls.
type lookupClient struct {
	dynamic.ResourceInterface
	lookup Lookup
	query  Query
}

func (c lookupClient) Namespace(namespace string) dynamic.ResourceInterface {
	c.query.Namespace = namespace
	return c
}

func (c lookupClient) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	c.query.Name = name
	return c.find()
}

func (c lookupClient) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	found, err := c.find()
	if err != nil {
		return nil, err
	}
	if found.Object["items"] == nil {
		found.Object["items"] = []any{}
	}
	return found.ToList()
}

func (c lookupClient) find() (*unstructured.Unstructured, error) {
	text, err := c.lookup(c.query)
	if err != nil {
		return nil, err
	}
	if len(text) == 0 {
		return nil, apierrors.NewNotFound(schema.GroupResource{Resource: c.query.Kind}, c.query.Name)
	}
	found := &unstructured.Unstructured{}
	return found, utiljson.Unmarshal(text, &found.Object)
}
