package admission

import (
	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/status"
)

// revisionFor returns the Template as of the revision that the instance is on, would start on or, with a new pin, asks for.
// It returns nil if that revision was not kept, since the instance then applies nothing. target is where its pin leads.
func (a *Authors) revisionFor(template, target *v2alpha1.Template, instance *v2alpha1.TemplateInstance) *v2alpha1.Template {
	ref := instance.Spec.TemplateRef
	rollouts := rollout.StatusOf(template, rollout.EarlierVersion(template, ref))
	if !rollout.Staged(template) || rollouts == nil || rollout.Repinned(template, instance) {
		return target
	}
	// The server has put the stored status on the instance, so no author can choose the revision.
	name, known := rollout.InstanceRevision(instance, &rollout.Revision{Name: rollouts.Revision, Generation: template.Generation})
	if !known {
		reason := status.Condition(template.Status.Conditions, v2alpha1.ConditionRolledOut).Reason
		if reason != v2alpha1.ReasonHalted && reason != v2alpha1.ReasonPaused {
			return target
		}
		name = rollouts.CompleteRevision
	}
	on := *instance
	on.Status.Revision = &v2alpha1.InstanceRevision{Name: name}
	switch effective := a.Revisions.Effective(template, &on); {
	case effective == template && known && name != rollouts.Revision:
		return nil
	case ref.Pin(template) != "" && effective.Spec.Version != ref.Version:
		return target
	default:
		return effective
	}
}
