package instance

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// guardPrune reports whether pruning these orphans needs an approval that it does not have, and if so
// says how to give it.
func (r *Reconciler) guardPrune(ctx context.Context, p *pass, orphans []inventory.Item) bool {
	message := p.refusePrune(orphans)
	if message == "" {
		return false
	}
	if p.instance.Status.PruneBase == 0 {
		r.event(ctx, p, corev1.EventTypeWarning, v2alpha1.ReasonPruneBlocked, message)
	}
	p.conditions.Set(v2alpha1.ConditionSynced, metav1.ConditionFalse, v2alpha1.ReasonPruneBlocked, message)
	return true
}

// refusePrune returns the message for a prune that is over the limit and unapproved, and otherwise "".
func (p *pass) refusePrune(orphans []inventory.Item) string {
	limit := p.template.Spec.Prune
	var names []string
	set := sha256.New()
	for _, orphan := range orphans {
		if orphan.PruneDeletes() && !hooks.IsHook(orphan.Live) {
			names = append(names, orphan.ID.String())
			// With the UIDs, an old approval does not cover objects that came back under the same names.
			fmt.Fprintln(set, orphan.UID)
		}
	}
	if limit == nil || limit.MaxPercent == nil || len(names) == 0 {
		p.status.PruneBase = 0
		return ""
	}
	// The share is of the objects from before the change, which the ones that it added must not dilute.
	base := max(cmp.Or(p.status.PruneBase, p.status.RenderedCount, int32(len(p.objects)+len(orphans))), int32(len(names)))
	digest := hex.EncodeToString(set.Sum(nil)[:8])
	p.status.PruneBase = base
	if len(names)*100 <= int(base**limit.MaxPercent) || p.instance.Annotations[v2alpha1.ApprovePruneAnnotation] == digest {
		return ""
	}
	return fmt.Sprintf("the change would delete %d of %s, more than the Template's prune.maxPercent of %d, so nothing is deleted: %s; "+
		"to approve, run: kubectl annotate --overwrite -n %s templateinstances.%s %s %s=%s",
		len(names), messages.Count(int(base), "object"), *limit.MaxPercent, mask.Apply(messages.List(names, ", "), p.secrets),
		p.instance.Namespace, v2alpha1.GroupVersion.Group, p.instance.Name, v2alpha1.ApprovePruneAnnotation, digest)
}
