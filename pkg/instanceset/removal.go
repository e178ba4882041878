package instanceset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// quietPeriod is how long a deletion under the prune limit waits for more namespaces to stop matching. One command that
// relabels many does so one by one, and each alone would pass the limit.
const quietPeriod = 2 * time.Second

// Blocked is the reason and the message of a removal that waits for somebody to act.
type Blocked struct{ Reason, Message string }

func (p *Plan) planRemovals(members Members, last *Plan, options PlanOptions) {
	s, leaving, kept := p.Set, map[string]types.UID{}, 0
	for name, m := range members {
		if m.isKept() {
			kept++
		}
		if !m.Selected {
			leaving[name] = m.Instance.UID
		}
	}
	if len(leaving) == 0 {
		return
	}
	orphan, err := s.orphans()
	if err != nil && !options.Uninstall {
		p.Blocked = &Blocked{Reason: v2alpha1.ReasonInvalidDeletionPolicy, Message: err.Error()}
		return
	}
	p.orphan = orphan || options.Uninstall
	if !p.orphan && s.DeletionTimestamp == nil && s.Spec.Prune != nil && s.Spec.Prune.MaxPercent != nil {
		// The share is of the instances from before the change, which the ones that it adds must not dilute.
		p.pruneBase, p.deleteFrom = max(cmp.Or(last.pruneBase, kept), len(leaving)), last.deleteFrom
		// An approval goes on covering what is left of the deletions that it was given for.
		if last.orphan || !last.leaving.HasAll(slices.Collect(maps.Values(leaving))...) {
			p.Blocked, p.deleteFrom = s.checkPruneLimit(leaving, p.pruneBase), options.Now.Add(quietPeriod)
		}
	}
	if p.Blocked == nil {
		p.leaving = sets.New(slices.Collect(maps.Values(leaving))...)
	}
}

func (s *Set) checkPruneLimit(leaving map[string]types.UID, base int) *Blocked {
	limit := *s.Spec.Prune.MaxPercent
	approval := inventory.NeededApproval(slices.Sorted(maps.Values(leaving)), base, limit, s.Annotations[v2alpha1.ApprovePruneAnnotation])
	if approval == "" {
		return nil
	}
	return &Blocked{Reason: v2alpha1.ReasonPruneBlocked, Message: fmt.Sprintf(
		"%d of %s would be deleted, more than prune.maxPercent of %d, so none is; these namespaces no longer match: %s; "+
			"correct spec.namespaceSelector or, to approve, run: kubectl annotate --overwrite -n %s tis %s %s=%s",
		len(leaving), messages.Count(base, "instance"), limit, messages.List(slices.Sorted(maps.Keys(leaving)), ", "),
		s.Namespace, s.Name, v2alpha1.ApprovePruneAnnotation, approval)}
}

func (p *Plan) leave(m *Member, now time.Time) Step {
	switch {
	case !p.leaving.Has(m.Instance.UID):
		return Step{}
	case now.Before(p.deleteFrom):
		return Step{RecheckAfter: p.deleteFrom.Sub(now)}
	case !p.orphan:
		return Step{Action: Delete}
	}
	next := m.Instance.DeepCopy()
	inventory.RemoveSetMarks(&next.ObjectMeta)
	return Step{Action: Orphan, Instance: next}
}
