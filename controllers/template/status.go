package template

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status"
)

// progressInterval is the least time between two status writes that only report progress.
const progressInterval = time.Second

// writeStatus writes the status if it differs from the stored one. It may put off a write that only reports progress.
func (r *Reconciler) writeStatus(ctx context.Context, template *v2alpha1.Template, stored *v2alpha1.TemplateStatus) error {
	fitStatus(template)
	if equality.Semantic.DeepEqual(stored, &template.Status) {
		return nil
	}
	key := client.ObjectKeyFromObject(template)
	if delay := r.statusWrites.delay(key, stored, &template.Status); delay > 0 {
		r.queue.AddAfter(ctrl.Request{NamespacedName: key}, delay)
		return nil
	}
	r.statusWrites.written.Store(key, time.Now())
	r.ownWrites.expect(template)
	if err := r.Client.Status().Update(ctx, template); err != nil {
		return err
	}
	r.recordTransitions(ctx, template, stored)
	return nil
}

// fitStatus shortens the messages of a status that could not be stored beside the spec.
func fitStatus(template *v2alpha1.Template) {
	if next := &template.Status; len(object.Encode(next)) > status.Small {
		status.Fit(next, status.Room(&template.ObjectMeta, &template.Spec),
			status.CutMessages(&next.Conditions, status.ShortMessage), status.CutMessages(&next.Conditions, status.ShortestMessage))
	}
}

// statusThrottle knows when each Template's status was last written.
type statusThrottle struct{ written sync.Map }

// delay returns how long a change of status should wait. Only a change that reports nothing but progress waits.
func (t *statusThrottle) delay(key types.NamespacedName, before, after *v2alpha1.TemplateStatus) time.Duration {
	value, _ := t.written.Load(key)
	last, _ := value.(time.Time)
	if !equality.Semantic.DeepEqual(withoutProgress(before), withoutProgress(after)) {
		return 0
	}
	// Each write follows a reconcile that reads all of the instances.
	return max(scaledToFleet(progressInterval, after)-time.Since(last), 0)
}

func withoutProgress(status *v2alpha1.TemplateStatus) *v2alpha1.TemplateStatus {
	status = status.DeepCopy()
	status.Instances = nil
	for i := range status.History {
		status.History[i].Instances = 0
	}
	for i := range status.Versions {
		status.Versions[i].Pinned, status.Versions[i].Message = 0, ""
	}
	for _, name := range []string{v2alpha1.ConditionRolledOut, v2alpha1.ConditionDeleting} {
		if c := meta.FindStatusCondition(status.Conditions, name); c != nil {
			c.Message = ""
		}
	}
	return status
}

func (t *statusThrottle) forget(key types.NamespacedName) { t.written.Delete(key) }

// scaledToFleet lengthens an interval for a Template that has many instances.
func scaledToFleet(interval time.Duration, status *v2alpha1.TemplateStatus) time.Duration {
	if status.Instances == nil {
		return interval
	}
	return spec.ScaleInterval(interval, int(status.Instances.Total))
}
