package inventory

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/fairqueue"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
)

// Attempts is the most times that a write is tried when it meets conflicts. The object is read again after each.
const Attempts = 5

// Store is what all inventories share: the operator's own client, and one watch for each kind.
type Store struct {
	client dynamic.Interface
	kinds  *discovery.Catalog
	hub    *watch.Hub
	stuck  *fairqueue.Queue[stuckFinalizer]
	// findCRD returns the name of a kind's CRD, or "" if there is none.
	findCRD func(schema.GroupKind) (string, error)
	// IsNeeded reports whether an instance has yet to see a terminating object. It is set before Start.
	IsNeeded func(*object.Live) bool
}

// NewStore returns a store whose watches stop when ctx ends.
func NewStore(ctx context.Context, client dynamic.Interface, definitions *discovery.Definitions) *Store {
	s := &Store{
		client:  client,
		kinds:   definitions.Kinds,
		findCRD: func(kind schema.GroupKind) (string, error) { return definitions.Find(ctx, kind) },
		stuck:   fairqueue.NewUnnamed(finalizerWorkers, workqueue.DefaultTypedControllerRateLimiter[stuckFinalizer](), stuckFinalizer.tenant),
	}
	s.hub = watch.NewHub(ctx, watch.Options{
		Client:    func(string) dynamic.Interface { return client },
		Keys:      candidateOwnerKeys,
		Observe:   s.observe,
		KeepAlive: hasFinalizer,
	})
	return s
}

// Item is a live object with its API resource.
type Item struct {
	*object.Live
	Resource schema.GroupVersionResource
}

// Fetch reads an object from the API server. It returns nil if there is none.
func (s *Store) Fetch(ctx context.Context, resource schema.GroupVersionResource, id object.ID) (*object.Live, error) {
	u, err := s.FetchWhole(ctx, resource, id)
	if u == nil {
		return nil, err
	}
	return object.Snapshot(u), nil
}

// FetchWhole is Fetch for a caller that needs every manager's fields.
func (s *Store) FetchWhole(ctx context.Context, resource schema.GroupVersionResource, id object.ID) (*unstructured.Unstructured, error) {
	u, err := s.get(ctx, resource, id)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return u, err
}

func (s *Store) get(ctx context.Context, resource schema.GroupVersionResource, id object.ID) (*unstructured.Unstructured, error) {
	// A failed render may list such a name. No object has it, and the client would refuse to ask.
	if len(rest.IsValidPathSegmentName(id.Name))+len(rest.IsValidPathSegmentName(id.Namespace)) > 0 {
		return nil, nil
	}
	u, err := s.client.Resource(resource).Namespace(id.Namespace).Get(ctx, id.Name, metav1.GetOptions{})
	if err != nil {
		return nil, rbac.Explain(err, resource.GroupResource())
	}
	return u, nil
}

// metadataPatch is a merge patch, in which a nil value removes its key.
type metadataPatch struct {
	UID             types.UID          `json:"uid"`
	ResourceVersion string             `json:"resourceVersion"`
	Finalizers      []string           `json:"finalizers"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
	// OwnerReferences, unless nil, replaces the list.
	OwnerReferences *[]metav1.OwnerReference `json:"ownerReferences,omitempty"`
}

func withoutFinalizer(live *object.Live) []string {
	return slices.DeleteFunc(slices.Clone(live.Finalizers), func(name string) bool { return name == Finalizer })
}

// patch changes an object's metadata, if the object is still at item's resourceVersion.
func (s *Store) patch(ctx context.Context, item Item, patch metadataPatch) (*object.Live, error) {
	patch.UID, patch.ResourceVersion = item.UID, item.ResourceVersion
	body := object.Encode(map[string]metadataPatch{"metadata": patch})
	u, err := s.client.Resource(item.Resource).Namespace(item.ID.Namespace).
		Patch(ctx, item.ID.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: object.FieldManager})
	if err != nil {
		return nil, rbac.Explain(err, item.Resource.GroupResource())
	}
	return object.Snapshot(u), nil
}

// retryOnConflict calls change with item, and again with a fresh read after each conflict. It succeeds at once if
// the object is gone, or was replaced by another of the same name.
func (s *Store) retryOnConflict(ctx context.Context, item Item, change func(Item) error) error {
	var err error
	for range Attempts {
		err = change(item)
		if apierrors.IsNotFound(err) {
			return nil
		}
		if !apierrors.IsConflict(err) {
			return err
		}
		fresh, err := s.Fetch(ctx, item.Resource, item.ID)
		if err != nil || fresh == nil || fresh.UID != item.UID {
			return err
		}
		item.Live = fresh
	}
	return fmt.Errorf("it keeps changing: %w", err)
}
