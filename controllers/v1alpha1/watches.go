package v1alpha1

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	v1spec "github.com/templateoperator/template-operator/pkg/spec/v1alpha1"
)

const byTemplate = "spec.template"

type workQueue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// queueOf returns the queue that reconciles a placement.
func (r *Reconciler) queueOf(at v1spec.Placement) *queue {
	if at.Kind == v1alpha1.KindInstance {
		return r.instanceQueue
	}
	return r.memberQueue
}

// specChanged accepts a change of generation, and an object that was replaced while the watch was broken.
var specChanged = builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() || e.ObjectOld.GetUID() != e.ObjectNew.GetUID()
}})

// Setup registers the controllers. The manager's scheme must have the v1alpha1 API.
func (r *Reconciler) Setup(ctx context.Context, mgr ctrl.Manager) error {
	r.placements, r.fleets = map[v1spec.Placement]*placementState{}, map[string]*fleet{}
	r.claims = claims{byPlacement: map[v1spec.Placement]claim{}, waiting: map[v1spec.Placement]map[v1spec.Placement]func(){}}
	if err := index(ctx, mgr); err != nil {
		return err
	}
	r.instanceQueue = newQueue(instanceController, r.Workers)
	r.fleetQueue, r.memberQueue = newQueue(fleetController, r.Workers), newQueue(memberController, r.Workers)
	build := func(q *queue) *builder.Builder {
		return ctrl.NewControllerManagedBy(mgr).Named(q.name).WithOptions(q.items.ControllerOptions())
	}
	instances := build(r.instanceQueue).
		Watches(&v1alpha1.TemplateInstance{}, r.instanceQueue.forInstance(), specChanged).
		Watches(&v1alpha1.Template{}, handler.EnqueueRequestsFromMapFunc(r.templateChanged), specChanged)
	fleets := build(r.fleetQueue).
		Watches(&v1alpha1.ClusterTemplateInstance{}, r.fleetQueue.forInstance(), specChanged)
	members := build(r.memberQueue).
		WatchesRawSource(source.Func(r.enqueueRecordOwners)).
		Watches(&corev1.Namespace{}, handler.Funcs{
			CreateFunc: func(ctx context.Context, e event.CreateEvent, _ workQueue) {
				r.namespaceChanged(ctx, e.Object, e.Object)
			},
			DeleteFunc: func(ctx context.Context, e event.DeleteEvent, _ workQueue) {
				r.namespaceChanged(ctx, e.Object, e.Object)
			},
			UpdateFunc: func(ctx context.Context, e event.UpdateEvent, _ workQueue) {
				r.namespaceChanged(ctx, e.ObjectOld, e.ObjectNew)
			},
		})
	return errors.Join(
		instances.Complete(r.instanceQueue.reconciler(r.reconcileInstance)),
		fleets.Complete(r.fleetQueue.reconciler(r.reconcileFleet)),
		members.Complete(r.memberQueue.reconciler(r.reconcileMember)))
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

// enqueueRecordOwners reconciles each placement that has generated values. The instances have no finalizer,
// so one may have gone while the manager was down.
func (r *Reconciler) enqueueRecordOwners(context.Context, workQueue) error {
	for _, key := range r.Engine.Records.Owners() {
		if at, ours := v1spec.PlacementOfRecord(key); ours {
			r.queueOf(at).enqueue(at.Key(), await.PriorityBulk, "the manager started")
		}
	}
	return nil
}

func (r *Reconciler) templateChanged(ctx context.Context, template client.Object) []ctrl.Request {
	const trigger = "its Template changed"
	users := client.MatchingFields{byTemplate: template.GetName()}
	r.enqueueInstances(ctx, users, await.PriorityBulk, trigger)
	fleets := &v1alpha1.ClusterTemplateInstanceList{}
	if err := r.Client.List(ctx, fleets, users, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Could not list a Template's instances")
	}
	for i := range fleets.Items {
		r.fleetQueue.enqueue(client.ObjectKeyFromObject(&fleets.Items[i]), await.PriorityNormal, trigger)
	}
	return nil
}

func (r *Reconciler) enqueueInstances(ctx context.Context, which client.ListOption, priority int, trigger string) {
	instances := &v1alpha1.TemplateInstanceList{}
	if err := r.Client.List(ctx, instances, which, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Could not list the instances to enqueue")
	}
	for i := range instances.Items {
		r.instanceQueue.enqueueEdit(client.ObjectKeyFromObject(&instances.Items[i]), priority, trigger)
	}
}

// namespaceChanged gets the same object twice for a namespace that was created or deleted.
func (r *Reconciler) namespaceChanged(ctx context.Context, before, after client.Object) {
	if before != after && before.GetUID() == after.GetUID() && before.GetDeletionTimestamp().Equal(after.GetDeletionTimestamp()) &&
		maps.Equal(before.GetLabels(), after.GetLabels()) && maps.Equal(before.GetAnnotations(), after.GetAnnotations()) {
		return
	}
	const trigger = "its namespace changed"
	name := after.GetName()
	r.enqueueInstances(ctx, client.InNamespace(name), await.PriorityNormal, trigger)
	r.mu.Lock()
	fleets := slices.Collect(maps.Values(r.fleets))
	r.mu.Unlock()
	for _, f := range fleets {
		f.mu.Lock()
		_, isMember := f.members[name]
		concerned := isMember || f.spec.selects(before) || f.spec.selects(after)
		f.mu.Unlock()
		if concerned {
			r.memberQueue.enqueueEdit(f.placement(name).Key(), await.PriorityNormal, trigger)
		}
	}
}
