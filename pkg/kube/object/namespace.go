package object

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
