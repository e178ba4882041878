package secretstore

import (
	"context"
	"encoding/base64"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
)

const kindLabel = "templates.v2.stakater.com/state"

// Secrets is one kind of state in the operator's namespace, with one field of data in each Secret.
type Secrets struct {
	Client      dynamic.ResourceInterface
	Informer    *watch.Informer
	kind, field string
	// quota is nil unless LimitBy was called.
	quota           *Quota
	ownerAnnotation string
}

// OpenSecrets watches the Secrets that hold one kind of state, and returns once it has listed them.
func OpenSecrets(ctx context.Context, hub *watch.Hub, client dynamic.Interface, namespace, kind, field string) (*Secrets, error) {
	resource := corev1.SchemeGroupVersion.WithResource("secrets")
	informer, err := hub.Hold(ctx, watch.Target{Resource: resource, Namespace: namespace, LabelSelector: kindLabel + "=" + kind}, func() {})
	if err != nil {
		return nil, fmt.Errorf("reading the Secrets in namespace %s: %w", namespace, err)
	}
	return &Secrets{Client: client.Resource(resource).Namespace(namespace), Informer: informer, kind: kind, field: field}, nil
}

// Get returns one Secret, or nil.
func (s *Secrets) Get(name string) *object.Live {
	return s.Informer.Get(s.Informer.Target().Namespace, name)
}

// Data returns what Write stored.
func (s *Secrets) Data(secret *object.Live) ([]byte, error) {
	encoded, _, _ := unstructured.NestedString(secret.Decode().Object, "data", s.field)
	return base64.StdEncoding.DecodeString(encoded)
}

// Write updates a Secret if it is still at the version of stored. If stored is nil, it creates the Secret. It fails
// with a *QuotaError if the data does not fit.
func (s *Secrets) Write(ctx context.Context, name string, data []byte, annotations map[string]string, stored *object.Live) (err error) {
	if s.quota != nil {
		if err := s.quota.reserve(name, s.namespaceOf(annotations), s.costOfStored(stored), costOf(data)); err != nil {
			return err
		}
		defer s.quota.written(name)
	}
	secret := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Secret", "data": map[string]any{s.field: base64.StdEncoding.EncodeToString(data)},
	}}
	secret.SetName(name)
	secret.SetLabels(map[string]string{kindLabel: s.kind})
	secret.SetAnnotations(annotations)
	if stored == nil {
		secret, err = s.Client.Create(ctx, secret, metav1.CreateOptions{FieldManager: object.FieldManager})
	} else {
		secret.SetResourceVersion(stored.ResourceVersion)
		secret, err = s.Client.Update(ctx, secret, metav1.UpdateOptions{FieldManager: object.FieldManager})
	}
	if err == nil {
		s.Informer.Put(object.Snapshot(secret))
	}
	return err
}
