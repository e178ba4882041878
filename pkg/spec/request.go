package spec

import (
	"cmp"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/patch"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// Request returns the render for one instance. The engine adds a Helm Template's chart to it.
func Request(template *v2alpha1.Template, instance *v2alpha1.TemplateInstance, resolved *parameters.Resolved) render.Request {
	request := source(template)
	request.Parameters, request.Untrusted = resolved.Values, resolved.Untrusted
	request.Aliases = parameters.AliasesOf(template)
	subject := typedkind.Subject(instance)
	request.Instance = render.Instance{Name: subject.Name, Namespace: subject.Namespace, Labels: subject.Labels}
	request.Rotation, request.Nonce = instance.Annotations[v2alpha1.RegenerateAnnotation], string(instance.UID)
	return request
}

func source(template *v2alpha1.Template) render.Request {
	helm := template.Spec.Helm
	if helm == nil {
		return render.Request{Body: template.Spec.GoTemplate}
	}
	return render.Request{Body: helm.ValuesTemplate, Helm: &render.Helm{
		V4: helm.Version == v2alpha1.HelmV4, ReleaseName: helm.ReleaseName, Patches: patches(helm),
	}}
}

func patches(helm *v2alpha1.HelmSpec) (specs []patch.Spec) {
	if helm == nil {
		return nil
	}
	for _, p := range helm.Patches {
		spec := patch.Spec{Template: p.Patch, Remove: p.Remove, Drop: p.Drop, Optional: p.Optional}
		if p.Target != nil {
			spec.Target = patch.Target(*p.Target)
		}
		specs = append(specs, spec)
	}
	return specs
}

// checkPatches reports the faults in a Template's patches that show without a render worker.
func checkPatches(spec *v2alpha1.TemplateSpec) error {
	_, err := patch.Parse(patches(spec.Helm))
	return err
}

// FailedPath returns the path of the field at which a Template's render has failed.
func FailedPath(template *v2alpha1.Template, err error) string {
	return cmp.Or(render.Field(err), BodyPath(template))
}
