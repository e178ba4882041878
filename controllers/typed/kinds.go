package typed

import (
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// servedKind is the watch on the objects of one generation of a published CRD.
type servedKind struct {
	typedkind.Kind
	crd     *apiextensionsv1.CustomResourceDefinition
	watches *watch.Set
	objects *watch.Informer
}

// kindStore holds the served kinds by the name of their CRD.
type kindStore struct {
	mu     sync.RWMutex
	byName map[string]*servedKind
	// denied holds, for each object whose last request RBAC refused, what that request was.
	denied map[ctrl.Request]string
}

func (s *kindStore) get(name string) *servedKind {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byName[name]
}

func (s *kindStore) all() []*servedKind {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Values(s.byName))
}

// replace ends the watch of a kind, and begins another unless open is nil. No reconcile sees the kind in between.
func (s *kindStore) replace(name string, open func() *servedKind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := s.byName[name]; last != nil {
		last.watches.Close()
		delete(s.byName, name)
	}
	if open != nil {
		s.byName[name] = open()
	}
}

// setDenied records an object's refused request, or none for "". It reports whether that is news.
func (s *kindStore) setDenied(key ctrl.Request, request string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := s.denied[key]
	if request == "" {
		delete(s.denied, key)
	} else {
		s.denied[key] = request
	}
	return last != request
}

// deniedFor returns the refused requests for the objects of one kind.
func (s *kindStore) deniedFor(name string) []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	requests := sets.Set[string]{}
	for key, request := range s.denied {
		if crd, _ := splitKey(key); crd == name {
			requests.Insert(request)
		}
	}
	return sets.List(requests)
}

// reconcileKind watches the objects of a published CRD for as long as that exists. It does not go by the Template, so
// that an object whose Template is gone can still be deleted.
func (r *Reconciler) reconcileKind(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	last := r.kinds.get(request.Name)
	next, err := r.findKind(ctx, request.Name)
	if err != nil {
		return ctrl.Result{}, err
	}
	switch {
	case next == nil:
		r.kinds.replace(request.Name, nil)
	case last != nil && last.Kind == next.Kind && last.crd.UID == next.crd.UID && last.crd.Generation == next.crd.Generation &&
		last.crd.DeletionTimestamp.Equal(next.crd.DeletionTimestamp):
		r.enqueueObjects(last, await.PriorityResync)
		return ctrl.Result{RequeueAfter: await.Jitter(r.ResyncInterval)}, nil
	default:
		// The server prunes what a watch delivers by the schema under which the watch began.
		r.kinds.replace(request.Name, func() *servedKind { return r.open(next) })
	}
	if last != nil {
		// Those that are gone by now have no other event.
		r.enqueueObjects(last, await.PriorityBulk)
		r.EnqueueTemplate(last.Template, false)
	}
	if next == nil {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{RequeueAfter: await.Jitter(r.ResyncInterval)}, nil
}

// findKind returns nil unless the CRD is a published one, and is established.
func (r *Reconciler) findKind(ctx context.Context, name string) (*servedKind, error) {
	metadata := CRDMetadata()
	if err := r.Client.Get(ctx, client.ObjectKey{Name: name}, metadata); err != nil || !isPublished(metadata) {
		r.crds.byName.Delete(name)
		return nil, client.IgnoreNotFound(err)
	}
	crd, err := r.crds.get(ctx, name)
	if crd == nil || !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
		return nil, err
	}
	if kind, ok := typedkind.OfCRD(crd); ok {
		return &servedKind{Kind: kind, crd: crd}, nil
	}
	return nil, nil
}

func isPublished(crd client.Object) bool {
	return crd.GetAnnotations()[typedkind.AnnotationTemplate] != ""
}

// open begins a kind's watch. Its Template is enqueued when the first list has ended, and whenever the watch fails.
func (r *Reconciler) open(kind *servedKind) *servedKind {
	enqueue := func() { r.EnqueueTemplate(kind.Template, false) }
	kind.watches = r.hub.NewSet(watch.Subscriber{Key: kind.CRDName(), Enqueue: enqueue})
	var err error
	if kind.objects, err = kind.watches.Open(watch.Target{Resource: kind.Resource()}); !await.Pending(err) {
		enqueue()
	}
	return kind
}

// objectChanged is called for each event of a typed object, but for those of our own writes.
func (r *Reconciler) objectChanged(target watch.Target, before, after *object.Live) {
	name := target.Resource.GroupResource().String()
	priority := await.PriorityNormal
	switch {
	case after == nil:
		after = before
	case before == nil && slices.Contains(after.Finalizers, typedkind.Finalizer):
		// It is known from before this watch, as is its whole fleet.
		priority = await.PriorityBulk
	}
	r.enqueue(keyOf(name, after.ID.Namespace, after.ID.Name), priority)
	if kind := r.kinds.get(name); kind != nil && (before == nil || before == after || before.Generation != after.Generation) {
		r.EnqueueTemplate(kind.Template, true)
	}
}
