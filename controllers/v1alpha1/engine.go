// Package v1alpha1 serves the older API. Its unit of work is a deployment: one instance's Template in one
// namespace. A TemplateInstance has one, and a ClusterTemplateInstance has a fleet of them.
package v1alpha1

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/status"
)

// Engine reconciles both kinds of instance.
type Engine struct {
	Client    client.Client
	APIReader client.Reader
	Dynamic   dynamic.Interface
	Kinds     *discovery.Catalog
	Rights    *rbac.Operator
	Objects   *inventory.Store
	// Watches serves the sources of copies, and the Secrets of chart repositories.
	Watches     *watch.Hub
	Renderers   *render.Pool
	Limits      render.Limits
	Charts      *charts.Fetcher
	HookTimeout time.Duration
	Key         secretstore.Key
	Records     *secretstore.Records
	Workers     int

	instanceQueue, memberQueue, fleetQueue queue
	retries                                workqueue.TypedRateLimiter[place]
	claims                                 claims

	mu          sync.Mutex
	deployments map[place]*deployment
	fleets      map[string]*fleet
}

// next says when to come back to a place: soon after a failure, and otherwise after again, if at all.
func (e *Engine) next(ctx context.Context, at place, err error, failed bool, again time.Duration) ctrl.Result {
	switch {
	case await.Pending(err):
		// Whatever we wait for wakes us; the timer is only a backstop.
		return ctrl.Result{RequeueAfter: await.LastRetry}
	case err == nil && !failed:
		e.retries.Forget(at)
		return ctrl.Result{RequeueAfter: again}
	case err != nil && !apierrors.IsNotFound(err) && ctx.Err() == nil:
		log.FromContext(ctx).Error(err, "The pass could not be completed; will retry")
	}
	return ctrl.Result{RequeueAfter: sooner(again, e.retries.When(at))}
}

// sooner returns the shorter of two pauses, of which zero means never.
func sooner(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

// stub returns an empty object by which to read or patch an instance without fetching its status.
func stub(kind string, instance client.Object) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: instance.GetNamespace(), Name: instance.GetName()},
	}
}

// writeStatus replaces the status of this very instance, whatever has become of its spec.
func (e *Engine) writeStatus(ctx context.Context, kind string, instance client.Object, encoded []byte) error {
	return e.Client.Status().Patch(ctx, stub(kind, instance), status.Patch(instance.GetUID(), encoded))
}

func controllerReference(kind string, owner client.Object) metav1.OwnerReference {
	return *metav1.NewControllerRef(owner, v1alpha1.GroupVersion.WithKind(kind))
}
