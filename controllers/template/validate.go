package template

import (
	"cmp"
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

func conditionsOf(template *v2alpha1.Template) status.Conditions {
	return status.Conditions{List: &template.Status.Conditions, Generation: template.Generation}
}

// validate checks the spec, dry-runs it and puts the verdict in the Template's status. While the render
// is running it leaves the status alone.
func (r *Reconciler) validate(ctx context.Context, template *v2alpha1.Template) (ctrl.Result, error) {
	conditions := conditionsOf(template)
	checked, err := spec.Check(template, r.Trust)
	if err != nil {
		conditions.Remove(v2alpha1.ConditionDryRunRendered)
		conditions.Remove(v2alpha1.ConditionSourceAccessible)
		conclude(template, v2alpha1.TemplatePhaseInvalid, spec.Reason(err, v2alpha1.ReasonSpecInvalid), err.Error())
		return ctrl.Result{}, nil
	}
	if sound, err := r.validateFields(ctx, template); !sound {
		return ctrl.Result{}, err
	}

	chart, err := r.pull(template)
	if err != nil {
		return ctrl.Result{RequeueAfter: cmp.Or(charts.RetryAfter(err), time.Minute)}, nil
	}
	request, missing := checked.DryRun(template)
	if chart != nil {
		spec.UseChart(&request, chart, r.Kinds)
	}
	request.Requester = client.ObjectKeyFromObject(template).String()
	job := r.Renderers.Start(template.Namespace, request)
	if !await.Briefly(ctx, job.Done(), r.waker(client.ObjectKeyFromObject(template))) {
		return ctrl.Result{}, nil
	}
	switch _, err := job.Result(); {
	case render.IsTransient(err):
		return ctrl.Result{}, err
	case err != nil:
		conditions.Set(v2alpha1.ConditionDryRunRendered, metav1.ConditionFalse, v2alpha1.ReasonRenderFailed, err.Error())
		conclude(template, v2alpha1.TemplatePhaseInvalid, v2alpha1.ReasonValidationFailed, err.Error())
		return ctrl.Result{RequeueAfter: render.RetryAfter}, nil
	case len(missing) > 0:
		conditions.Set(v2alpha1.ConditionDryRunRendered, metav1.ConditionFalse, v2alpha1.ReasonDryRunSkipped,
			fmt.Sprintf("only the syntax was checked, since these parameters have no default: %s", messages.List(missing, ", ")))
	default:
		conditions.Set(v2alpha1.ConditionDryRunRendered, metav1.ConditionTrue, v2alpha1.ReasonRenderSucceeded,
			"the template renders with its defaults")
	}
	conclude(template, v2alpha1.TemplatePhaseValid, v2alpha1.ReasonValidationSucceeded, "the Template is ready to be instantiated")
	return ctrl.Result{}, nil
}

func conclude(template *v2alpha1.Template, phase v2alpha1.TemplatePhase, reason, message string) {
	status := metav1.ConditionFalse
	if phase == v2alpha1.TemplatePhaseValid {
		status = metav1.ConditionTrue
	}
	conditionsOf(template).Set(v2alpha1.ConditionValid, status, reason, message)
	template.Status.Phase, template.Status.ObservedGeneration = phase, template.Generation
}
