package admission

import (
	"context"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/webhook"
)

// SetupConfigurations has the leader sync the webhook configurations whenever one of their inputs
// changes, and at every resyncInterval. The returned function requests a sync too, and never blocks.
func SetupConfigurations(mgr ctrl.Manager, configurations *webhook.Configurations, resyncInterval time.Duration) (func(), error) {
	requests := make(chan event.GenericEvent, 1)
	requestSync := func() {
		select {
		case requests <- event.GenericEvent{Object: &admissionv1.ValidatingWebhookConfiguration{}}:
		default:
		}
	}
	requestSync()
	enqueueSync := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{{}} })
	return requestSync, ctrl.NewControllerManagedBy(mgr).
		Named("webhook-configurations").
		WatchesRawSource(source.Channel(requests, enqueueSync)).
		Watches(&admissionv1.ValidatingWebhookConfiguration{}, enqueueSync).
		Watches(&v2alpha1.Template{}, enqueueSync, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v2alpha1.TemplateInstance{}, strictKinds(mgr.GetCache(), configurations)).
		WithOptions(controller.Options{
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](100*time.Millisecond, time.Minute),
		}).
		Complete(reconcile.Func(func(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
			if err := configurations.Sync(ctx); err != nil {
				return ctrl.Result{}, err
			}
			return ctrl.Result{RequeueAfter: await.Jitter(resyncInterval)}, nil
		}))
}

// strictKinds enqueues a sync when the kinds that strict instances render change. A sync reads all of those
// instances, so it runs at once only for a kind that the strict webhook does not cover yet.
func strictKinds(cache client.Reader, configurations *webhook.Configurations) handler.EventHandler {
	type workQueue = workqueue.TypedRateLimitingInterface[ctrl.Request]
	enqueue := func(ctx context.Context, queue workQueue, obj client.Object) {
		instance, ok := obj.(*v2alpha1.TemplateInstance)
		template := &v2alpha1.Template{}
		switch {
		case !ok || cache.Get(ctx, instance.TemplateKey(), template, client.UnsafeDisableDeepCopy) != nil:
		case template.Spec.SyncMode() != v2alpha1.SyncModeStrict:
		case configurations.Pending(discovery.ParseGVKs(instance.Status.TrackedGVKs)) != nil:
			queue.Add(ctrl.Request{})
		default:
			queue.AddAfter(ctrl.Request{}, spec.ScaleInterval(250*time.Millisecond, configurations.InstanceCount()))
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, queue workQueue) { enqueue(ctx, queue, e.Object) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, queue workQueue) { enqueue(ctx, queue, e.Object) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, queue workQueue) {
			before, _ := e.ObjectOld.(*v2alpha1.TemplateInstance)
			after, _ := e.ObjectNew.(*v2alpha1.TemplateInstance)
			if before.TemplateKey() != after.TemplateKey() || !slices.Equal(before.Status.TrackedGVKs, after.Status.TrackedGVKs) {
				enqueue(ctx, queue, before)
				enqueue(ctx, queue, after)
			}
		},
	}
}
