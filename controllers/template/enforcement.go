package template

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/templates"
)

func (r *Reconciler) describeEnforcement(template *v2alpha1.Template) {
	if template.Spec.SyncMode() != v2alpha1.SyncModeStrict {
		conditionsOf(template).Remove(v2alpha1.ConditionEnforcementActive)
	} else if state := r.Guard.Condition(); state.Status != "" {
		conditionsOf(template).Set(v2alpha1.ConditionEnforcementActive, state.Status, state.Reason, state.Message)
	}
}

func (r *Reconciler) enqueueStrict(ctx context.Context) {
	strict, err := templates.Strict(ctx, r.Client)
	if err != nil {
		log.FromContext(ctx).Error(err, "Could not list the strict Templates")
	}
	for i := range strict {
		r.queue.Add(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&strict[i])})
	}
}
