package admission

import (
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/rollout"
)

// revisionFor returns the Template as of the revision that the instance is on, would start on or, with a new pin, asks for.
// It returns nil if that revision was not kept, since the instance then applies nothing, and fails for an unknown version.
func (a *Authors) revisionFor(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance) (*v2alpha1.Template, error) {
	ref := instance.Spec.TemplateRef
	target, err := a.Revisions.Pinned(template, ref)
	rollouts := rollout.StatusOf(template, rollout.EarlierVersion(template, ref))
	if err != nil || !rollout.Staged(template) || rollouts == nil || rollout.Repinned(template, instance) {
		return target, err
	}
	// The server has put the stored status on the instance, so no author can choose the revision.
	name, known := rollout.InstanceRevision(instance, &rollout.Revision{Name: rollouts.Revision, Generation: template.Generation})
	if !known {
		rolledOut := meta.FindStatusCondition(template.Status.Conditions, v2alpha1.ConditionRolledOut)
		if rolledOut == nil || (rolledOut.Reason != v2alpha1.ReasonHalted && rolledOut.Reason != v2alpha1.ReasonPaused) {
			return target, nil
		}
		name = rollouts.CompleteRevision
	}
	on := *instance
	on.Status.Revision = &v2alpha1.InstanceRevision{Name: name}
	switch effective := a.Revisions.Effective(template, &on); {
	case effective == template && known && name != rollouts.Revision:
		return nil, nil
	case ref.Pin(template) != "" && effective.Spec.Version != ref.Version:
		return target, nil
	default:
		return effective, nil
	}
}
