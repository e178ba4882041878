package templates

import (
	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/render"
)

// DryRun returns the render that checks a Template with its defaults. If some parameters have none, it
// names them, and the render checks only the syntax.
func (c Checked) DryRun(template *v2alpha1.Template) (request render.Request, missing []string) {
	request = render.Request{
		Body:     template.Spec.GoTemplate,
		Instance: render.Instance{Name: "dry-run", Namespace: template.Namespace},
		Mode:     render.DryRun,
	}
	if request.Parameters, missing = c.Parameters.Defaults(); len(missing) > 0 {
		request.Mode = render.ParseOnly
	}
	return request, missing
}

// Request returns the render for one instance.
func Request(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance, resolved *parameters.Resolved) render.Request {
	return render.Request{
		Body:       template.Spec.GoTemplate,
		Parameters: resolved.Values,
		Instance:   render.Instance{Name: instance.Name, Namespace: instance.Namespace, Labels: instance.Labels},
		Untrusted:  resolved.Untrusted,
		Rotation:   instance.Annotations[v2alpha1.RegenerateAnnotation],
		Nonce:      string(instance.UID),
	}
}
