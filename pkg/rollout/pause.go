package rollout

import "github.com/templateoperator/template-operator/apis/v2alpha1"

// staysOpen reports whether a rollout does not complete, although no instance is left to move. Otherwise deleting or
// suspending the instances that a pause holds would complete it, and the next new one would start on the new revision.
func (p *Plan) staysOpen(change Change, policy Policy) bool {
	return (policy.paused || change.Absent) && !change.NeverUsed && p.Status.CompleteRevision != "" && p.Status.CompleteRevision != p.Status.Revision
}

// Halt stops a plan whose revisions cannot all be stored. last is the status that the plan was made from, if any.
func (p *Plan) Halt(last *v2alpha1.RolloutStatus, message string) {
	p.Reason, p.Message = v2alpha1.ReasonHalted, message
	clear(p.turns)
	if last != nil && last.CompleteRevision != "" {
		p.Status.CompleteRevision, p.Status.CompleteNumber = last.CompleteRevision, last.CompleteNumber
	}
}
