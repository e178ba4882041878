package secretstore

import (
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// binding returns the value of recordBinding. A Secret that is yet to be created has no UID, so it takes a second write
// to bind it.
func binding(namespace types.UID, record *object.Live) string {
	if record == nil {
		return string(namespace) + "/"
	}
	return string(namespace + "/" + record.UID)
}

func bindingOf(record *object.Live) (namespace, own types.UID) {
	first, second, _ := strings.Cut(record.Annotations.Get(recordBinding), "/")
	return types.UID(first), types.UID(second)
}

// namespaceOf returns the namespace in a record's key, where a kind and a colon may stand before it.
func namespaceOf(key types.NamespacedName) string {
	return key.Namespace[strings.LastIndex(key.Namespace, ":")+1:]
}

func (r *Records) namespaceUID(key types.NamespacedName) types.UID {
	if r.NamespaceUID == nil {
		return ""
	}
	return r.NamespaceUID(namespaceOf(key))
}

func (r *Records) isOfFormerNamespace(record *object.Live) bool {
	bound, own := bindingOf(record)
	if own != record.UID {
		return false
	}
	current := r.namespaceUID(ownerOf(record))
	return current != "" && current != bound
}

// NamespaceReader returns a namespace, or nil if there is none.
type NamespaceReader func(ctx context.Context, name string) (*corev1.Namespace, error)

// Sweep removes the records that have outlived their namespaces. It goes by the cache, and has the server confirm each
// removal. A record that is not bound may be waiting for its namespace to be restored, and stays.
func (r *Records) Sweep(ctx context.Context, cache, server NamespaceReader) error {
	var errs []error
	for _, record := range r.secrets.Informer.List() {
		errs = append(errs, r.sweepOne(ctx, record, cache, server))
	}
	return errors.Join(errs...)
}

func (r *Records) sweepOne(ctx context.Context, record *object.Live, cache, server NamespaceReader) error {
	key := ownerOf(record)
	namespace, err := cache(ctx, namespaceOf(key))
	if err != nil {
		return err
	}
	bound, own := bindingOf(record)
	if own != record.UID {
		return r.bindIfTerminating(ctx, record, namespace)
	}
	if namespace != nil && namespace.UID == bound {
		return nil
	}
	if namespace, err = server(ctx, namespaceOf(key)); err != nil || (namespace != nil && namespace.UID == bound) {
		return err
	}
	return r.remove(ctx, key, record)
}

// bindIfTerminating lets a record go with a namespace that is being deleted, unless it was restored since that began.
func (r *Records) bindIfTerminating(ctx context.Context, record *object.Live, namespace *corev1.Namespace) error {
	if namespace == nil || namespace.DeletionTimestamp == nil || record.Decode().GetCreationTimestamp().After(namespace.DeletionTimestamp.Time) {
		return nil
	}
	data, err := r.secrets.Data(record)
	if err != nil {
		return err
	}
	annotations := record.Annotations.Map()
	annotations[recordBinding] = binding(namespace.UID, record)
	return r.secrets.Write(ctx, record.ID.Name, data, annotations, record)
}
