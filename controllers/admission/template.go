package admission

import (
	"context"
	"errors"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/spec"
)

// dryRunTimeout is how long an author waits for a warning. The outcome of a slower dry run shows only in status.
const dryRunTimeout = time.Second

// publishPermission is the right to have a Template applied with the operator's rights.
var publishPermission = authorizationv1.ResourceAttributes{Verb: "escalate", Group: v2alpha1.GroupVersion.Group, Resource: "templates"}

func (a *Authors) inspectTemplate(ctx context.Context, template, before *v2alpha1.Template) findings {
	found := findings{preview: func(ctx context.Context) error {
		return errors.Join(a.validateTemplate(ctx, template), a.warningsForSets(ctx, template), warningForKind(template))
	}}
	if cause, remedy := spec.NeedsPublisher(template); cause != "" && !a.Trust.Includes(template.Namespace) {
		if !a.Trust.Confines(template.Namespace) {
			remedy += ", or ask for the ClusterRole template-operator-publisher"
		}
		found.permissions = append(found.permissions, permission{attributes: publishPermission, cause: cause, remedy: remedy})
	}
	reads := func(field, resource, name string) {
		found.permissions = append(found.permissions, permission{
			attributes:          authorizationv1.ResourceAttributes{Verb: "get", Resource: resource, Namespace: template.Namespace, Name: name},
			cause:               field + " would be read with the operator's rights",
			remedy:              "name one that you can read yourself",
			waivedForPublishers: true,
		})
	}
	if helm := template.Spec.Helm; helm != nil && helm.Chart.Repository.Auth != nil {
		reads("spec.helm.chart.repository.auth.secretRef", "secrets", helm.Chart.Repository.Auth.SecretRef.Name)
	}
	if status := template.Spec.Status; status != nil && status.IncludeFrom != nil {
		reads("spec.status.includeFrom", "configmaps", status.IncludeFrom.Name)
	}
	a.inspectSources(ctx, template, before, &found)
	return found
}

// validateTemplate returns the fault and the warnings that the Template's status is going to report, if they can be found quickly.
// It reads neither the chart nor an included ConfigMap, which the author would have to wait for.
func (a *Authors) validateTemplate(ctx context.Context, template *v2alpha1.Template) error {
	ctx, cancel := context.WithTimeout(ctx, dryRunTimeout)
	defer cancel()
	validator := spec.Validator{Trust: a.Trust, Render: func(request render.Request) (*render.Result, error) {
		return a.renderUntilDone(ctx, template.Namespace, request)
	}}
	validator.FindKind = func(gvk schema.GroupVersionKind) (discovery.Kind, error) { return a.Kinds.FindWithin(ctx, gvk) }
	validation := validator.Validate(template)
	switch {
	case validation.Err == nil || !validation.Finished():
		return validation.Warnings
	case validation.Step == spec.StepDryRun && template.Spec.Helm != nil && render.Field(validation.Err) == "":
		return errors.Join(fmt.Errorf("%s: %w", spec.BodyPath(template), validation.Err), validation.Warnings)
	default:
		return errors.Join(validation.Err, validation.Warnings)
	}
}

// renderUntilDone waits for a render until ctx is done, and then withdraws it.
func (a *Authors) renderUntilDone(ctx context.Context, namespace string, request render.Request) (*render.Result, error) {
	request.Requester = string(uuid.NewUUID())
	defer a.Renderers.Withdraw(request.Requester)
	job := a.Renderers.Start(namespace, request)
	select {
	case <-job.Done():
		return job.Result()
	case <-ctx.Done():
		return nil, await.For(await.Render, "the dry run")
	}
}
