package admission

import (
	"context"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/templates"
)

// dryRunPatience is how long an author waits for a warning. A slower verdict shows in status.
const dryRunPatience = time.Second

func (a *Authors) inspectTemplate(ctx context.Context, template *v2alpha1.Template, warn bool) findings {
	var found findings
	switch helm := template.Spec.Helm; {
	case !template.Spec.AppliesAsAccount() && !a.Trust.Vouches(template.Namespace):
		found.needs = append(found.needs, need{
			right: authorizationv1.ResourceAttributes{Verb: "escalate", Group: v2alpha1.GroupVersion.Group, Resource: "templates"},
			cause: "this Template would be applied with the operator's rights",
			remedy: fmt.Sprintf("set spec.applyAs: %s, or ask for the ClusterRole template-operator-publisher",
				v2alpha1.ApplyAsInstanceServiceAccount),
		})
	case template.Spec.AppliesAsAccount() && helm != nil && helm.Chart.Repository.Auth != nil:
		found.needs = append(found.needs, need{
			right: authorizationv1.ResourceAttributes{
				Verb: "get", Resource: "secrets", Namespace: template.Namespace, Name: helm.Chart.Repository.Auth.SecretRef.Name,
			},
			cause:  "this Template sends a Secret to its chart repository",
			remedy: "name a Secret that you can read",
		})
	}
	if warn {
		found.warn(a.dryRun(ctx, template))
	}
	return found
}

func (a *Authors) dryRun(ctx context.Context, template *v2alpha1.Template) error {
	checked, err := templates.Check(template, a.Trust)
	if err != nil {
		return err
	}
	request, _ := checked.DryRun(template)
	job := a.Renderers.Start(template.Namespace, request)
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
