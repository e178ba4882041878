package instance

import (
	"bytes"
	"context"
	"errors"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

func (r *Reconciler) render(ctx context.Context, p *pass) error {
	request := spec.Request(p.template, p.instance, p.resolved)
	err := r.addChart(p, &request)
	if err != nil {
		return err
	}
	if request.Generated, err = r.recallGenerated(p); err != nil {
		return err
	}
	request.Requester, request.First = string(p.uid), p.status.FirstAppliedAt == nil
	job := r.Renderers.Start(p.instance.Namespace, request)
	if !await.Briefly(ctx, job.Done(), p.wake) {
		return await.For(await.Watch, "a watch")
	}
	p.rendered, err = job.Result()
	if errors.As(err, new(*render.InjectionError)) {
		return &failure{condition: v2alpha1.ConditionParametersValid, reason: v2alpha1.ReasonInvalidParameter, message: err.Error()}
	}
	if err != nil {
		p.comeBackIn(render.RetryAfter)
		return &failure{condition: v2alpha1.ConditionRendered, reason: v2alpha1.ReasonTemplateExecutionFailed,
			message: err.Error(), retry: render.IsTransient(err)}
	}
	if !bytes.Equal(p.rendered.Generated, request.Generated) {
		p.secrets = append(p.secrets, render.GeneratedValues(p.rendered.Generated)...)
	}
	message := "the template renders"
	if len(p.rendered.Warnings) > 0 {
		message += "; " + mask.Apply(messages.List(p.rendered.Warnings, "; "), p.secrets)
	}
	p.succeed(v2alpha1.ConditionRendered, v2alpha1.ReasonSuccess, message)
	return nil
}

// reserve comes before the render is decoded.
func (r *Reconciler) reserve(_ context.Context, p *pass) error {
	if p.unreserve = r.Renderers.Reserve(string(p.uid), p.wake, p.rendered); p.unreserve == nil {
		return await.For(await.Watch, "a watch")
	}
	return nil
}

// dropRender ends a pass's use of its render. One whose status is held lives on.
func (p *pass) dropRender() {
	p.rendered, p.objects, p.hooks = nil, nil, nil
	if p.unreserve != nil {
		p.unreserve()
	}
}

func (r *Reconciler) prepare(_ context.Context, p *pass) error {
	documents, err := p.rendered.Documents()
	if err == nil {
		p.objects, err = apply.Prepare(documents, p.instance.Namespace, r.Kinds)
	}
	if err != nil {
		return &failure{condition: v2alpha1.ConditionRendered, reason: v2alpha1.ReasonTemplateExecutionFailed, message: err.Error()}
	}
	p.status.ResolvedTemplateRef = &v2alpha1.ResolvedTemplateRef{
		Name: p.template.Name, Namespace: p.template.Namespace, Generation: p.template.Generation,
	}
	return nil
}
