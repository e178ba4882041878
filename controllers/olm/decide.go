package olm

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/status"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

const (
	maxUpgradeDelay = 10 * time.Minute

	reasonSettled  = "Settled"
	reasonChanging = "TemplateChanging"
	reasonOverdue  = "WaitedLongEnough"
)

// decide returns the condition to store. The wait is timed from the stored condition, so that neither a restart
// nor a tenant who edits one Template after another can prolong the wait.
func decide(stored *metav1.Condition, changing []string, now time.Time) metav1.Condition {
	switch {
	case len(changing) == 0:
		return metav1.Condition{Status: metav1.ConditionTrue, Reason: reasonSettled,
			Message: "no change to a Template is on its way to the instances"}
	case stored != nil && (stored.Reason == reasonOverdue || stored.Status == metav1.ConditionFalse && !now.Before(deadline(stored))):
		return metav1.Condition{Status: metav1.ConditionTrue, Reason: reasonOverdue,
			Message: "changes have been reaching instances for too long to wait for; the next version will carry on with them"}
	default:
		return metav1.Condition{Status: metav1.ConditionFalse, Reason: reasonChanging,
			Message: "a change is still reaching the instances of " + messages.List(changing, ", ")}
	}
}

func deadline(blocked *metav1.Condition) time.Time {
	return blocked.LastTransitionTime.Add(maxUpgradeDelay)
}

// changing names the Templates whose latest change is still reaching instances. Once no instance is
// receiving a change, the Template is not looked at again until its next one.
func (r *Reconciler) changing(ctx context.Context) ([]string, error) {
	all := &v2alpha1.TemplateList{}
	if err := r.Cache.List(ctx, all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var names []string
	delivered, read := map[types.UID]int64{}, 0
	for i := range all.Items {
		template := &all.Items[i]
		if template.Generation > max(r.delivered[template.UID], 1) {
			instances := r.Instances.Of(template)
			read += len(instances)
			if slices.ContainsFunc(instances, func(instance *v2alpha1.TemplateInstance) bool { return receiving(instance, template) }) {
				names = append(names, client.ObjectKeyFromObject(template).String())
				continue
			}
		}
		delivered[template.UID] = template.Generation
	}
	r.delivered = delivered
	r.instanceCount.Store(int64(read))
	slices.Sort(names)
	return names, nil
}

// receiving reports whether an instance is about to take, or is taking, its Template's latest change.
func receiving(instance *v2alpha1.TemplateInstance, template *v2alpha1.Template) bool {
	stored, mode := &instance.Status, template.Spec.SyncMode()
	held := status.Condition(stored.Conditions, v2alpha1.ConditionSynced).Reason == v2alpha1.ReasonRolloutPending
	switch {
	case stored.FirstAppliedAt == nil, stored.ResolvedTemplateRef == nil, instance.DeletionTimestamp != nil:
		return false
	case stored.Phase == v2alpha1.InstancePhaseFailed, mode == v2alpha1.SyncModeOff:
		return false
	case instance.Suspended(template), held:
		return false
	case rollout.EarlierVersion(template, instance.Spec.TemplateRef) != "":
		return false
	}
	return stored.Phase != v2alpha1.InstancePhaseReady || stored.ResolvedTemplateRef.Generation < template.Generation
}
