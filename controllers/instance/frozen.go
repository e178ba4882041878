package instance

import (
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// checkIdle returns errIdle for an instance that is frozen or suspended.
func (r *Reconciler) checkIdle(s *scope) error {
	frozen := false
	if s.template.Spec.SyncMode() == v2alpha1.SyncModeOff {
		var err error
		if frozen, err = r.restoreOf(s).IsFrozen(s.state.firstSeen); err != nil {
			return err
		}
	} else {
		s.frozen = ""
	}
	if frozen {
		r.freeze(s)
	}
	suspended := s.instance.Suspended(s.template)
	if suspended {
		s.setNotSynced(v2alpha1.ReasonSuspended, "nothing is applied, repaired or pruned while spec.suspend is true")
	}
	if frozen || suspended {
		return errIdle
	}
	return nil
}

// checkRestored returns errIdle for an instance whose render bears out a mark that could not be verified.
func (r *Reconciler) checkRestored(s *scope) error {
	if !r.restoreOf(s).IsFrozenWith(s.desired) {
		return nil
	}
	s.state.engine.Expect(&s.stored, s.desired)
	r.freeze(s)
	return errIdle
}

func (r *Reconciler) restoreOf(s *scope) v2spec.Restore {
	return v2spec.Restore{
		Mark: v2spec.ParseFrozenMark(s.frozen), Key: r.Engine.Key, Inventory: s.state.engine.Inventory,
		Template: s.template, Instance: s.instance, Status: s.status,
	}
}

func (r *Reconciler) freeze(s *scope) {
	s.frozen = v2spec.ParseFrozenMark(s.frozen).Renew(r.Engine.Key, s.instance, s.status)
	for _, step := range []struct{ condition, reason string }{
		{v2alpha1.ConditionParametersValid, v2alpha1.ReasonAllParametersResolved},
		{v2alpha1.ConditionRendered, v2alpha1.ReasonSuccess},
		{v2alpha1.ConditionApplied, v2alpha1.ReasonSuccess},
	} {
		if !meta.IsStatusConditionTrue(s.status.Conditions, step.condition) {
			s.setTrue(step.condition, step.reason, "as of the last complete apply; the instance is frozen")
		}
	}
	message := "sync.mode is off, so the objects were applied once and are now left alone"
	s.changesWaiting = r.hasUnappliedChanges(s)
	if s.changesWaiting {
		noun, _ := s.editable()
		message = "changes are waiting: the Template or this " + noun + " differs from what was applied, and sync.mode is off; " +
			"set it to revert to apply them"
	}
	s.setNotSynced(v2alpha1.ReasonFrozen, message)
}

// describeWaitingChanges tells the two kinds of Synced=False/Frozen apart, for kubectl get and kubectl wait. The
// condition is absent unless it holds, so that a quiet instance keeps the status that earlier releases stored.
func (s *scope) describeWaitingChanges() {
	if synced := s.conditions.Get(v2alpha1.ConditionSynced); s.changesWaiting && synced.Reason == v2alpha1.ReasonFrozen {
		s.setTrue(v2alpha1.ConditionChangesWaiting, v2alpha1.ReasonChangesWaiting, synced.Message)
	} else {
		s.conditions.Remove(v2alpha1.ConditionChangesWaiting)
	}
}

func (s *scope) isFrozen() bool { return s.frozen != "" && s.status.FirstAppliedAt != nil }

func (r *Reconciler) hasUnappliedChanges(s *scope) bool {
	if s.status.InputsDigest != "" {
		return s.status.InputsDigest != r.inputsDigest(s)
	}
	// Stakater's operator stores no digest.
	return s.status.ResolvedTemplateRef != nil && s.status.ResolvedTemplateRef.Generation != s.template.Generation
}
