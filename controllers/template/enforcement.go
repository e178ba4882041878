package template

import "github.com/templateoperator/template-operator/apis/v2alpha1"

// setEnforcementCondition says whether the webhook refuses edits of a strict Template's objects.
func (r *Reconciler) setEnforcementCondition(template *v2alpha1.Template) {
	if template.Spec.SyncMode() != v2alpha1.SyncModeStrict {
		conditionsOf(template).Remove(v2alpha1.ConditionEnforcementActive)
	} else if state := r.Webhooks.Condition(); state.Status != "" {
		conditionsOf(template).Set(v2alpha1.ConditionEnforcementActive, state.Status, state.Reason, state.Message)
	}
}
