package instanceset

import (
	"maps"
	"slices"
	"time"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/rollout"
)

// Action is what is done to a member's instance.
type Action string

// The actions. Each takes one request.
const (
	None   Action = ""
	Create Action = "create"
	// TakeOver makes an existing instance the set's.
	TakeOver Action = "take over"
	// Update gives the instance other values.
	Update Action = "update"
	// Repair undoes somebody else's edit.
	Repair Action = "repair"
	// Judge stores how the instance has fared since its turn in a rollout.
	Judge  Action = "judge"
	Delete Action = "delete"
	// Orphan takes the set's marks off the instance, and leaves it in place.
	Orphan Action = "orphan"
)

// Step is the next thing to do for one member.
type Step struct {
	Action Action
	// Instance has the metadata and the spec that the action leaves. It is nil for None and Delete.
	Instance *v2alpha1.TemplateInstance
	// RecheckAfter is how soon there may be another step with time alone, or 0.
	RecheckAfter time.Duration
}

// Step decides for one member, which may be newer than the plan.
func (p *Plan) Step(m *Member, now time.Time) Step {
	switch s := p.Set; {
	case !m.Selected:
		return p.leave(m, now)
	case m.Instance == nil:
		return p.join(Create, s.newInstance(m.Namespace.Name), m)
	case m.Conflict != nil || m.Instance.DeletionTimestamp != nil:
		return Step{}
	case m.Mark == nil:
		return p.join(TakeOver, m.Instance, m)
	}
	return p.keep(m, now)
}

// join starts an instance on the current values or, while their rollout is halted or paused, on the last complete ones.
func (p *Plan) join(action Action, instance *v2alpha1.TemplateInstance, m *Member) Step {
	s := p.Set
	on := v2alpha1.InstanceRevision{Name: s.current.Name}
	if p.Rollout != nil {
		status := p.Rollout.Status
		on.Rollout = status.Number
		if p.Rollout.HoldsNewInstances() && s.revisions[status.CompleteRevision] != nil {
			on.Name, on.Rollout = status.CompleteRevision, status.CompleteNumber
		}
	}
	return Step{Action: action, Instance: s.marked(instance, s.revisions[on.Name].specFor(m.Namespace), on)}
}

// keep brings an instance in line with the revision that it is on, or moves it when its turn has come.
func (p *Plan) keep(m *Member, now time.Time) Step {
	s, live, standing := p.Set, m.Instance, m.Mark.Revision
	if p.Rollout != nil && m.on != s.current.Name {
		if turn := p.Rollout.Turn(live.UID); turn != nil {
			return Step{Action: Update, Instance: s.marked(live, s.current.specFor(m.Namespace), *turn)}
		}
	}
	spec, intact := live.Spec, m.Mark.Covers(live)
	switch on := s.revisions[m.on]; {
	case on != nil:
		spec = on.specFor(m.Namespace)
	case !intact:
		// Its values are lost, both here and in the set's status.
		return p.join(Repair, live, m)
	}
	step := Step{Action: Repair}
	switch {
	case digest(spec) != m.Mark.Spec:
		step.Action = Update
		if p.Rollout == nil {
			standing = v2alpha1.InstanceRevision{Name: m.on}
		}
	case intact && p.Rollout != nil && standing.Rollout > p.Rollout.Status.CompleteNumber:
		status := m.seenStatus()
		status.Revision = &standing
		if step.RecheckAfter = rollout.UpdateState(s.policy(), &status, now); standing.State != m.Mark.Revision.State {
			step.Action = Judge
		}
	}
	step.Instance = s.marked(live, spec, standing)
	if intact && sameMarks(live, step.Instance) {
		step.Action, step.Instance = None, nil
	}
	return step
}

func sameMarks(a, b *v2alpha1.TemplateInstance) bool {
	return maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations) &&
		slices.Equal(a.Finalizers, b.Finalizers) && len(a.OwnerReferences) == len(b.OwnerReferences)
}
