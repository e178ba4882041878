// Package template reconciles Templates: it validates them, counts their instances, keeps their history, plans their
// rollouts, has their kinds published, and blocks their deletion while instances depend on them.
package template

import (
	"context"
	"errors"
	"sync"
	"time"

	libhandler "github.com/operator-framework/operator-lib/handler"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/controllers/typed"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/fairqueue"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status/events"
	"github.com/templateoperator/template-operator/pkg/status/outputs"
	"github.com/templateoperator/template-operator/pkg/webhook"
)

const (
	controllerName = "template"
	workers        = 4
)

// Reconciler reconciles Templates.
type Reconciler struct {
	Client         client.Client
	Instances      spec.InstanceIndex
	Renderers      *render.Pool
	Plans          *outputs.Plans
	Webhooks       *webhook.Configurations
	Trust          spec.Trust
	Sets           instanceset.Registry
	Typed          *typed.Reconciler
	Charts         *charts.Fetcher
	Kinds          *discovery.Catalog
	Watches        *watch.Hub
	Revisions      *rollout.Store
	Gate           *rollout.Gate
	Events         events.Recorder
	ResyncInterval time.Duration

	// These outlive a reconcile.
	queue        workQueue
	statusWrites statusThrottle
	ownWrites    ownWrites
	pulls        pullStore
	// observed holds the generation of each Template's last event.
	observed sync.Map
}

type workQueue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// Setup registers the controller.
func (r *Reconciler) Setup(mgr ctrl.Manager) error {
	r.pulls.byKey = map[types.NamespacedName]*chartPulls{}
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](5*time.Millisecond, await.LastRetry)
	queue := fairqueue.New(controllerName, workers, backoff)
	r.queue = queue
	return ctrl.NewControllerManagedBy(mgr).Named(controllerName).
		Watches(&v2alpha1.Template{}, &libhandler.InstrumentedEnqueueRequestForObject[client.Object]{},
			builder.WithPredicates(predicate.NewPredicateFuncs(r.observe), predicate.Funcs{UpdateFunc: r.ownWrites.isNews})).
		Watches(&v2alpha1.TemplateInstance{}, r.instanceChanged()).
		Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(r.templatesThatReadLabels),
			builder.WithPredicates(predicate.LabelChangedPredicate{})).
		Watches(typed.CRDMetadata(), handler.EnqueueRequestsFromMapFunc(r.templatesThatAskFor)).
		WatchesRawSource(source.Func(func(ctx context.Context, queue workQueue) error {
			// A Template that went while no manager ran has no event, and has left its revisions behind.
			for key := range r.Revisions.Templates() {
				queue.Add(ctrl.Request{NamespacedName: key})
			}
			r.Webhooks.OnChange(func() { r.enqueueAll(ctx, spec.Strict) })
			r.Kinds.OnChange(func() { r.enqueueAll(ctx, spec.Helm) })
			return nil
		})).
		WithOptions(queue.ControllerOptions()).
		Complete(r)
}

// Reconcile brings one Template's status and finalizer up to date.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	// Without a priority of its own, a retry would inherit the low one of the resync that failed.
	retry := ctrl.Result{Priority: new(await.PriorityNormal)}
	r.ownWrites.forget(request.NamespacedName)
	template := &v2alpha1.Template{}
	if err := r.Client.Get(ctx, request.NamespacedName, template); err != nil {
		if apierrors.IsNotFound(err) {
			err = r.forget(ctx, request.NamespacedName)
		}
		return retry, err
	}
	if r.isAheadOfEvents(template) {
		// The event of the edit will enqueue the Template.
		return ctrl.Result{}, nil
	}
	retryAfter, err := r.reconcile(ctx, template)
	switch {
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		// The cache was behind. The object may have been a revision's Secret, whose event would not enqueue the Template.
		retry.RequeueAfter = progressInterval
		return retry, nil
	case err != nil:
		return retry, err
	case retryAfter > 0:
		retry.RequeueAfter = await.Sooner(retryAfter, r.ResyncInterval)
		return retry, nil
	}
	return ctrl.Result{RequeueAfter: await.Jitter(r.ResyncInterval), Priority: new(await.PriorityResync)}, nil
}

func (r *Reconciler) reconcile(ctx context.Context, template *v2alpha1.Template) (retryAfter time.Duration, err error) {
	stored := template.Status.DeepCopy()
	if gone, err := r.reconcileFinalizer(ctx, template); gone || err != nil {
		return 0, err
	}
	r.setEnforcementCondition(template)
	pulls := r.pullsFor(client.ObjectKeyFromObject(template))
	defer pulls.finish()
	retryAfter, validationErr := r.validate(ctx, template, pulls)
	plans, rolloutRetry, rolloutErr := r.reconcileInstances(ctx, template, pulls)
	apiRetry, apiErr := r.reconcileAPI(ctx, template, stored)
	if err := r.writeStatus(ctx, template, stored); err != nil {
		return 0, err
	}
	if plans != nil {
		r.Gate.Publish(template, plans)
	}
	return await.Sooner(retryAfter, await.Sooner(rolloutRetry, apiRetry)), errors.Join(validationErr, rolloutErr, apiErr)
}

// reconcileFinalizer adds the finalizer, or removes it from a deleted Template that no instance depends on.
func (r *Reconciler) reconcileFinalizer(ctx context.Context, template *v2alpha1.Template) (gone bool, err error) {
	if template.DeletionTimestamp == nil {
		return false, object.EditFinalizers(ctx, r.Client, template, controllerutil.AddFinalizer, v2alpha1.TemplateFinalizer)
	}
	if blocked, err := r.blockDeletion(ctx, template); blocked || err != nil {
		return false, err
	}
	if err := r.forget(ctx, client.ObjectKeyFromObject(template)); err != nil {
		return false, err
	}
	return true, object.EditFinalizers(ctx, r.Client, template, controllerutil.RemoveFinalizer, v2alpha1.TemplateFinalizer)
}

// forget drops everything that is kept for a Template.
func (r *Reconciler) forget(ctx context.Context, key types.NamespacedName) error {
	r.pulls.forget(key)
	r.statusWrites.forget(key)
	r.observed.Delete(key)
	r.Renderers.Withdraw(key.String())
	r.Renderers.Withdraw(statusFieldsKey(key))
	r.Plans.Forget(statusFieldsKey(key))
	r.Gate.Drop(key)
	return r.Revisions.Drop(ctx, key)
}

func (r *Reconciler) enqueueAll(ctx context.Context, list func(context.Context, client.Reader) ([]v2alpha1.Template, error)) {
	found, err := list(ctx, r.Client)
	if err != nil {
		log.FromContext(ctx).Error(err, "Could not list the Templates")
	}
	for i := range found {
		r.queue.Add(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&found[i])})
	}
}
