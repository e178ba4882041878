package instance

import (
	"context"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/status/fields"
	"github.com/templateoperator/template-operator/pkg/status/outputs"
)

// describeFields evaluates the Template's declared status, and reports whether it has the outcome yet.
// After an error the fields keep their last values.
func (r *Reconciler) describeFields(ctx context.Context, p *pass, scope outputs.Scope) bool {
	plan, err := r.Plans.For(p.view.template, p.includer())
	if await.Pending(err) {
		return false
	}
	if plan == nil {
		r.Checks.Forget(p.key)
		if err != nil {
			p.sumUpFields([]string{"the Template needs fixing: " + err.Error()})
		} else {
			p.status.Fields = nil
			p.conditions.Remove(v2alpha1.ConditionStatusFieldsResolved)
		}
		return true
	}

	job := r.evaluate(ctx, p, outputs.FieldsInput(plan, scope, r.Checks.Results(p.key)))
	if job == nil {
		return false
	}
	switch result, err := job.Result(); {
	case err == nil:
		r.Checks.Want(p.key, result.Fields.Checks, p.stir)
		p.storeFields(result.Fields)
	case render.IsTransient(err):
		p.comeBackIn(await.LastRetry)
		p.sumUpFields([]string{err.Error()})
	default:
		p.comeBackIn(render.RetryAfter)
		p.sumUpFields([]string{err.Error()})
	}
	return true
}

// evaluate returns a finished job, or nil. An instance has one job at a time, however often its objects
// change while a slow one runs.
func (r *Reconciler) evaluate(ctx context.Context, p *pass, input *fields.Input) *render.Job {
	if p.evaluating != nil {
		select {
		case <-p.evaluating:
			p.evaluating = nil
		default:
			return nil
		}
	}
	job := r.Renderers.Start(p.instance.Namespace, render.Request{Fields: input})
	if !await.Briefly(ctx, job.Done(), p.stir) {
		p.evaluating = job.Done()
		return nil
	}
	return job
}

func (p *pass) storeFields(out *fields.Output) {
	if p.status.Fields = nil; len(out.Fields) > 0 {
		p.status.Fields = &apiextensionsv1.JSON{Raw: out.Fields}
	}
	// After a restart, a check's last problem stands until the check has been tried again.
	if last := p.conditions.Get(v2alpha1.ConditionStatusFieldsResolved); !out.Awaiting || last == nil || last.Status != metav1.ConditionFalse {
		p.sumUpFields(out.Problems)
	}
}

func (p *pass) sumUpFields(problems []string) {
	p.sumUp(v2alpha1.ConditionStatusFieldsResolved, v2alpha1.ReasonFieldEvaluationFailed, "every field is evaluated", problems)
}

func (m *memory) includer() watch.Subscriber {
	return watch.Subscriber{Key: "instance-fields/" + m.key.String(), Enqueue: m.stir}
}

// stopFields ends the watch and the checks that an instance's fields needed.
func (r *Reconciler) stopFields(m *memory) {
	r.Plans.Forget(m.includer().Key)
	r.Checks.Forget(m.key)
}
