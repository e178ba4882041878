package instance

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/spec"
)

// A Template's whole fleet queues behind whatever concerns a single instance.
const (
	prompt = 0
	fleet  = -10
)

// urgentWithin is the longest pause after which a pass keeps its priority.
const urgentWithin = 5 * time.Second

type workQueue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// Setup registers the controller. The manager's cache must have spec.Index.
func (r *Reconciler) Setup(ctx context.Context, mgr ctrl.Manager) error {
	r.memories, r.blocked = map[types.NamespacedName]*memory{}, map[types.NamespacedName]sets.Set[string]{}
	r.Kinds.OnChange(r.wakeBlocked)
	r.Kinds.OnChange(func() { r.wakeCharts(ctx) })
	r.Guard.OnChange(r.wakeBlocked)
	r.Objects.Needs = func(live *object.Live) bool { return r.mustRecord(ctx, live) }
	return ctrl.NewControllerManagedBy(mgr).
		For(&v2alpha1.TemplateInstance{}).
		WatchesRawSource(source.Func(r.takeQueue)).
		Watches(&v2alpha1.Template{}, handler.EnqueueRequestsFromMapFunc(r.templateChanged),
			builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, replaced))).
		Watches(&corev1.Namespace{}, handler.Funcs{
			CreateFunc: func(ctx context.Context, e event.CreateEvent, _ workQueue) {
				r.namespaceChanged(ctx, nil, e.Object, !e.IsInInitialList)
			},
			UpdateFunc: func(ctx context.Context, e event.UpdateEvent, _ workQueue) {
				r.namespaceChanged(ctx, e.ObjectOld, e.ObjectNew, true)
			},
		}).
		WithOptions(controller.Options{MaxConcurrentReconciles: r.Workers}).
		Complete(r)
}

// replaced passes an object that was deleted and created again while the watch was broken.
var replaced = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() }}

func (r *Reconciler) takeQueue(_ context.Context, queue workQueue) error {
	prioritised, ok := queue.(priorityqueue.PriorityQueue[ctrl.Request])
	if !ok {
		return errors.New("the instance controller needs a priority queue")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queue = prioritised
	return nil
}

// wake asks for a pass over an instance because something else changed. One without a memory has its
// first pass still to come.
func (r *Reconciler) wake(key types.NamespacedName, priority int) {
	r.mu.Lock()
	m, queue := r.memories[key], r.queue
	r.mu.Unlock()
	if m != nil {
		m.woken.Store(true)
		queue.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, ctrl.Request{NamespacedName: key})
	}
}

// wakeCharts follows a change in what charts see as .Capabilities.
func (r *Reconciler) wakeCharts(ctx context.Context) {
	found, err := spec.Helm(ctx, r.Client)
	if err != nil {
		log.FromContext(ctx).Error(err, "Could not list the Helm Templates")
	}
	for i := range found {
		r.templateChanged(ctx, &found[i])
	}
}

func (r *Reconciler) templateChanged(ctx context.Context, template client.Object) []ctrl.Request {
	instances, err := spec.Instances(ctx, r.Client, template)
	if err != nil {
		log.FromContext(ctx).Error(err, "Could not list a Template's instances")
	}
	for i := range instances {
		r.wake(client.ObjectKeyFromObject(&instances[i]), fleet)
	}
	return nil
}

func (r *Reconciler) namespaceChanged(ctx context.Context, before, after client.Object, news bool) {
	if namespace, ok := after.(*corev1.Namespace); ok && namespace.DeletionTimestamp != nil {
		r.Objects.RemoveStuckFinalizers(namespace)
	}
	sameLife := before != nil && before.GetDeletionTimestamp().Equal(after.GetDeletionTimestamp())
	if !news || (sameLife && maps.Equal(before.GetLabels(), after.GetLabels())) {
		return
	}
	if !sameLife {
		r.wakeBlockedOn(after.GetName())
	}
	list := &v2alpha1.TemplateInstanceList{}
	if err := r.Client.List(ctx, list, client.InNamespace(after.GetName()), client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Could not list a namespace's instances")
	}
	for i := range list.Items {
		r.wake(client.ObjectKeyFromObject(&list.Items[i]), prompt)
	}
}

// mustRecord keeps a finished Job, or a hook, from vanishing before its instance has stored how it ended.
func (r *Reconciler) mustRecord(ctx context.Context, live *object.Live) bool {
	owner, owned := inventory.OwnerOf(live)
	digest := apply.FinishedJob(live)
	instance := &v2alpha1.TemplateInstance{}
	if !owned || (digest == "" && !hooks.IsHook(live)) ||
		r.Client.Get(ctx, owner, instance, client.UnsafeDisableDeepCopy) != nil || instance.DeletionTimestamp != nil {
		return false
	}
	if inventory.Unproven(live, instance.Namespace, instance.UID) {
		return false
	}
	if hooks.IsHook(live) {
		return instance.Status.Hooks != nil && (*hooks.Progress)(instance.Status.Hooks).Awaits(live)
	}
	tracked := slices.Contains(trackedKinds(instance), object.Job.WithVersion("v1"))
	return tracked && !slices.Contains(instance.Status.FinishedJobs, digest)
}
