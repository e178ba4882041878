package spec

import (
	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/render"
)

// Request returns the render for one instance. A Helm Template's request also needs UseChart.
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

// UseChart completes the request of a Helm Template. Without a catalog, the chart sees Helm's defaults.
func UseChart(request *render.Request, chart *charts.Chart, catalog *discovery.Catalog) {
	request.Helm.Archive, request.Helm.Digest = chart.Archive, chart.Digest
	if catalog != nil {
		request.Helm.KubeVersion, request.Helm.APIVersions = catalog.Capabilities()
	}
}
