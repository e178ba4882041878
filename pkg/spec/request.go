package spec

import (
	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/render"
)

// Request returns the render for one instance. The engine adds a Helm Template's chart to it.
func Request(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance, resolved *parameters.Resolved) render.Request {
	request := source(template)
	request.Parameters, request.Untrusted = resolved.Values, resolved.Untrusted
	request.Instance = render.Instance{Name: instance.Name, Namespace: instance.Namespace, Labels: instance.Labels}
	request.Rotation, request.Nonce = instance.Annotations[v2alpha1.RegenerateAnnotation], string(instance.UID)
	return request
}

func source(template *v2alpha1.Template) render.Request {
	helm := template.Spec.Helm
	if helm == nil {
		return render.Request{Body: template.Spec.GoTemplate}
	}
	return render.Request{Body: helm.ValuesTemplate, Helm: &render.Helm{V4: helm.Version == v2alpha1.HelmV4, ReleaseName: helm.ReleaseName}}
}
