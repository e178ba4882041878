package v1alpha1

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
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
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
)

// What concerns many deployments at once queues behind what concerns one.
const (
	prompt = 0
	bulk   = -10
)

const byTemplate = "spec.template"

type workQueue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// queue lets anything wake a controller. What is added before the controller starts is held for it.
type queue struct {
	priorityqueue.PriorityQueue[ctrl.Request]
}

func newQueue(name string) queue { return queue{priorityqueue.New[ctrl.Request](name)} }

func (q queue) add(key types.NamespacedName, priority int, after time.Duration) {
	q.AddWithOpts(priorityqueue.AddOpts{Priority: &priority, After: after}, ctrl.Request{NamespacedName: key})
}

func (e *Engine) queueOf(kind string) queue {
	if kind == v1alpha1.KindInstance {
		return e.instanceQueue
	}
	return e.memberQueue
}

// specChanged passes a change of generation, and an object that was replaced while the watch was broken.
var specChanged = builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() || e.ObjectOld.GetUID() != e.ObjectNew.GetUID()
}})

// Setup registers the controllers. The manager's scheme must have the older API.
func (e *Engine) Setup(ctx context.Context, mgr ctrl.Manager) error {
	e.deployments, e.fleets = map[place]*deployment{}, map[string]*fleet{}
	e.claims = claims{byPlace: map[place]claim{}, waiting: map[place]map[place]func(){}}
	e.retries = workqueue.NewTypedItemExponentialFailureRateLimiter[place](await.FirstRetry, await.LastRetry)
	if err := index(ctx, mgr); err != nil {
		return err
	}
	start := func(name string, q *queue) *builder.Builder {
		*q = newQueue(name)
		return ctrl.NewControllerManagedBy(mgr).Named(name).WithOptions(controller.Options{
			MaxConcurrentReconciles: e.Workers,
			NewQueue:                func(string, workqueue.TypedRateLimiter[ctrl.Request]) workQueue { return q.PriorityQueue },
		})
	}
	instances := start("v1alpha1-templateinstance", &e.instanceQueue).For(&v1alpha1.TemplateInstance{}, specChanged).
		Watches(&v1alpha1.Template{}, handler.EnqueueRequestsFromMapFunc(e.templateChanged), specChanged)
	fleets := start("v1alpha1-clustertemplateinstance", &e.fleetQueue).For(&v1alpha1.ClusterTemplateInstance{}, specChanged)
	members := start("v1alpha1-clustertemplateinstance-namespace", &e.memberQueue).
		WatchesRawSource(source.Func(e.revisitRecords)).
		Watches(&corev1.Namespace{}, handler.Funcs{
			CreateFunc: func(ctx context.Context, c event.CreateEvent, _ workQueue) {
				e.namespaceChanged(ctx, c.Object, c.Object)
			},
			DeleteFunc: func(ctx context.Context, d event.DeleteEvent, _ workQueue) {
				e.namespaceChanged(ctx, d.Object, d.Object)
			},
			UpdateFunc: func(ctx context.Context, u event.UpdateEvent, _ workQueue) {
				e.namespaceChanged(ctx, u.ObjectOld, u.ObjectNew)
			},
		})
	return errors.Join(instances.Complete(reconcile.Func(e.reconcileInstance)), fleets.Complete(reconcile.Func(e.reconcileFleet)),
		members.Complete(reconcile.Func(e.reconcileMember)))
}

// index also starts the informers on every replica, and fails if a CRD is missing.
func index(ctx context.Context, mgr ctrl.Manager) error {
	templateOf := func(obj client.Object) []string {
		if instance, ok := obj.(*v1alpha1.TemplateInstance); ok {
			return []string{instance.Spec.Template}
		}
		instance, _ := obj.(*v1alpha1.ClusterTemplateInstance)
		return []string{instance.Spec.Template}
	}
	for _, kind := range []client.Object{&v1alpha1.TemplateInstance{}, &v1alpha1.ClusterTemplateInstance{}} {
		if err := mgr.GetFieldIndexer().IndexField(ctx, kind, byTemplate, templateOf); err != nil {
			return err
		}
	}
	_, err := mgr.GetCache().GetInformer(ctx, &v1alpha1.Template{})
	return err
}

// revisitRecords gives a pass to each place that has generated values. The instances have no finalizer,
// so one may have gone while the manager was down.
func (e *Engine) revisitRecords(context.Context, workQueue) error {
	for _, key := range e.Records.Owners() {
		if at := placeOfRecord(key); at.kind == v1alpha1.KindInstance || at.kind == v1alpha1.KindClusterInstance {
			e.queueOf(at.kind).add(at.NamespacedName, bulk, 0)
		}
	}
	return nil
}

func (e *Engine) templateChanged(ctx context.Context, template client.Object) []ctrl.Request {
	users := client.MatchingFields{byTemplate: template.GetName()}
	e.wakeInstances(ctx, bulk, users)
	fleets := &v1alpha1.ClusterTemplateInstanceList{}
	if err := e.Client.List(ctx, fleets, users, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Could not list a Template's instances")
	}
	for i := range fleets.Items {
		e.fleetQueue.add(client.ObjectKeyFromObject(&fleets.Items[i]), prompt, 0)
	}
	return nil
}

func (e *Engine) wakeInstances(ctx context.Context, priority int, which client.ListOption) {
	instances := &v1alpha1.TemplateInstanceList{}
	if err := e.Client.List(ctx, instances, which, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Could not list the instances to wake")
	}
	for i := range instances.Items {
		e.instanceQueue.add(client.ObjectKeyFromObject(&instances.Items[i]), priority, 0)
	}
}

func (e *Engine) namespaceChanged(ctx context.Context, before, after client.Object) {
	if before != after && before.GetUID() == after.GetUID() && before.GetDeletionTimestamp().Equal(after.GetDeletionTimestamp()) &&
		maps.Equal(before.GetLabels(), after.GetLabels()) && maps.Equal(before.GetAnnotations(), after.GetAnnotations()) {
		return
	}
	name := after.GetName()
	e.wakeInstances(ctx, prompt, client.InNamespace(name))
	e.mu.Lock()
	fleets := slices.Collect(maps.Values(e.fleets))
	e.mu.Unlock()
	for _, f := range fleets {
		f.mu.Lock()
		_, begun := f.members[name]
		concerned := begun || f.brief.selects(before) || f.brief.selects(after)
		f.mu.Unlock()
		if concerned {
			e.memberQueue.add(f.place(name).NamespacedName, prompt, 0)
		}
	}
}
