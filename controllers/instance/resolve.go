package instance

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/await"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/templates"
	"github.com/templateoperator/template-operator/pkg/watch"
)

// renderRetry outlasts the pool's memory of a render that hit a limit, which a busy node may have caused.
const renderRetry = 16 * time.Minute

func (r *Reconciler) findTemplate(ctx context.Context, p *pass) error {
	key, template := p.instance.TemplateKey(), &v2alpha1.Template{}
	err := r.Client.Get(ctx, key, template, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) {
		return &failure{condition: v2alpha1.ConditionTemplateResolved, reason: v2alpha1.ReasonTemplateNotFound,
			message: fmt.Sprintf("Template %s does not exist; create it, or correct spec.templateRef", key)}
	}
	if err != nil {
		return err
	}
	p.template = template
	p.succeed(v2alpha1.ConditionTemplateResolved, v2alpha1.ReasonSuccess, fmt.Sprintf("Template %s exists", key))
	return nil
}

func (r *Reconciler) checkNamespace(ctx context.Context, p *pass) error {
	namespace, err := r.namespace(ctx, p.instance.Namespace)
	if apierrors.IsNotFound(err) {
		// The instance proves that its namespace exists, so the cache is behind.
		return watch.ErrPending
	}
	if err != nil {
		return err
	}
	if !templates.Admits(p.template, namespace) {
		return &failure{condition: v2alpha1.ConditionTargetNamespaceAllowed, reason: v2alpha1.ReasonNamespaceNotPermitted,
			message: fmt.Sprintf("Template %s does not serve namespace %s; its publisher can admit it in spec.targetNamespaces",
				p.instance.TemplateKey(), namespace.Name)}
	}
	p.succeed(v2alpha1.ConditionTargetNamespaceAllowed, v2alpha1.ReasonSuccess, "the Template serves this namespace")
	return nil
}

func (r *Reconciler) namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	namespace := &corev1.Namespace{}
	return namespace, r.Client.Get(ctx, client.ObjectKey{Name: name}, namespace, client.UnsafeDisableDeepCopy)
}

func (r *Reconciler) resolve(_ context.Context, p *pass) error {
	var err error
	if p.checked, err = templates.Check(&p.template.Spec); err != nil {
		reason := v2alpha1.ReasonTemplateInvalid
		if errors.Is(err, templates.ErrNotSupported) {
			reason = v2alpha1.ReasonNotSupported
		}
		p.conditions.Remove(v2alpha1.ConditionParametersValid)
		return &failure{condition: v2alpha1.ConditionRendered, reason: reason,
			message: fmt.Sprintf("Template %s needs fixing: %v", p.instance.TemplateKey(), err)}
	}
	if p.instance.Spec.ServiceAccountRef != nil {
		return &failure{condition: v2alpha1.ConditionParametersValid, reason: v2alpha1.ReasonNotSupported,
			message: "spec.serviceAccountRef " + templates.ErrNotSupported.Error()}
	}
	p.resolved, err = p.checked.Parameters.Resolve(p.instance.Spec.Parameters)
	if invalid := (*parameters.Error)(nil); errors.As(err, &invalid) {
		return &failure{condition: v2alpha1.ConditionParametersValid, reason: invalid.Reason, message: invalid.Error()}
	}
	if err != nil {
		return err
	}
	p.status.ResolvedParameters = p.resolved.Status
	p.succeed(v2alpha1.ConditionParametersValid, v2alpha1.ReasonAllParametersResolved, "every parameter has a valid value")
	return nil
}

func (r *Reconciler) render(ctx context.Context, p *pass) error {
	job := r.Renderers.Start(p.instance.Namespace, templates.Request(p.template, p.instance, p.resolved))
	if !await.Briefly(ctx, job.Done(), p.wake) {
		return watch.ErrPending
	}
	result, err := job.Result()
	if err == nil {
		err = r.prepare(p, result)
	}
	if err != nil {
		p.comeBackIn(renderRetry)
		return &failure{condition: v2alpha1.ConditionRendered, reason: v2alpha1.ReasonTemplateExecutionFailed,
			message: err.Error(), retry: render.IsTransient(err)}
	}
	p.status.ResolvedTemplateRef = &v2alpha1.ResolvedTemplateRef{
		Name: p.template.Name, Namespace: p.template.Namespace, Generation: p.template.Generation,
	}
	p.succeed(v2alpha1.ConditionRendered, v2alpha1.ReasonSuccess, "the template renders")
	return nil
}

func (r *Reconciler) prepare(p *pass, result *render.Result) error {
	documents, err := result.Documents()
	if err == nil {
		p.objects, err = apply.Prepare(documents, p.instance.Namespace, r.Kinds)
	}
	return err
}
