package typedkind

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// Published returns the Template that has published a kind, or false for any other kind. It goes by the CRD, since a
// typed object's own marks are a tenant's to write, and a new one has none.
type Published func(schema.GroupKind) (types.NamespacedName, bool)

// PublishedIn returns the Published of a cache that holds the metadata of every CRD. It sends no request.
func PublishedIn(ctx context.Context, cache client.Reader, kinds *discovery.Catalog) Published {
	return func(kind schema.GroupKind) (types.NamespacedName, bool) {
		if !MayBePublished(kind) {
			return types.NamespacedName{}, false
		}
		served, err := kinds.Nearest(kind.WithVersion(""))
		crd := &metav1.PartialObjectMetadata{}
		crd.SetGroupVersionKind(object.CRD.WithVersion("v1"))
		if err != nil || cache.Get(ctx, client.ObjectKey{Name: served.Resource.GroupResource().String()}, crd, client.UnsafeDisableDeepCopy) != nil {
			return types.NamespacedName{}, false
		}
		namespace, name, marked := strings.Cut(crd.Annotations[AnnotationTemplate], "/")
		return types.NamespacedName{Namespace: namespace, Name: name}, marked
	}
}

// MayBePublished is false for the kinds of Kubernetes itself, which are most of what instances render.
func MayBePublished(kind schema.GroupKind) bool {
	return strings.Contains(kind.Group, ".") && !strings.HasSuffix(kind.Group, ".k8s.io")
}

// Has reports whether a Template has published a kind. A nil Published has none.
func (p Published) Has(kind schema.GroupKind) bool {
	if p == nil {
		return false
	}
	_, published := p(kind)
	return published
}
