package instance

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// awaitGuard holds a strict instance until the guard covers its kinds, so that no object of its is ever
// unguarded. If the guard cannot be had, the instance goes on as under revert.
func (r *Reconciler) awaitGuard(ctx context.Context, p *pass) error {
	for p.inventory.Owner().Strict {
		next := r.Guard.Pending(discovery.ParseGVKs(p.instance.Status.TrackedGVKs))
		if next == nil {
			break
		}
		if !await.Briefly(ctx, next, p.withItsFleet()) {
			return await.For(await.Watch, "a watch")
		}
	}
	return nil
}

func (r *Reconciler) describeSync(p *pass) {
	mode := p.template.Spec.SyncMode()
	var fights []string
	for _, o := range p.objects {
		if o.Fight != nil {
			fights = append(fights, fmt.Sprintf("%s: %s", o.ID, o.Fight))
			p.comeBackIn(o.Fight.Next())
		}
	}
	switch enforcement := r.Guard.Condition(); {
	case mode == v2alpha1.SyncModeOff:
		p.conditions.Remove(v2alpha1.ConditionSynced)
	case p.lagging:
		p.conditions.Set(v2alpha1.ConditionSynced, metav1.ConditionFalse, v2alpha1.ReasonRolloutPending,
			"waiting for its turn in the Template's rollout (see the Template's RolledOut condition); until then it is kept in line with its own generation")
	case len(fights) > 0:
		p.conditions.Set(v2alpha1.ConditionSynced, metav1.ConditionFalse, v2alpha1.ReasonFieldConflict,
			mask.Apply(messages.List(fights, "; "), p.secrets)+
				"; repairs are being slowed down: stop that writer, or add the field to the Template's sync.ignoreFields")
	case mode == v2alpha1.SyncModeRevert:
		p.succeed(v2alpha1.ConditionSynced, v2alpha1.ReasonSyncActive, "changes are applied and drift is repaired")
	case enforcement.Status == metav1.ConditionTrue:
		p.succeed(v2alpha1.ConditionSynced, v2alpha1.ReasonSyncActive, "changes are applied, and other people's edits are refused")
	default:
		p.conditions.Set(v2alpha1.ConditionSynced, metav1.ConditionFalse, enforcement.Reason, enforcement.Message)
		p.awaitsKinds = true
	}
}
