// Package records removes the generated values of namespaces that are gone. An instance's teardown does that as a
// rule, but a tenant can take its finalizer off, and whoever got the namespace's name next would get the passwords.
package records

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
)

// batchDelay is how long deletions are collected before a sweep, which reads every record.
const batchDelay = time.Second

// Reconciler sweeps the records. Every event enqueues the same empty request.
type Reconciler struct {
	Cache, APIReader client.Reader
	Records          *secretstore.Records
	ResyncInterval   time.Duration
}

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// Setup registers the controller, and has the records bound to their namespaces.
func (r *Reconciler) Setup(ctx context.Context, mgr ctrl.Manager) error {
	r.Records.NamespaceUID = func(name string) types.UID {
		if namespace, _ := readerOf(r.Cache)(ctx, name); namespace != nil { // One that cannot be read is not known to exist.
			return namespace.UID
		}
		return ""
	}
	return ctrl.NewControllerManagedBy(mgr).Named("records").
		Watches(&corev1.Namespace{}, handler.Funcs{
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
				if e.ObjectNew.GetDeletionTimestamp() != nil || e.ObjectNew.GetUID() != e.ObjectOld.GetUID() {
					q.AddAfter(ctrl.Request{}, batchDelay)
				}
			},
			DeleteFunc: func(_ context.Context, _ event.DeleteEvent, q queue) { q.AddAfter(ctrl.Request{}, batchDelay) },
		}).
		WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
			q.Add(ctrl.Request{})
			return nil
		})).
		Complete(r)
}

// Reconcile sweeps once.
func (r *Reconciler) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	if err := r.Records.Sweep(ctx, readerOf(r.Cache), readerOf(r.APIReader)); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: await.Jitter(r.ResyncInterval)}, nil
}

func readerOf(reader client.Reader) secretstore.NamespaceReader {
	return func(ctx context.Context, name string) (*corev1.Namespace, error) {
		namespace := &corev1.Namespace{}
		if err := reader.Get(ctx, client.ObjectKey{Name: name}, namespace, client.UnsafeDisableDeepCopy); err != nil {
			return nil, client.IgnoreNotFound(err)
		}
		return namespace, nil
	}
}
