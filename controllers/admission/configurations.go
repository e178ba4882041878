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

// KeepConfigurations has the leader sync the webhook configurations whenever one of their inputs
// changes, and at every resyncInterval. The returned function requests a sync too, and never blocks.
func KeepConfigurations(mgr ctrl.Manager, keeper *webhook.Configurations, resyncInterval time.Duration) (func(), error) {
	asked := make(chan event.GenericEvent, 1)
	ask := func() {
		select {
		case asked <- event.GenericEvent{Object: &admissionv1.ValidatingWebhookConfiguration{}}:
		default:
		}
	}
	ask()
	one := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{{}} })
	return ask, ctrl.NewControllerManagedBy(mgr).
		Named("webhook-configurations").
		WatchesRawSource(source.Channel(asked, one)).
		Watches(&admissionv1.ValidatingWebhookConfiguration{}, one).
		Watches(&v2alpha1.Template{}, one, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v2alpha1.TemplateInstance{}, strictKinds(mgr.GetCache(), keeper)).
		WithOptions(controller.Options{
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](100*time.Millisecond, time.Minute),
		}).
		Complete(reconcile.Func(func(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
			if err := keeper.Sync(ctx); err != nil {
				return ctrl.Result{}, err
			}
			return ctrl.Result{RequeueAfter: await.Jitter(resyncInterval)}, nil
		}))
}

// strictKinds follows the kinds that strict instances render. A sync reads all of those instances, so
// only one that the guard does not cover yet gets it at once.
func strictKinds(cache client.Reader, keeper *webhook.Configurations) handler.EventHandler {
	type workQueue = workqueue.TypedRateLimitingInterface[ctrl.Request]
	note := func(ctx context.Context, queue workQueue, obj client.Object) {
		instance, ok := obj.(*v2alpha1.TemplateInstance)
		template := &v2alpha1.Template{}
		switch {
		case !ok || cache.Get(ctx, instance.TemplateKey(), template, client.UnsafeDisableDeepCopy) != nil:
		case template.Spec.SyncMode() != v2alpha1.SyncModeStrict:
		case keeper.Pending(discovery.ParseGVKs(instance.Status.TrackedGVKs)) != nil:
			queue.Add(ctrl.Request{})
		default:
			queue.AddAfter(ctrl.Request{}, spec.Spaced(250*time.Millisecond, keeper.Read()))
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, queue workQueue) { note(ctx, queue, e.Object) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, queue workQueue) { note(ctx, queue, e.Object) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, queue workQueue) {
			before, _ := e.ObjectOld.(*v2alpha1.TemplateInstance)
			after, _ := e.ObjectNew.(*v2alpha1.TemplateInstance)
			if before.TemplateKey() != after.TemplateKey() || !slices.Equal(before.Status.TrackedGVKs, after.Status.TrackedGVKs) {
				note(ctx, queue, before)
				note(ctx, queue, after)
			}
		},
	}
}
