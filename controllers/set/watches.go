package set

import (
	"context"
	"errors"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/fairqueue"
	"github.com/templateoperator/template-operator/pkg/spec"
)

const (
	setWorkers = 2
	// gatherDelay is how long changes of members are collected before the set is planned and counted again.
	gatherDelay = 50 * time.Millisecond
)

// Setup registers both controllers.
func (r *Reconciler) Setup(mgr ctrl.Manager) error {
	r.states.byName = map[string]map[string]*setState{}
	r.setQueue = fairqueue.New(controllerName, setWorkers, await.NewBackoff[ctrl.Request]())
	r.memberQueue = fairqueue.New(memberControllerName, r.Workers, await.NewBackoff[ctrl.Request]())
	setsErr := ctrl.NewControllerManagedBy(mgr).Named(controllerName).
		For(&v2alpha1.TemplateInstanceSet{}).
		Watches(&v2alpha1.Template{}, handler.EnqueueRequestsFromMapFunc(r.setsOf), builder.WithPredicates(templateChanged)).
		WithOptions(r.setQueue.ControllerOptions()).
		Complete(r)
	membersErr := ctrl.NewControllerManagedBy(mgr).Named(memberControllerName).
		Watches(&v2alpha1.TemplateInstance{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, instance client.Object) []ctrl.Request {
			r.memberChanged(r.states.named(instance.GetName()), instance.GetNamespace())
			return nil
		})).
		Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, namespace client.Object) []ctrl.Request {
			r.memberChanged(r.states.all(), namespace.GetName())
			return nil
		}), builder.WithPredicates(selectionMayChange)).
		WithOptions(r.memberQueue.ControllerOptions()).
		Complete(reconcile.Func(r.reconcileMember))
	return errors.Join(setsErr, membersErr)
}

var templateChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	before, _ := e.ObjectOld.(*v2alpha1.Template)
	after, _ := e.ObjectNew.(*v2alpha1.Template)
	return before != nil && after != nil && instanceset.TemplateChanged(before, after)
}}

var selectionMayChange = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	before, after := e.ObjectOld, e.ObjectNew
	return !maps.Equal(before.GetLabels(), after.GetLabels()) || !before.GetDeletionTimestamp().Equal(after.GetDeletionTimestamp())
}}

func (r *Reconciler) setsOf(ctx context.Context, template client.Object) (requests []ctrl.Request) {
	using, err := r.Sets.Using(ctx, template)
	if err != nil {
		log.FromContext(ctx).Error(err, "Could not list the sets")
	}
	for i := range using {
		requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&using[i])})
	}
	return requests
}

// memberChanged loses nothing if a set has no state yet, since its first reconcile looks at every namespace.
func (r *Reconciler) memberChanged(states []*setState, namespace string) {
	for _, state := range states {
		r.enqueueMember(state, namespace, await.PriorityNormal)
		r.enqueueSet(state, namespace)
	}
}

func (r *Reconciler) enqueueMember(state *setState, namespace string, priority int) {
	key := client.ObjectKey{Namespace: namespace, Name: state.key.Name}
	r.memberQueue.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, ctrl.Request{NamespacedName: key})
}

// enqueueSet has the set look at one of its members again, after a delay that lets one reconcile cover many.
func (r *Reconciler) enqueueSet(state *setState, namespace string) {
	state.change(namespace)
	r.setQueue.AddAfter(ctrl.Request{NamespacedName: state.key}, spec.ScaleInterval(gatherDelay, int(state.size.Load())))
}
