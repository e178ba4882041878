package instance

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/spec"
)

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
	p.inventory.SetStrict(template.Spec.SyncMode() == v2alpha1.SyncModeStrict && r.Guard.Enabled())
	p.succeed(v2alpha1.ConditionTemplateResolved, v2alpha1.ReasonSuccess, fmt.Sprintf("Template %s exists", key))
	return nil
}

func (r *Reconciler) checkNamespace(ctx context.Context, p *pass) error {
	namespace, err := r.namespace(ctx, p.instance.Namespace)
	if apierrors.IsNotFound(err) {
		// The instance proves that its namespace exists, so the cache is behind.
		return await.For(await.Watch, "a watch")
	}
	if err != nil {
		return err
	}
	if !spec.Admits(p.template, namespace) {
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

func (r *Reconciler) checkTemplate(_ context.Context, p *pass) error {
	var err error
	if p.checked, err = spec.CheckRender(p.template, r.Trust); err != nil {
		p.conditions.Remove(v2alpha1.ConditionParametersValid)
		return &failure{condition: v2alpha1.ConditionRendered, reason: spec.Reason(err, v2alpha1.ReasonTemplateInvalid),
			message: fmt.Sprintf("Template %s needs fixing: %v", p.instance.TemplateKey(), err)}
	}
	return nil
}
