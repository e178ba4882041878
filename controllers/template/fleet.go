package template

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/spec"
)

const (
	// progressEvery spaces out the status writes that only report progress.
	progressEvery = time.Second
	// turnsEvery gathers the instances' news before a rollout gives the next turns.
	turnsEvery = 50 * time.Millisecond
)

// instanceChanged brings a Template one pass for all of the news that arrives within a moment.
func (r *Reconciler) instanceChanged() handler.EventHandler {
	enqueue := func(ctx context.Context, queue workQueue, obj client.Object) {
		instance, ok := obj.(*v2alpha1.TemplateInstance)
		template := &v2alpha1.Template{}
		if !ok || r.Client.Get(ctx, instance.TemplateKey(), template, client.UnsafeDisableDeepCopy) != nil {
			return
		}
		pause := progressEvery
		if rollout.Staged(template) || template.DeletionTimestamp != nil {
			pause = turnsEvery
		}
		queue.AddAfter(ctrl.Request{NamespacedName: instance.TemplateKey()}, spaced(pause, &template.Status))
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

func spaced(pause time.Duration, status *v2alpha1.TemplateStatus) time.Duration {
	if status.Instances == nil {
		return pause
	}
	return spec.Spaced(pause, int(status.Instances.Total))
}

// describeFleet counts the instances and, for a staged Template, plans the next turns. The plan is nil
// for any other, and is not in force until it is published.
func (r *Reconciler) describeFleet(ctx context.Context, template *v2alpha1.Template) (*rollout.Plan, error) {
	instances, err := spec.Instances(ctx, r.Client, template)
	if err != nil {
		return nil, err
	}
	conditions, current := conditionsOf(template), r.Revisions.Current(template)
	template.Status.Instances = rollout.Count(instances, current)
	if !rollout.Staged(template) {
		conditions.Remove(v2alpha1.ConditionRolledOut)
		r.Gate.Drop(client.ObjectKeyFromObject(template))
		if last := template.Status.Rollout; last != nil {
			// The number stays, since instances still carry theirs.
			template.Status.Rollout = &v2alpha1.RolloutStatus{Number: last.Number, CompleteNumber: last.Number}
		}
		inUse := sets.New(current.Name)
		for i := range instances {
			on, _ := rollout.On(&instances[i], current)
			inUse.Insert(on)
		}
		return nil, r.Revisions.Retain(ctx, template, inUse)
	}

	plan := rollout.Decide(rollout.Fleet{
		Template: template, Current: current, Instances: instances, Last: r.Gate.Last(template),
		NamespaceLabels: func(name string) map[string]string {
			namespace := &corev1.Namespace{}
			_ = r.Client.Get(ctx, client.ObjectKey{Name: name}, namespace, client.UnsafeDisableDeepCopy) // A missing one has no labels.
			return namespace.Labels
		},
	})
	if err := r.Revisions.Keep(ctx, template, plan.Needed); err != nil {
		conditions.Set(v2alpha1.ConditionRolledOut, metav1.ConditionFalse, v2alpha1.ReasonHalted, err.Error())
		return nil, err
	}
	// Right after an edit, the cache may not show yet that an instance has moved to the revision before it.
	if last := template.Status.Rollout; last != nil && *last == plan.Status {
		err = r.Revisions.Retain(ctx, template, plan.Needed)
	}
	status := metav1.ConditionFalse
	if plan.Reason == v2alpha1.ReasonComplete {
		status = metav1.ConditionTrue
	}
	template.Status.Rollout = &plan.Status
	conditions.Set(v2alpha1.ConditionRolledOut, status, plan.Reason, plan.Message)
	return plan, err
}

// pacer knows when each Template's status was last written.
type pacer struct{ written sync.Map }

// delay returns how long a change of status should wait. Only one that reports progress ever does.
func (p *pacer) delay(key types.NamespacedName, before, after *v2alpha1.TemplateStatus) time.Duration {
	value, _ := p.written.Load(key)
	last, _ := value.(time.Time)
	if !equality.Semantic.DeepEqual(withoutProgress(before), withoutProgress(after)) {
		return 0
	}
	// Each write brings another pass.
	return max(spaced(progressEvery, after)-time.Since(last), 0)
}

func withoutProgress(status *v2alpha1.TemplateStatus) *v2alpha1.TemplateStatus {
	status = status.DeepCopy()
	status.Instances = nil
	for _, name := range []string{v2alpha1.ConditionRolledOut, v2alpha1.ConditionDeleting} {
		if c := meta.FindStatusCondition(status.Conditions, name); c != nil {
			c.Message = ""
		}
	}
	return status
}
