// Package typed serves the kinds that Templates publish. It writes their CRDs, keeps a TemplateInstance behind each typed
// object, and shows that instance's status on the object. It never calls the engine.
package typed

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/fairqueue"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

const (
	kindControllerName   = "typed-kind"
	objectControllerName = "typed-object"
)

// Reconciler runs two controllers: one for the published CRDs, and one for their objects.
type Reconciler struct {
	Client    client.Client
	APIReader client.Reader
	Dynamic   dynamic.Interface
	Catalog   *discovery.Catalog
	Key       secretstore.Key
	// EnqueueTemplate has a Template reconciled. gather says that it may wait for more changes of the kind's objects.
	EnqueueTemplate func(template types.NamespacedName, gather bool)
	PollInterval    time.Duration
	ResyncInterval  time.Duration
	Workers         int

	crds  crdStore
	kinds kindStore
	hub   *watch.Hub
	queue *fairqueue.Queue[ctrl.Request]
	// writes holds an *await.LastWrite for the instance of each object.
	writes sync.Map
}

// Setup registers both controllers. Their watches of typed objects end with ctx.
func (r *Reconciler) Setup(ctx context.Context, mgr ctrl.Manager) error {
	r.crds.cache, r.crds.server = r.Client, r.Dynamic.Resource(crdResource)
	r.kinds.byName, r.kinds.denied = map[string]*servedKind{}, map[ctrl.Request]string{}
	r.queue = fairqueue.New(objectControllerName, r.Workers, await.NewBackoff[ctrl.Request]())
	r.hub = watch.NewHub(ctx, watch.Options{
		Client:       func(string) dynamic.Interface { return r.Dynamic },
		Keys:         func(*object.Live) []string { return nil },
		Observe:      r.objectChanged,
		PollInterval: r.PollInterval,
	})
	kindsErr := ctrl.NewControllerManagedBy(mgr).Named(kindControllerName).
		Watches(CRDMetadata(), handler.EnqueueRequestsFromMapFunc(func(_ context.Context, crd client.Object) []ctrl.Request {
			// An update is mapped in both versions, so a CRD that has lost its mark is enqueued too.
			if !isPublished(crd) {
				return nil
			}
			return []ctrl.Request{{NamespacedName: client.ObjectKeyFromObject(crd)}}
		})).
		Complete(reconcile.Func(r.reconcileKind))
	objectsErr := ctrl.NewControllerManagedBy(mgr).Named(objectControllerName).
		Watches(&v2alpha1.TemplateInstance{}, handler.EnqueueRequestsFromMapFunc(r.objectsInFrontOf)).
		Watches(&v2alpha1.Template{}, handler.EnqueueRequestsFromMapFunc(r.templateChanged), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(r.queue.ControllerOptions()).
		Complete(r)
	return errors.Join(kindsErr, objectsErr)
}

// keyOf returns the request for a typed object. One queue serves all kinds, so that namespaces share its workers.
func keyOf(crd, namespace, name string) ctrl.Request {
	return ctrl.Request{NamespacedName: types.NamespacedName{Namespace: namespace, Name: crd + "/" + name}}
}

func splitKey(key ctrl.Request) (crd, name string) {
	crd, name, _ = strings.Cut(key.Name, "/")
	return crd, name
}

func (r *Reconciler) enqueue(key ctrl.Request, priority int) {
	r.queue.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, key)
}

func (r *Reconciler) enqueueObjects(kind *servedKind, priority int) {
	for _, live := range kind.objects.List() {
		r.enqueue(keyOf(kind.CRDName(), live.ID.Namespace, live.ID.Name), priority)
	}
}

// objectsInFrontOf returns the objects that an instance belongs to, or is in the way of.
func (r *Reconciler) objectsInFrontOf(_ context.Context, instance client.Object) (requests []ctrl.Request) {
	for _, kind := range r.kinds.all() {
		name, ok := strings.CutPrefix(instance.GetName(), typedkind.InstanceName(kind.GVK.Kind, ""))
		if !ok {
			continue
		}
		// A long name is cut, and only the mark has all of it.
		if mark := typedkind.MarkOf(instance); mark != nil {
			name = mark.Name
		}
		requests = append(requests, keyOf(kind.CRDName(), instance.GetNamespace(), name))
	}
	return requests
}

func (r *Reconciler) templateChanged(_ context.Context, template client.Object) []ctrl.Request {
	for _, kind := range r.kinds.all() {
		if kind.Template == client.ObjectKeyFromObject(template) {
			r.enqueueObjects(kind, await.PriorityBulk)
		}
	}
	return nil
}
