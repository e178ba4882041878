package instance

import (
	"context"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/status/fields"
	"github.com/templateoperator/template-operator/pkg/status/outputs"
)

// describeFields evaluates the Template's declared status, and reports whether it has the outcome yet.
// After an error the fields keep their last values.
func (r *Reconciler) describeFields(ctx context.Context, s *scope, data outputs.Scope) bool {
	state := s.state
	plan, err := r.Plans.For(state.view.template, state.fieldsSubscriber())
	if await.Pending(err) {
		return false
	}
	if plan == nil {
		r.Checks.Forget(state.key)
		if err != nil {
			s.setFieldProblems("the Template needs fixing: " + err.Error())
		} else {
			s.status.Fields = nil
			s.conditions.Remove(v2alpha1.ConditionStatusFieldsResolved)
		}
		return true
	}
	job := r.evaluateFields(ctx, state, outputs.FieldsInput(plan, data, r.Checks.Results(state.key)))
	if job == nil {
		return false
	}
	switch result, err := job.Result(); {
	case err == nil:
		r.Checks.Set(state.key, result.Fields.Checks, state.enqueueStatusRefresh)
		s.setFields(result.Fields)
	case render.IsTransient(err):
		s.retryIn(await.LastRetry)
		s.setFieldProblems(err.Error())
	default:
		s.retryIn(render.RetryAfter)
		s.setFieldProblems(err.Error())
	}
	return true
}

// evaluateFields returns a finished job, or nil. An instance has one job at a time, however often its
// objects change while a slow one runs.
func (r *Reconciler) evaluateFields(ctx context.Context, state *instanceState, input *fields.Input) *render.Job {
	if state.evaluating != nil {
		select {
		case <-state.evaluating:
			state.evaluating = nil
		default:
			return nil
		}
	}
	job := r.Engine.Renderers.Start(state.key.Namespace, render.Request{Fields: input})
	if !await.Briefly(ctx, job.Done(), state.enqueueStatusRefresh) {
		state.evaluating = job.Done()
		return nil
	}
	return job
}

func (s *scope) setFields(out *fields.Output) {
	s.status.Fields = nil
	if len(out.Fields) > 0 {
		s.status.Fields = &apiextensionsv1.JSON{Raw: out.Fields}
	}
	// After a restart, a check's last problem stands until the check has been tried again.
	if !out.Awaiting || !meta.IsStatusConditionFalse(s.status.Conditions, v2alpha1.ConditionStatusFieldsResolved) {
		s.setFieldProblems(out.Problems...)
	}
}

func (s *scope) setFieldProblems(problems ...string) {
	s.setFromProblems(v2alpha1.ConditionStatusFieldsResolved, v2alpha1.ReasonFieldEvaluationFailed, "every field is evaluated", problems)
}

// fieldsSubscriber follows the ConfigMap that the Template's fields include.
func (st *instanceState) fieldsSubscriber() watch.Subscriber {
	return watch.Subscriber{Key: "instance-fields/" + st.key.String(), Enqueue: st.enqueueStatusRefresh}
}

// stopFields ends the watch and the checks that an instance's fields needed.
func (r *Reconciler) stopFields(state *instanceState) {
	r.Plans.Forget(state.fieldsSubscriber().Key)
	r.Checks.Forget(state.key)
}
