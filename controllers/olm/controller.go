// Package olm makes OLM's upgrades of the operator safe. It has OLM wait while a change to a Template is
// on its way to the instances, and carries the webhook's certificate over to the new version.
package olm

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/operator-framework/operator-lib/conditions"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/spec"
)

// batchDelay is how long events are collected before a reconcile. A change that is over sooner costs no request.
const batchDelay = time.Second

// Reconciler keeps the Upgradeable condition. Every event enqueues the same empty request.
type Reconciler struct {
	Cache       client.Reader
	Instances   spec.InstanceIndex
	Upgradeable conditions.Condition
	// ResyncInterval is how often the condition is read again, since it cannot be watched.
	ResyncInterval time.Duration

	// stored is the condition as the server has it, or nil if that is not known.
	stored   *metav1.Condition
	storedAt time.Time
	// delivered holds, for each Template, the generation that no instance is still receiving.
	delivered map[types.UID]int64
	// instanceCount is how many instances the last reconcile read.
	instanceCount atomic.Int64
}

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// Setup registers the controller.
func (r *Reconciler) Setup(mgr ctrl.Manager) error {
	enqueue := func(q queue) { q.AddAfter(ctrl.Request{}, spec.ScaleInterval(batchDelay, int(r.instanceCount.Load()))) }
	enqueueSoon := handler.Funcs{
		UpdateFunc: func(_ context.Context, _ event.UpdateEvent, q queue) { enqueue(q) },
		DeleteFunc: func(_ context.Context, _ event.DeleteEvent, q queue) { enqueue(q) },
	}
	return ctrl.NewControllerManagedBy(mgr).Named("upgrade").
		Watches(&v2alpha1.Template{}, enqueueSoon).
		Watches(&v2alpha1.TemplateInstance{}, enqueueSoon).
		WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
			q.Add(ctrl.Request{})
			return nil
		})).
		Complete(r)
}

// Reconcile writes the condition if it should say something else.
func (r *Reconciler) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	changing, err := r.changing(ctx)
	if err != nil {
		return ctrl.Result{}, err
	}
	if r.stored == nil || time.Since(r.storedAt) >= r.ResyncInterval {
		// The error for a condition that was never set has no type. Any other comes again from Set.
		r.stored, _ = r.Upgradeable.Get(ctx)
		r.storedAt = time.Now()
	}
	want := decide(r.stored, changing, time.Now())
	if r.stored == nil || r.stored.Reason != want.Reason || r.stored.Message != want.Message {
		if r.stored, err = r.write(ctx, want); err != nil {
			return ctrl.Result{}, fmt.Errorf("setting Upgradeable in the OperatorCondition: %w", err)
		}
	}
	if want.Status == metav1.ConditionTrue {
		return ctrl.Result{RequeueAfter: await.Jitter(r.ResyncInterval)}, nil
	}
	return ctrl.Result{RequeueAfter: max(time.Until(deadline(r.stored)), time.Millisecond)}, nil
}

func (r *Reconciler) write(ctx context.Context, want metav1.Condition) (*metav1.Condition, error) {
	if err := r.Upgradeable.Set(ctx, want.Status, conditions.WithReason(want.Reason), conditions.WithMessage(want.Message)); err != nil {
		return nil, err
	}
	return r.Upgradeable.Get(ctx)
}
