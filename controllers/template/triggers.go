package template

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/status"
)

// rolloutInterval is how long changes of instances are collected before a rollout lets the next ones move.
const rolloutInterval = 50 * time.Millisecond

// ownWrites keeps a Template's own report of progress from causing a reconcile, which would count every instance again.
type ownWrites struct {
	// replaced holds the resourceVersion that each Template's last reconcile has written over.
	replaced sync.Map
}

func (w *ownWrites) expect(template *v2alpha1.Template) {
	w.replaced.Store(client.ObjectKeyFromObject(template), template.ResourceVersion)
}

// forget is called as a reconcile begins. That one may read the Template from before the write, and so needs its event.
func (w *ownWrites) forget(key types.NamespacedName) { w.replaced.Delete(key) }

// isNews is false for the event of an expected write that has changed nothing but progress.
func (w *ownWrites) isNews(e event.UpdateEvent) bool {
	before, _ := e.ObjectOld.(*v2alpha1.Template)
	after, _ := e.ObjectNew.(*v2alpha1.Template)
	metadata := after.ObjectMeta
	metadata.ResourceVersion = before.ResourceVersion
	return !w.replaced.CompareAndDelete(client.ObjectKeyFromObject(before), before.ResourceVersion) ||
		!equality.Semantic.DeepEqual(before.ObjectMeta, metadata) ||
		!equality.Semantic.DeepEqual(withoutProgress(&before.Status), withoutProgress(&after.Status))
}

// instanceChanged enqueues a Template after a delay, so that one reconcile covers the changes of many instances.
func (r *Reconciler) instanceChanged() handler.EventHandler {
	enqueue := func(ctx context.Context, queue workQueue, obj client.Object) {
		instance, ok := obj.(*v2alpha1.TemplateInstance)
		template := &v2alpha1.Template{}
		if !ok || r.Client.Get(ctx, instance.TemplateKey(), template, client.UnsafeDisableDeepCopy) != nil {
			return
		}
		delay := progressInterval
		if mayNeedPlan(template, instance) || template.DeletionTimestamp != nil {
			delay = rolloutInterval
		}
		queue.AddAfter(ctrl.Request{NamespacedName: instance.TemplateKey()}, scaledToFleet(delay, &template.Status))
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, queue workQueue) { enqueue(ctx, queue, e.Object) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, queue workQueue) { enqueue(ctx, queue, e.Object) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, queue workQueue) {
			enqueue(ctx, queue, e.ObjectOld)
			enqueue(ctx, queue, e.ObjectNew)
		},
	}
}

// mayNeedPlan reports whether a change of an instance may matter to a rollout, and not only to the counts. Between
// rollouts it does for the first instance, with which revisions are stored, and for one that has missed the last.
func mayNeedPlan(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance) bool {
	counts, on := template.Status.Instances, instance.Status.Revision
	own := rollout.StatusOf(template, rollout.EarlierVersion(template, instance.Spec.TemplateRef))
	switch {
	case !rollout.Staged(template):
		return false
	case status.Condition(template.Status.Conditions, v2alpha1.ConditionRolledOut).Reason != v2alpha1.ReasonComplete || own == nil || own.CompleteNumber != own.Number:
		return true
	}
	return counts == nil || counts.Total == 0 || (on != nil && on.Name != own.Revision)
}

// templatesThatReadLabels returns the Templates that a change of a namespace's labels concerns: those with an
// instance there that may block their deletion, or may change its wave.
func (r *Reconciler) templatesThatReadLabels(ctx context.Context, namespace client.Object) []ctrl.Request {
	list := &v2alpha1.TemplateInstanceList{}
	if r.Client.List(ctx, list, client.InNamespace(namespace.GetName()), client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	var requests []ctrl.Request
	for i := range list.Items {
		key, template := list.Items[i].TemplateKey(), &v2alpha1.Template{}
		if r.Client.Get(ctx, key, template, client.UnsafeDisableDeepCopy) != nil {
			continue
		}
		inWaves := rollout.Staged(template) && len(template.Spec.Rollout.Waves) > 0 && rolloutUnderWay(&template.Status)
		if inWaves || template.DeletionTimestamp != nil {
			requests = append(requests, ctrl.Request{NamespacedName: key})
		}
	}
	return requests
}
