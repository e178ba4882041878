package template

import "github.com/templateoperator/template-operator/apis/v2alpha1"

func (r *Reconciler) describeEnforcement(template *v2alpha1.Template) {
	if template.Spec.SyncMode() != v2alpha1.SyncModeStrict {
		conditionsOf(template).Remove(v2alpha1.ConditionEnforcementActive)
	} else if state := r.Guard.Condition(); state.Status != "" {
		conditionsOf(template).Set(v2alpha1.ConditionEnforcementActive, state.Status, state.Reason, state.Message)
	}
}
