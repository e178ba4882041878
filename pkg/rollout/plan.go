package rollout

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/health"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Fleet is a Template with its instances, from which a plan is made.
type Fleet struct {
	// Template must be Staged.
	Template  *v2alpha1.Template
	Current   *Revision
	Instances []v2alpha1.TemplateInstance
	// NamespaceLabels is asked only if there are waves.
	NamespaceLabels func(namespace string) map[string]string
	// Last is the plan before this one, if the process has made one.
	Last *Plan
	// NeverUsed says that the Template has never had an instance, so that a pause has no revision to hold on to.
	NeverUsed bool
}

// Plan is the state of a rollout, and says which instances may move now.
type Plan struct {
	Status v2alpha1.RolloutStatus
	// Reason and Message are those of the RolledOut condition.
	Reason, Message string
	// Needed names the revisions that must be kept.
	Needed sets.Set[string]

	uid        types.UID
	generation int64
	// turns holds the instances that may move and have not been seen to, with the state that each begins in.
	turns map[types.UID]v2alpha1.RevisionState
	// waiting holds every instance that has yet to move.
	waiting sets.Set[types.UID]
}

// member is an instance that takes part in rollouts.
type member struct {
	*v2alpha1.TemplateInstance
	// wave is -1 for an instance that an unfinished rollout has left unavailable. It moves first, since the edit may fix it.
	wave int
}

func (m member) compare(other member) int {
	return cmp.Or(cmp.Compare(m.wave, other.wave), cmp.Compare(m.Namespace, other.Namespace), cmp.Compare(m.Name, other.Name))
}

// Decide makes a plan. It follows from the instances' status alone, in a fixed order, so a new process
// gives the same turns as the one before it did.
func Decide(fleet Fleet) *Plan {
	policy, invalid := ParsePolicy(fleet.Template.Spec.Rollout)
	if invalid != nil {
		policy = Policy{paused: true}
	}
	plan := newPlan(fleet)
	behind, moved := plan.partition(fleet, policy)
	plan.assignNumber(fleet.Current, behind)

	var unavailable []member
	var broken []string
	for _, m := range moved {
		if leftUnavailable(m.Status.Revision, &plan.Status) {
			unavailable = append(unavailable, m)
			if m.Status.Revision.State == v2alpha1.RevisionBroken {
				broken = append(broken, fmt.Sprintf("%s/%s %s", m.Namespace, m.Name, whyBroken(&m.Status)))
			}
		}
	}
	unavailable = append(unavailable, plan.keepTurns(fleet.Last, behind)...)

	progress := fmt.Sprintf("%d of %s moved", len(moved), messages.Count(len(moved)+len(behind), "instance"))
	switch {
	case invalid != nil:
		plan.Reason, plan.Message = v2alpha1.ReasonPaused, "every instance is held until spec.rollout is corrected"
	case len(behind) == 0 && len(unavailable) == 0 && !plan.heldByPause(fleet, policy):
		plan.Status.CompleteRevision, plan.Status.CompleteNumber = plan.Status.Revision, plan.Status.Number
		plan.Status.HealthRulesChanged = health.Compile(fleet.Template.Spec.Health).Err() != nil
		plan.Reason, plan.Message = v2alpha1.ReasonComplete, "every instance that follows changes is on the Template as it is now"
	case policy.paused:
		plan.Reason, plan.Message = v2alpha1.ReasonPaused, progress+"; set spec.rollout.paused to false to go on"
	case len(broken) > 0:
		plan.Reason = v2alpha1.ReasonHalted
		plan.Message = fmt.Sprintf("%s, and then: %s; correct or revert the spec, or mend, suspend or delete those instances", progress, messages.List(broken, "; "))
	default:
		unavailable = plan.grantTurns(behind, unavailable, policy.Budget(len(moved)+len(behind)))
		plan.Reason, plan.Message = v2alpha1.ReasonProgressing, progress+waitingFor(unavailable)
	}
	plan.Needed.Insert(plan.Status.CompleteRevision)
	plan.keepPrevious(behind)
	plan.keepPrevious(moved)
	return plan
}

func newPlan(fleet Fleet) *Plan {
	plan := &Plan{
		uid: fleet.Template.UID, generation: fleet.Template.Generation, Needed: sets.New(fleet.Current.Name),
		turns: map[types.UID]v2alpha1.RevisionState{}, waiting: sets.Set[types.UID]{},
	}
	if stored := fleet.Template.Status.Rollout; stored != nil {
		plan.Status = *stored
	}
	if digest := health.Digest(fleet.Template.Spec.Health); digest != plan.Status.HealthRules {
		plan.Status.HealthRules, plan.Status.HealthRulesChanged = digest, true
	}
	return plan
}

