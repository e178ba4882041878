package rollout

import "github.com/templateoperator/template-operator/apis/v2alpha1"

// heldByPause reports whether a pause keeps a rollout from completing, although no instance is left to move. Otherwise
// deleting or suspending the held instances would complete it, and the next new one would start on the new revision.
func (p *Plan) heldByPause(fleet Fleet, policy Policy) bool {
	return policy.paused && !fleet.NeverUsed && p.Status.CompleteRevision != "" && p.Status.CompleteRevision != p.Status.Revision
}

// Halt stops a plan whose revisions cannot all be stored. last is the status that the plan was made from, if any.
func (p *Plan) Halt(last *v2alpha1.RolloutStatus, message string) {
	p.Reason, p.Message = v2alpha1.ReasonHalted, message
	clear(p.turns)
	if last != nil && last.CompleteRevision != "" {
		p.Status.CompleteRevision, p.Status.CompleteNumber = last.CompleteRevision, last.CompleteNumber
	}
}
