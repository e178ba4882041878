package instanceset

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/rollout"
)

// Plan holds the two decisions that no namespace can make alone: whose turn it is, and who may leave. Once made, it is
// shared and does not change.
type Plan struct {
	Set *Set
	// Rollout is nil unless the set's edits are staged.
	Rollout *rollout.Plan
	// Blocked says why the members that are leaving must stay for now. It is nil if they need not.
	Blocked *Blocked

	// leaving holds the instances that may be removed. They are deleted, from deleteFrom on, unless orphan is set.
	leaving    sets.Set[types.UID]
	deleteFrom time.Time
	orphan     bool
	pruneBase  int
}

// PlanOptions holds what a plan depends on beside the set and its members.
type PlanOptions struct {
	// Last is the plan before this one, if the process has made one.
	Last *Plan
	// Uninstall says that the set is being deleted only because its CRD is.
	Uninstall bool
	// Now is the time. If it is zero, as for a preview, no deletion waits for others to follow.
	Now time.Time
}

// Plan decides for all of the set's members.
func (s *Set) Plan(members Members, options PlanOptions) *Plan {
	plan, last := &Plan{Set: s}, cmp.Or(options.Last, &Plan{pruneBase: int(s.Status.PruneBase)})
	plan.planRemovals(members, last, options)
	switch {
	case s.Invalid != nil || s.DeletionTimestamp != nil || s.policy() == nil:
	case last.Set == s && last.Rollout.Reason == v2alpha1.ReasonComplete && !s.hasHeld(members):
		// So a namespace that joins does not have the whole fleet sorted.
		plan.Rollout = last.Rollout
	default:
		change := s.Change(members)
		change.Last, change.Absent = last.Rollout, plan.Blocked != nil
		plan.Rollout = rollout.Decide(change)
	}
	return plan
}

func (s *Set) hasHeld(members Members) bool {
	for _, m := range members {
		if m.on != s.current.Name {
			return true
		}
	}
	return false
}

// Change returns the move of the members to the set's values as they are now. It is for a set whose plan has a Rollout.
func (s *Set) Change(members Members) rollout.Change {
	template := s.TemplateKey()
	change := rollout.Change{
		Owner: s, Stored: s.Status.Rollout, Revision: s.current.Name, Policy: s.policy(),
		NamespaceLabels: func(name string) map[string]string { return members[name].Namespace.Labels },
		Wording: rollout.Wording{
			Invalid:  fmt.Sprintf("every instance is held until spec.rollout of Template %s is corrected", template),
			Complete: "every instance has the set's values as they are now",
			Paused:   fmt.Sprintf("set spec.rollout.paused of Template %s to false to go on", template),
			Halted:   "correct or revert the set's values, or mend those instances",
		},
	}
	if s.Template == nil {
		change.Wording.Paused = fmt.Sprintf("the rest wait for Template %s to exist", template)
	} else {
		change.Health = s.Template.Spec.Health
	}
	for _, m := range members {
		if m.Selected && m.isKept() {
			change.Members = append(change.Members, rollout.Member{TemplateInstance: m.Instance, On: m.on, Standing: &m.Mark.Revision})
		}
	}
	return change
}

// Permits reports whether the plan lets a member move or leave.
func (p *Plan) Permits(m *Member) bool {
	return m.Instance != nil && (p.leaving.Has(m.Instance.UID) || (p.Rollout != nil && p.Rollout.Turn(m.Instance.UID) != nil))
}
