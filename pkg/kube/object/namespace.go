package object

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// IsNamespaceMissing reports whether the server has refused a write because this namespace does not exist.
func IsNamespaceMissing(err error, namespace string) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(refusal) {
		return false
	}
	details := refusal.ErrStatus.Details
	return details != nil && details.Kind == "namespaces" && details.Name == namespace
}

// IsNamespaceTerminating reports whether a cache shows that a namespace is being deleted. It is false for one that the
// cache lacks, on which the server has the last word.
func IsNamespaceTerminating(ctx context.Context, cache client.Reader, name string) bool {
	namespace := &corev1.Namespace{}
	return cache.Get(ctx, client.ObjectKey{Name: name}, namespace, client.UnsafeDisableDeepCopy) == nil && namespace.DeletionTimestamp != nil
}
