package admission

import (
	"context"
	"errors"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/spec"
)

// dryRunPatience is how long an author waits for a warning. A slower verdict shows in status.
const dryRunPatience = time.Second

// publishing is the right to have a Template applied with the operator's rights.
var publishing = authorizationv1.ResourceAttributes{Verb: "escalate", Group: v2alpha1.GroupVersion.Group, Resource: "templates"}

func (a *Authors) inspectTemplate(template *v2alpha1.Template) findings {
	found := findings{foresee: func(ctx context.Context) error { return a.dryRun(ctx, template) }}
	if !template.Spec.AppliesAsAccount() && !a.Trust.Vouches(template.Namespace) {
		remedy := fmt.Sprintf("set spec.applyAs: %s", v2alpha1.ApplyAsInstanceServiceAccount)
		if !a.Trust.Confines(template.Namespace) {
			remedy += ", or ask for the ClusterRole template-operator-publisher"
		}
		found.needs = append(found.needs, need{
			right: publishing, cause: "this Template would be applied with the operator's rights", remedy: remedy,
		})
	}
	reads := func(field, resource, name string) {
		found.needs = append(found.needs, need{
			right:               authorizationv1.ResourceAttributes{Verb: "get", Resource: resource, Namespace: template.Namespace, Name: name},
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
	return found
}

func (a *Authors) dryRun(ctx context.Context, template *v2alpha1.Template) error {
	checked, err := spec.Check(template, a.Trust)
	if helm := template.Spec.Helm; helm != nil {
		// Anything more than the syntax would have to wait for the chart.
		if syntax := a.renderBriefly(ctx, template.Namespace, render.Request{Body: helm.ValuesTemplate, Mode: render.ParseOnly}); syntax != nil {
			err = errors.Join(err, fmt.Errorf("spec.helm.valuesTemplate: %w", syntax))
		}
		return err
	}
	if err != nil {
		return err
	}
	request, _ := checked.DryRun(template)
	return a.renderBriefly(ctx, template.Namespace, request)
}

func (a *Authors) renderBriefly(ctx context.Context, namespace string, request render.Request) error {
	request.Requester = string(uuid.NewUUID())
	defer a.Renderers.Withdraw(request.Requester)
	job := a.Renderers.Start(namespace, request)
	select {
	case <-job.Done():
		if _, err := job.Result(); !render.IsTransient(err) {
			return err
		}
	case <-ctx.Done():
	case <-time.After(dryRunPatience):
	}
	return nil
}
