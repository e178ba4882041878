package typed

import (
	"context"
	"fmt"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

var crdResource = apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

// CRDMetadata returns an empty object of the type in which the manager caches every CRD.
func CRDMetadata() *metav1.PartialObjectMetadata {
	metadata := &metav1.PartialObjectMetadata{}
	metadata.SetGroupVersionKind(object.CRD.WithVersion("v1"))
	return metadata
}

// crdStore holds the whole of a few CRDs, and reads one again when the cached metadata shows that it has changed.
type crdStore struct {
	cache  client.Reader
	server dynamic.ResourceInterface
	// byName holds *apiextensionsv1.CustomResourceDefinition, which nobody may change.
	byName sync.Map
}

// get returns nil for a CRD that does not exist.
func (s *crdStore) get(ctx context.Context, name string) (*apiextensionsv1.CustomResourceDefinition, error) {
	metadata := CRDMetadata()
	stored, _ := s.byName.Load(name)
	if crd, ok := stored.(*apiextensionsv1.CustomResourceDefinition); ok && s.cache.Get(ctx, client.ObjectKey{Name: name}, metadata) == nil {
		if order, err := resourceversion.CompareResourceVersion(crd.ResourceVersion, metadata.ResourceVersion); err == nil && order >= 0 {
			return crd, nil
		}
	}
	whole, err := s.server.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		s.byName.Delete(name)
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading CustomResourceDefinition %s: %w", name, err)
	}
	return s.put(whole)
}

// apply writes a CRD, unless the server no longer has served, which is nil for a CRD that does not exist.
func (s *crdStore) apply(ctx context.Context, wanted, served *apiextensionsv1.CustomResourceDefinition) (*apiextensionsv1.CustomResourceDefinition, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(wanted)
	if err != nil {
		return nil, err
	}
	delete(content, "status")
	body := &unstructured.Unstructured{Object: content}
	// This version creates an absent object, and is refused for an existing one.
	body.SetResourceVersion("1")
	if served != nil {
		body.SetResourceVersion(served.ResourceVersion)
	}
	whole, err := s.server.Apply(ctx, wanted.Name, body, metav1.ApplyOptions{FieldManager: object.FieldManager, Force: true})
	if err != nil {
		return nil, err
	}
	return s.put(whole)
}

func (s *crdStore) put(whole *unstructured.Unstructured) (*apiextensionsv1.CustomResourceDefinition, error) {
	whole.SetManagedFields(nil)
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(whole.Object, crd); err != nil {
		return nil, fmt.Errorf("reading CustomResourceDefinition %s: %w", whole.GetName(), err)
	}
	s.byName.Store(crd.Name, crd)
	return crd, nil
}
