package template

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/metrics"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status"
	"github.com/templateoperator/template-operator/pkg/status/fields"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

func conditionsOf(template *v2alpha1.Template) status.Conditions {
	return status.Conditions{List: &template.Status.Conditions, Generation: template.Generation}
}

// statusFieldsKey names the Template as the subscriber of its included ConfigMap, and as the requester of the
// syntax check. It differs from the dry run's requester, because a request withdraws the requester's previous one.
func statusFieldsKey(template types.NamespacedName) string {
	return "template-fields/" + template.String()
}

// validate validates the Template and puts the outcome in its status. It returns when to validate again, or 0.
func (r *Reconciler) validate(ctx context.Context, template *v2alpha1.Template, pulls *chartPulls) (time.Duration, error) {
	chart, chartErr := r.pullChart(template, pulls)
	validator := r.validator(ctx, client.ObjectKeyFromObject(template))
	validator.Chart = func(*v2alpha1.Template) (*charts.Chart, error) { return chart, chartErr }
	validation := validator.Validate(template)
	setSourceCondition(template, validation)
	switch wait, waiting := errors.AsType[*await.Error](validation.Err); {
	case waiting:
		// A resync that waits for its dry run is no news.
		if template.Generation != template.Status.ObservedGeneration {
			log.FromContext(ctx).V(1).Info("Waiting", "waitingFor", wait.What)
		}
		return 0, nil
	case !validation.Finished():
		return 0, validation.Err
	case validation.Err == nil:
		setValid(template, validation)
		return 0, nil
	}
	return setNotValid(template, validation), nil
}

// validator never blocks for long: what it has to wait for enqueues the Template when it is ready.
func (r *Reconciler) validator(ctx context.Context, key types.NamespacedName) spec.Validator {
	enqueue := func() { r.queue.Add(ctrl.Request{NamespacedName: key}) }
	return spec.Validator{
		Trust:    r.Trust,
		Kinds:    r.Kinds,
		FindKind: r.Kinds.Find,
		Render: func(request render.Request) (*render.Result, error) {
			request.Requester = key.String()
			what := "the dry run"
			if request.Fields != nil {
				request.Requester, what = statusFieldsKey(key), "the syntax check of spec.status"
			}
			job := r.Renderers.Start(key.Namespace, request)
			if !await.Briefly(ctx, job.Done(), enqueue) {
				return nil, await.For(await.Render, "%s", what)
			}
			return job.Result()
		},
		StatusFields: func(template *v2alpha1.Template) (*fields.Plan, error) {
			return r.Plans.For(template, watch.Subscriber{Key: statusFieldsKey(key), Enqueue: enqueue})
		},
	}
}

// warningsOf returns the end of a message, which is empty if there are no warnings.
func warningsOf(validation spec.Validation) string {
	if validation.Warnings == nil {
		return ""
	}
	return "; warning: " + messages.List(strings.Split(validation.Warnings.Error(), "\n"), "; ")
}

func setValid(template *v2alpha1.Template, validation spec.Validation) {
	conditions, withoutDefault, warnings := conditionsOf(template), validation.WithoutDefault, warningsOf(validation)
	if len(withoutDefault) > 0 {
		lack := "no default"
		if slices.ContainsFunc(template.Spec.Parameters, func(p v2alpha1.TemplateParameterDefinition) bool { return p.ValueFrom != nil }) {
			lack = "no default, or a valueFrom, which is read only for instances"
		}
		conditions.Set(v2alpha1.ConditionDryRunRendered, metav1.ConditionFalse, v2alpha1.ReasonDryRunSkipped,
			"only the syntax was checked, since these parameters have "+lack+": "+messages.List(withoutDefault, ", ")+warnings)
	} else {
		conditions.Set(v2alpha1.ConditionDryRunRendered, metav1.ConditionTrue, v2alpha1.ReasonRenderSucceeded,
			"the template renders with its defaults"+warnings)
	}
	setPhase(template, v2alpha1.TemplatePhaseValid, v2alpha1.ReasonValidationSucceeded, "the Template is ready to be instantiated"+warnings)
}

// setNotValid reports a validation that failed. It returns when to try again, or 0 if only an edit can help.
func setNotValid(template *v2alpha1.Template, validation spec.Validation) (retryAfter time.Duration) {
	conditions, message := conditionsOf(template), validation.Err.Error()+warningsOf(validation)
	phase, reason := v2alpha1.TemplatePhaseInvalid, v2alpha1.ReasonValidationFailed
	switch validation.Step {
	case spec.StepSpec, spec.StepStatusFields:
		conditions.Remove(v2alpha1.ConditionDryRunRendered)
		reason = spec.Reason(validation.Err, v2alpha1.ReasonSpecInvalid)
	case spec.StepChart:
		conditions.Remove(v2alpha1.ConditionDryRunRendered)
		phase = v2alpha1.TemplatePhaseError
		retryAfter = cmp.Or(charts.RetryAfter(validation.Err), await.LastRetry)
	case spec.StepDryRun:
		conditions.Set(v2alpha1.ConditionDryRunRendered, metav1.ConditionFalse, v2alpha1.ReasonRenderFailed, message)
		retryAfter = render.RetryAfter
	}
	setPhase(template, phase, reason, message)
	metrics.Failed(controllerName, reason)
	return retryAfter
}

func setPhase(template *v2alpha1.Template, phase v2alpha1.TemplatePhase, reason, message string) {
	valid := metav1.ConditionFalse
	if phase == v2alpha1.TemplatePhaseValid {
		valid = metav1.ConditionTrue
	}
	conditions := conditionsOf(template)
	conditions.Set(v2alpha1.ConditionValid, valid, reason, message)
	// kstatus does not read Valid. It fails a wait on Stalled, and goes on waiting while Reconciling is there.
	for name, applies := range map[string]bool{
		v2alpha1.ConditionStalled:     phase == v2alpha1.TemplatePhaseInvalid,
		v2alpha1.ConditionReconciling: phase == v2alpha1.TemplatePhaseError,
	} {
		if applies {
			conditions.Set(name, metav1.ConditionTrue, reason, message)
		} else {
			conditions.Remove(name)
		}
	}
	template.Status.Phase, template.Status.ObservedGeneration = phase, template.Generation
}