// partition returns, in order, the members that have yet to move and those that are on the current revision.
func (p *Plan) partition(fleet Fleet, policy Policy) (behind, moved []member) {
	for i := range fleet.Instances {
		m := member{TemplateInstance: &fleet.Instances[i]}
		on, known := InstanceRevision(m.TemplateInstance, fleet.Current)
		p.Needed.Insert(on)
		if !known || m.Suspended(fleet.Template) || m.DeletionTimestamp != nil || refused(m.TemplateInstance) {
			continue
		}
		if revision := m.Status.Revision; revision != nil {
			// A Template that was restored without its status counts on from where its instances are.
			p.Status.Number = max(p.Status.Number, revision.Rollout)
		}
		if len(policy.waves) > 0 {
			m.wave = policy.Wave(fleet.NamespaceLabels(m.Namespace))
		}
		if on == fleet.Current.Name {
			moved = append(moved, m)
			continue
		}
		if leftUnavailable(m.Status.Revision, &p.Status) {
			m.wave = -1
		}
		behind = append(behind, m)
		p.waiting.Insert(m.UID)
	}
	slices.SortFunc(behind, member.compare)
	slices.SortFunc(moved, member.compare)
	return behind, moved
}

// keepPrevious keeps the revisions that the members of unfinished rollouts are compared with.
func (p *Plan) keepPrevious(members []member) {
	for _, m := range members {
		if on := m.Status.Revision; on != nil && on.Previous != "" && on.Rollout > p.Status.CompleteNumber {
			p.Needed.Insert(on.Previous)
		}
	}
}

func (p *Plan) complete() bool { return p.Status.CompleteNumber == p.Status.Number }

// assignNumber begins a new rollout for a new revision, or for instances that missed the last one.
func (p *Plan) assignNumber(current *Revision, behind []member) {
	status := &p.Status
	if status.Revision != current.Name || (p.complete() && len(behind) > 0) {
		status.Revision = current.Name
		status.Number++
	}
	if status.CompleteRevision == "" && len(behind) > 0 {
		// The edit that added spec.rollout changed the rest too.
		status.CompleteRevision, _ = InstanceRevision(behind[0].TemplateInstance, current)
	}
}

// keepTurns keeps the turns that the last plan gave and the cache does not show yet, and returns those that use the budget.
func (p *Plan) keepTurns(last *Plan, behind []member) (unavailable []member) {
	if last == nil || last.uid != p.uid || last.Status.Number != p.Status.Number {
		return nil
	}
	for _, m := range behind {
		if state, given := last.turns[m.UID]; given {
			p.turns[m.UID] = state
			if state == v2alpha1.RevisionPending {
				unavailable = append(unavailable, m)
			}
		}
	}
	return unavailable
}

// grantTurns gives turns until the budget is used up or a wave ends.
func (p *Plan) grantTurns(behind, unavailable []member, budget int) []member {
	earliest := math.MaxInt
	for _, m := range unavailable {
		earliest = min(earliest, m.wave)
	}
	for _, m := range behind {
		if _, given := p.turns[m.UID]; given {
			continue
		}
		if earliest < m.wave {
			break
		}
		if p.excuses(m) {
			p.turns[m.UID] = v2alpha1.RevisionExcused
			continue
		}
		if len(unavailable) >= budget {
			break
		}
		p.turns[m.UID] = v2alpha1.RevisionPending
		unavailable = append(unavailable, m)
		earliest = min(earliest, m.wave)
	}
	return unavailable
}

// excuses reports whether an instance moves outside the budget, because it is unavailable anyway. A new health rule can
// make a whole fleet look so, and then only the instance can tell, in BeginTurn.
func (p *Plan) excuses(m member) bool {
	if p.Status.HealthRulesChanged && meta.IsStatusConditionTrue(m.Status.Conditions, v2alpha1.ConditionReady) {
		return false
	}
	_, healthy := healthySince(&m.Status)
	return !healthy && m.wave >= 0
}

func waitingFor(unavailable []member) string {
	if len(unavailable) == 0 {
		return ""
	}
	names := make([]string, len(unavailable))
	for i, m := range unavailable {
		names[i] = m.Namespace + "/" + m.Name
	}
	slices.Sort(names)
	return "; waiting for " + messages.List(names, ", ")
}

func shorten(message string) string { return messages.Cut(message, 300) }
