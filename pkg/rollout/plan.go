package rollout

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status/health"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// Change is a revision on its way to instances: one of a Template, or of a set's values. A plan is made from it.
type Change struct {
	// Owner is the Template or the set, and Stored its status.rollout.
	Owner  metav1.Object
	Stored *v2alpha1.RolloutStatus
	// Revision names the revision that the members move to.
	Revision string
	Members  []Member
	// Policy and Health are the Template's spec.rollout and spec.health.
	Policy *v2alpha1.RolloutSpec
	Health []v2alpha1.HealthRule
	// NamespaceLabels is asked only if there are waves.
	NamespaceLabels func(namespace string) map[string]string
	// Last is the plan before this one, if the process has made one.
	Last *Plan
	// NeverUsed says that there has never been an instance, so that a pause has no revision to hold on to.
	NeverUsed bool
	// Absent says that instances which are not among the members may come back, and must then still wait for a turn.
	Absent bool
	// Abandoned says that members wait for a revision which had halted when it was replaced. The instances that broke
	// have moved on, so nothing else would stop it.
	Abandoned bool
	Wording   Wording
}

// Wording holds the parts of a plan's message that depend on what is rolled out.
type Wording struct{ Invalid, Complete, Paused, Halted, Abandoned string }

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
	// broken holds the members that halt the rollout, or would without a pause.
	broken []Member
}

// Member is an instance that is on one of the revisions.
type Member struct {
	*v2alpha1.TemplateInstance
	// On names that revision, and Standing says how the instance came to it, if that is known.
	On       string
	Standing *v2alpha1.InstanceRevision
	// Unfinished, if set, tells in place of the plan's own status which rollouts are complete for the instance.
	Unfinished *v2alpha1.RolloutStatus
	// Idle keeps the instance out of the rollout.
	Idle bool
	// wave is -1 for an instance that an unfinished rollout has left unavailable. It moves first, since the edit may fix it.
	wave int
}

// describe names a member in a message, by its typed object if it has one.
func (m Member) describe() string {
	if mark := typedkind.MarkOf(m.TemplateInstance); mark != nil {
		return mark.String()
	}
	return m.Namespace + "/" + m.Name
}

func (m Member) compare(other Member) int {
	return cmp.Or(cmp.Compare(m.wave, other.wave), cmp.Compare(m.Namespace, other.Namespace), cmp.Compare(m.Name, other.Name))
}

// Decide makes a plan. It follows from the instances' status alone, in a fixed order, so a new process
// gives the same turns as the one before it did.
func Decide(change Change) *Plan {
	policy, invalid := ParsePolicy(change.Policy)
	if invalid != nil {
		policy = Policy{paused: true}
	}
	plan := newPlan(change)
	behind, moved := plan.partition(change, policy)
	plan.assignNumber(change.Revision, behind)

	var unavailable []Member
	for _, m := range moved {
		if leftUnavailable(m.Standing, plan.rolloutsOf(m)) {
			unavailable = append(unavailable, m)
		}
	}
	slices.SortFunc(unavailable, Member.compare)
	plan.broken = slices.DeleteFunc(slices.Clone(unavailable), func(m Member) bool { return m.Standing.State != v2alpha1.RevisionBroken })
	unavailable = append(unavailable, plan.keepTurns(change.Last, behind)...)

	progress := fmt.Sprintf("%d of %s moved", len(moved), messages.Count(len(moved)+len(behind), "instance"))
	switch {
	case invalid != nil:
		plan.Reason, plan.Message = v2alpha1.ReasonPaused, change.Wording.Invalid
	case len(behind) == 0 && len(unavailable) == 0 && !change.Abandoned && !plan.staysOpen(change, policy):
		plan.Status.CompleteRevision, plan.Status.CompleteNumber = plan.Status.Revision, plan.Status.Number
		plan.Status.HealthRulesChanged = health.Compile(change.Health).Err() != nil
		plan.Reason, plan.Message = v2alpha1.ReasonComplete, change.Wording.Complete
	case policy.paused:
		plan.Reason, plan.Message = v2alpha1.ReasonPaused, progress+"; "+change.Wording.Paused
	case len(plan.broken) > 0:
		plan.Reason = v2alpha1.ReasonHalted
		plan.Message = fmt.Sprintf("%s, and then: %s; %s", progress, describeBroken(plan.broken), change.Wording.Halted)
	case change.Abandoned:
		plan.Reason, plan.Message = v2alpha1.ReasonHalted, progress+"; "+change.Wording.Abandoned
	default:
		unavailable = plan.grantTurns(behind, unavailable, policy.Budget(len(moved)+len(behind)))
		plan.Reason, plan.Message = v2alpha1.ReasonProgressing, progress+waitingFor(unavailable)
	}
	plan.Needed.Insert(plan.Status.CompleteRevision)
	plan.keepPrevious(behind)
	plan.keepPrevious(moved)
	return plan
}

// Turn returns the standing with which an instance moves to the plan's revision, or nil if its turn has not come.
func (p *Plan) Turn(instance types.UID) *v2alpha1.InstanceRevision {
	if !p.allows(instance) {
		return nil
	}
	return &v2alpha1.InstanceRevision{
		Name: p.Status.Revision, Rollout: p.Status.Number, State: p.turns[instance],
		Since: &metav1.Time{Time: time.Now().Truncate(time.Second)},
	}
}

