package admission

import (
	"context"
	"errors"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/parameters/sources"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/spec"
)

// discoveryTimeout is how long an author waits in all for kinds that the manager does not know yet.
const discoveryTimeout = 2 * time.Second

func (a *Authors) inspectInstance(ctx context.Context, request admission.Request, instance *v2alpha1.TemplateInstance) findings {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	var found findings
	var unparsed []error
	account := instance.Spec.ServiceAccountRef
	if account != nil {
		found.permissions = append(found.permissions, permission{
			attributes: rbac.Impersonate(instance.Namespace, account.Name),
			cause:      "spec.serviceAccountRef acts as that account",
			remedy:     "name an account that you may impersonate, as the role edit allows in its namespace",
		})
	}
	for _, parameter := range instance.Spec.Parameters {
		if err := parameters.CheckShape(parameter); err != nil {
			found.faults = append(found.faults, fmt.Sprintf("parameter %q: %v", parameter.Name, err))
		}
		if parameter.ValueFrom == nil {
			continue
		}
		// A source that does not parse is never read.
		if source, err := sources.Parse(parameter.ValueFrom, instance.Namespace); err != nil {
			unparsed = append(unparsed, fmt.Errorf("parameter %q: %w", parameter.Name, err))
		} else if account == nil {
			found.permissions = append(found.permissions, a.permissionsToRead(ctx, parameter.Name, source)...)
		}
	}
	found.preview = func(ctx context.Context) error {
		return errors.Join(append(unparsed, a.preview(ctx, request, instance))...)
	}
	return found
}

func (a *Authors) permissionsToRead(ctx context.Context, parameter string, source *sources.Source) []permission {
	p := permission{
		attributes: authorizationv1.ResourceAttributes{Verb: "get", Group: source.GVK.Group, Resource: "*", Name: source.Name},
		cause:      fmt.Sprintf("parameter %q would be read with the operator's rights", parameter),
		remedy:     "read a source that you can read yourself, or name an account that can in spec.serviceAccountRef",
	}
	if source.Name == "" {
		p.attributes.Verb = "list"
	}
	// A kind that is not found could yet turn out to be any resource of its group, in any scope.
	switch kind, err := a.Kinds.FindWithin(ctx, source.GVK); {
	case err == nil:
		p.attributes.Resource, p.attributes.Namespace = kind.Resource.Resource, source.Reach(kind)
	case errors.Is(err, discovery.ErrNotServed):
		p.cause += fmt.Sprintf(" from %s, a kind that the cluster does not serve yet", source.GVK.Kind)
	default:
		p.cause += fmt.Sprintf(" from %s, a kind whose API is unavailable", source.GVK.Kind)
	}
	if source.NamespaceSelector == nil {
		return []permission{p}
	}
	namespaces := p
	namespaces.attributes = authorizationv1.ResourceAttributes{Verb: "list", Resource: "namespaces"}
	return []permission{p, namespaces}
}

// preview returns what the instance's status would report at once. A Template that does not serve the
// namespace reveals nothing else about itself.
func (a *Authors) preview(ctx context.Context, request admission.Request, instance *v2alpha1.TemplateInstance) error {
	template, namespace := &v2alpha1.Template{}, &corev1.Namespace{}
	err := a.Cache.Get(ctx, instance.TemplateKey(), template, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) {
		return errors.Join(fmt.Errorf("the Template %s does not exist yet; the instance will wait for it", instance.TemplateKey()), a.suggest(ctx, instance))
	}
	if err != nil || a.Cache.Get(ctx, client.ObjectKey{Name: instance.Namespace}, namespace, client.UnsafeDisableDeepCopy) != nil {
		return nil //nolint:nilerr // A warning that cannot be worked out is left out.
	}
	if !spec.Admits(template, namespace) {
		return errors.Join(fmt.Errorf("the Template %s does not serve namespace %s", instance.TemplateKey(), instance.Namespace), a.suggest(ctx, instance))
	}
	target, err := a.Revisions.Pinned(template, instance.Spec.TemplateRef)
	if err != nil {
		return err
	}
	return errors.Join(rollout.CheckRetired(template, instance.Spec.TemplateRef),
		a.previewRevision(a.revisionFor(template, target, instance), instance), a.advise(request, instance, target, namespace))
}

func (a *Authors) previewRevision(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance) error {
	if template == nil {
		return nil
	}
	if template.Spec.AppliesAsAccount() && instance.Spec.ServiceAccountRef == nil {
		return fmt.Errorf("the Template %s needs spec.serviceAccountRef", instance.TemplateKey())
	}
	checked, err := spec.CheckRender(template, a.Trust)
	if err != nil {
		return fmt.Errorf("the Template %s needs fixing: %w", instance.TemplateKey(), err)
	}
	_, err = checked.Parameters.Resolve(instance.Spec.Parameters, nil)
	for _, warning := range checked.Parameters.Warnings(instance.Spec.Parameters) {
		err = errors.Join(err, warning)
	}
	return err
}
