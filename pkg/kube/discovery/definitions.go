package discovery

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// definitionTimeout bounds the read of one CRD, for which a reconcile waits.
const definitionTimeout = 10 * time.Second

// Definitions finds the CRD of a kind that the API server does not serve. Discovery cannot tell a CRD that was
// deleted, and its objects with it, from one that serves no version and still stores them all.
type Definitions struct {
	Kinds *Catalog
	// Cache holds the metadata of every CRD. Server is asked for the kind of one, which its name does not give.
	Cache, Server client.Reader

	// read maps the name of each CRD that Server was asked for to a definition.
	read sync.Map
}

type definition struct {
	resourceVersion string
	// kind is empty unless the CRD is established, before which it has no objects.
	kind string
}

// Find returns the name of a kind's CRD, or "" if it has none. It sends a request only for a CRD of the kind's
// group that is not served, and once for each resourceVersion of that.
func (d *Definitions) Find(ctx context.Context, kind schema.GroupKind) (string, error) {
	crds := &metav1.PartialObjectMetadataList{}
	crds.SetGroupVersionKind(object.CRD.WithVersion("v1"))
	if err := d.Cache.List(ctx, crds, client.UnsafeDisableDeepCopy); err != nil {
		return "", fmt.Errorf("listing the CRDs: %w", err)
	}
	for i := range crds.Items {
		crd := &crds.Items[i]
		if _, group, _ := strings.Cut(crd.Name, "."); group != kind.Group {
			continue
		}
		defined, err := d.kindOf(ctx, crd)
		if err != nil {
			return "", fmt.Errorf("reading CustomResourceDefinition %s: %w", crd.Name, err)
		}
		if defined == kind.Kind {
			return crd.Name, nil
		}
	}
	return "", nil
}

func (d *Definitions) kindOf(ctx context.Context, crd *metav1.PartialObjectMetadata) (string, error) {
	if served, ok := d.Kinds.ForResource(schema.ParseGroupResource(crd.Name)); ok {
		return served.GVK.Kind, nil
	}
	last, _ := d.read.Load(crd.Name)
	if known, ok := last.(definition); ok && known.resourceVersion == crd.ResourceVersion {
		return known.kind, nil
	}
	ctx, cancel := context.WithTimeout(ctx, definitionTimeout)
	defer cancel()
	whole := &unstructured.Unstructured{}
	whole.SetGroupVersionKind(object.CRD.WithVersion("v1"))
	if err := d.Server.Get(ctx, client.ObjectKey{Name: crd.Name}, whole); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	found := definition{resourceVersion: whole.GetResourceVersion()}
	if object.HasCondition(whole, string(apiextensionsv1.Established)) {
		found.kind, _, _ = unstructured.NestedString(whole.Object, "status", "acceptedNames", "kind")
	}
	d.read.Store(crd.Name, found)
	return found.kind, nil
}

// IsBeingDeleted reports whether a resource's CRD is being deleted, or is gone. Its objects then go without anybody having
// asked for that.
func IsBeingDeleted(ctx context.Context, server client.Reader, resource schema.GroupResource) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, definitionTimeout)
	defer cancel()
	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(object.CRD.WithVersion("v1"))
	err := server.Get(ctx, client.ObjectKey{Name: resource.String()}, crd)
	return apierrors.IsNotFound(err) || crd.DeletionTimestamp != nil, client.IgnoreNotFound(err)
}