func (p *Plan) allows(instance types.UID) bool {
	return p.Reason == v2alpha1.ReasonProgressing && p.turns[instance] != ""
}

// RolledOut returns the status of the RolledOut condition.
func (p *Plan) RolledOut() metav1.ConditionStatus {
	if p.Reason == v2alpha1.ReasonComplete {
		return metav1.ConditionTrue
	}
	return metav1.ConditionFalse
}

// Ended returns what is left of a status.rollout once changes are no longer staged. The number stays, since instances
// still carry theirs.
func Ended(last *v2alpha1.RolloutStatus) *v2alpha1.RolloutStatus {
	if last == nil {
		return nil
	}
	return &v2alpha1.RolloutStatus{Number: last.Number, CompleteNumber: last.Number}
}

// HoldsNewInstances reports whether a new instance starts on the last complete revision, and not on the plan's.
func (p *Plan) HoldsNewInstances() bool {
	return p.Status.CompleteRevision != "" && (p.Reason == v2alpha1.ReasonHalted || p.Reason == v2alpha1.ReasonPaused)
}

func newPlan(change Change) *Plan {
	plan := &Plan{
		uid: change.Owner.GetUID(), generation: change.Owner.GetGeneration(), Needed: sets.New(change.Revision),
		turns: map[types.UID]v2alpha1.RevisionState{}, waiting: sets.Set[types.UID]{},
	}
	if change.Stored != nil {
		plan.Status = *change.Stored
	}
	if digest := health.Digest(change.Health); digest != plan.Status.HealthRules {
		plan.Status.HealthRules, plan.Status.HealthRulesChanged = digest, true
	}
	return plan
}

// partition returns the members that have yet to move, in order, and those that are on the current revision.
func (p *Plan) partition(change Change, policy Policy) (behind, moved []Member) {
	moved = make([]Member, 0, len(change.Members))
	for _, m := range change.Members {
		p.Needed.Insert(m.On)
		if m.Idle || m.DeletionTimestamp != nil {
			continue
		}
		if m.Standing != nil {
			// An owner that was restored without its status counts on from where its instances are.
			p.Status.Number = max(p.Status.Number, m.Standing.Rollout)
		}
		if len(policy.waves) > 0 {
			m.wave = policy.Wave(change.NamespaceLabels(m.Namespace))
		}
		if m.On == change.Revision {
			moved = append(moved, m)
			continue
		}
		if leftUnavailable(m.Standing, p.rolloutsOf(m)) {
			m.wave = -1
		}
		behind = append(behind, m)
		p.waiting.Insert(m.UID)
	}
	slices.SortFunc(behind, Member.compare)
	return behind, moved
}

// keepPrevious keeps the revisions that the members of unfinished rollouts are compared with.
func (p *Plan) keepPrevious(members []Member) {
	for _, m := range members {
		if on := m.Standing; on != nil && on.Previous != "" && on.Rollout > p.rolloutsOf(m).CompleteNumber {
			p.Needed.Insert(on.Previous)
		}
	}
}

func (p *Plan) rolloutsOf(m Member) *v2alpha1.RolloutStatus { return cmp.Or(m.Unfinished, &p.Status) }

func (p *Plan) complete() bool { return p.Status.CompleteNumber == p.Status.Number }

// assignNumber begins a new rollout for a new revision, or for instances that missed the last one.
func (p *Plan) assignNumber(current string, behind []Member) {
	status := &p.Status
	if status.Revision != current || (p.complete() && len(behind) > 0) {
		status.Revision = current
		status.Number++
	}
	if status.CompleteRevision == "" && len(behind) > 0 {
		// The edit that added spec.rollout changed the rest too.
		status.CompleteRevision = behind[0].On
	}
}

// keepTurns keeps the turns that the last plan gave and the cache does not show yet, and returns those that use the budget.
func (p *Plan) keepTurns(last *Plan, behind []Member) (unavailable []Member) {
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
func (p *Plan) grantTurns(behind, unavailable []Member, budget int) []Member {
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
func (p *Plan) excuses(m Member) bool {
	if p.Status.HealthRulesChanged && meta.IsStatusConditionTrue(m.Status.Conditions, v2alpha1.ConditionReady) {
		return false
	}
	_, healthy := healthySince(&m.Status)
	return !healthy && m.wave >= 0 && !waitsOnlyForTemplate(&m.Status)
}

func describeBroken(broken []Member) string {
	causes := make([]string, len(broken))
	for i, m := range broken {
		causes[i] = fmt.Sprintf("%s %s", m.describe(), whyBroken(&m.Status))
	}
	return messages.List(causes, "; ")
}

func waitingFor(unavailable []Member) string {
	if len(unavailable) == 0 {
		return ""
	}
	names := make([]string, len(unavailable))
	for i, m := range unavailable {
		names[i] = m.describe()
	}
	slices.Sort(names)
	return "; waiting for " + messages.List(names, ", ")
}

func shorten(message string) string { return messages.Cut(message, 300) }
