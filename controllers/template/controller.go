// Package template reconciles Templates: it validates them, sums up and paces their instances, and
// holds their deletion while instances depend on them.
package template

import (
	"context"
	"errors"
	"sync"
	"time"

	libhandler "github.com/operator-framework/operator-lib/handler"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status/events"
	"github.com/templateoperator/template-operator/pkg/status/outputs"
	"github.com/templateoperator/template-operator/pkg/webhook"
)

// Reconciler reconciles Templates.
type Reconciler struct {
	Client         client.Client
	Renderers      *render.Pool
	Plans          *outputs.Plans
	Guard          *webhook.Configurations
	Trust          spec.Trust
	Charts         *charts.Fetcher
	Kinds          *discovery.Catalog
	Watches        *watch.Hub
	Revisions      *rollout.Store
	Gate           *rollout.Gate
	Events         events.Recorder
	ResyncInterval time.Duration

	queue workQueue
	pace  pacer

	mu sync.Mutex
	// secrets follows the Secret of each Template with a private chart.
	secrets map[types.NamespacedName]*watch.Set
}

type workQueue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// Setup registers the controller. The manager's cache must have spec.Index.
func (r *Reconciler) Setup(mgr ctrl.Manager) error {
	r.secrets = map[types.NamespacedName]*watch.Set{}
	return ctrl.NewControllerManagedBy(mgr).Named("template").
		Watches(&v2alpha1.Template{}, &libhandler.InstrumentedEnqueueRequestForObject[client.Object]{}).
		Watches(&v2alpha1.TemplateInstance{}, r.instanceChanged()).
		Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(r.terminatingTemplates),
			builder.WithPredicates(predicate.LabelChangedPredicate{})).
		WatchesRawSource(source.Func(func(ctx context.Context, queue workQueue) error {
			r.queue = queue
			r.Guard.OnChange(func() { r.enqueue(ctx, spec.Strict) })
			r.Kinds.OnChange(func() { r.enqueue(ctx, spec.Helm) })
			return nil
		})).
		WithOptions(controller.Options{MaxConcurrentReconciles: 4}).
		Complete(r)
}

// Reconcile brings one Template's status and finalizer up to date.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	template := &v2alpha1.Template{}
	if err := r.Client.Get(ctx, request.NamespacedName, template); err != nil {
		if apierrors.IsNotFound(err) {
			err = r.forget(ctx, request.NamespacedName)
		}
		return ctrl.Result{}, err
	}
	result, err := r.reconcile(ctx, template)
	// A conflict is no cause for alarm. Nor is it proof of a newer Template, whose event would bring a pass.
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return ctrl.Result{RequeueAfter: progressEvery}, nil
	}
	return result, err
}

func (r *Reconciler) reconcile(ctx context.Context, template *v2alpha1.Template) (ctrl.Result, error) {
	stored := template.Status.DeepCopy()
	if template.DeletionTimestamp != nil {
		blocked, err := r.holdDeletion(ctx, template)
		if err != nil {
			return ctrl.Result{}, err
		}
		if !blocked {
			if err := r.forget(ctx, client.ObjectKeyFromObject(template)); err != nil {
				return ctrl.Result{}, err
			}
			return ctrl.Result{}, r.editFinalizers(ctx, template, controllerutil.RemoveFinalizer)
		}
	} else if err := r.editFinalizers(ctx, template, controllerutil.AddFinalizer); err != nil {
		return ctrl.Result{}, err
	}
	r.describeEnforcement(template)
	result, validationErr := r.validate(ctx, template)
	plan, fleetErr := r.describeFleet(ctx, template)
	if err := r.writeStatus(ctx, template, stored); err != nil {
		return ctrl.Result{}, err
	}
	if plan != nil {
		r.Gate.Publish(template, plan)
	}
	if err := errors.Join(validationErr, fleetErr); err != nil {
		return ctrl.Result{}, err
	}
	return result, nil
}

func (r *Reconciler) writeStatus(ctx context.Context, template *v2alpha1.Template, stored *v2alpha1.TemplateStatus) error {
	if equality.Semantic.DeepEqual(stored, &template.Status) {
		return nil
	}
	key := client.ObjectKeyFromObject(template)
	if delay := r.pace.delay(key, stored, &template.Status); delay > 0 {
		r.queue.AddAfter(ctrl.Request{NamespacedName: key}, delay)
		return nil
	}
	r.pace.written.Store(key, time.Now())
	return r.Client.Status().Update(ctx, template)
}

func (r *Reconciler) forget(ctx context.Context, key types.NamespacedName) error {
	r.releaseSecret(key)
	r.Renderers.Withdraw(key.String())
	r.Renderers.Withdraw(includerKey(key))
	r.pace.written.Delete(key)
	r.Gate.Drop(key)
	r.Plans.Forget(includerKey(key))
	return r.Revisions.Drop(ctx, key)
}

func (r *Reconciler) editFinalizers(ctx context.Context, template *v2alpha1.Template, edit func(client.Object, string) bool) error {
	before := template.DeepCopy()
	if !edit(template, v2alpha1.TemplateFinalizer) {
		return nil
	}
	return r.Client.Patch(ctx, template, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func (r *Reconciler) enqueue(ctx context.Context, list func(context.Context, client.Reader) ([]v2alpha1.Template, error)) {
	found, err := list(ctx, r.Client)
	if err != nil {
		log.FromContext(ctx).Error(err, "Could not list the Templates")
	}
	for i := range found {
		r.queue.Add(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&found[i])})
	}
}
