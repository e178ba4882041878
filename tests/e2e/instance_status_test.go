package e2e

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

func TestStatusOfAReadyInstance(t *testing.T) {
	ns := parallel(t)
	ns.publish(revert+anywhere+`parameters:
  - {name: shown, value: 3, exposeInStatus: true}
  - {name: hidden, value: x}`, configMaps("web")+deployment("name: web", "web", 1, oneContainer))
	tenant := ns.sibling("b")
	app := tenant.instantiate("app", "parameters: [{name: shown, value: 4}]")

	status := app.ready()
	assert.ElementsMatch(t, []string{
		"TemplateResolved=True/Success",
		"TargetNamespaceAllowed=True/Success",
		"ParametersValid=True/AllParametersResolved",
		"Rendered=True/Success",
		"Applied=True/Success",
		"Synced=True/SyncActive",
		"Ready=True/Reconciled",
		"Healthy=False/Progressing",
	}, summaries(status.Conditions))
	assert.Equal(t, &v2alpha1.ResolvedTemplateRef{Name: "app", Namespace: ns.name, Generation: 1}, status.ResolvedTemplateRef)
	assert.ElementsMatch(t, []v2alpha1.ResolvedParameter{{Name: "shown", Value: "4"}, {Name: "hidden"}}, status.ResolvedParameters)
	assert.ElementsMatch(t, []v2alpha1.ResourceReference{
		{APIVersion: "v1", Kind: "ConfigMap", Name: "web", Namespace: tenant.name},
		{APIVersion: "apps/v1", Kind: "Deployment", Name: "web", Namespace: tenant.name, ObservedGeneration: 1},
	}, status.RenderedResources)
	assert.ElementsMatch(t, []string{"/v1/ConfigMap", "apps/v1/Deployment"}, status.TrackedGVKs)
	assert.NotNil(t, status.FirstAppliedAt)
	assert.Equal(t, []string{prefix + "template-instance"}, app.get().GetFinalizers())

	assert.Equal(t, "rendered", tenant.configMap("web").field(".data.key"))
	ns.configMap("web").assertAbsent()
}

func TestInstanceWaitsForItsTemplate(t *testing.T) {
	ns := parallel(t)
	app := ns.instantiate("app", "")
	app.reaches("TemplateResolved=False/TemplateNotFound", "$NS", "app")

	ns.publish("", configMaps("web"))
	status := app.ready()
	assert.Equal(t, ns.name, status.ResolvedTemplateRef.Namespace, "templateRef.namespace defaults to the instance's")
	assert.Equal(t, "1", app.field(".metadata.generation"), "the operator never writes a spec")
	ns.configMap("web").assertAlive()
}

func TestStatusListsAtMost500Objects(t *testing.T) {
	ns := parallel(t)
	many := "{{ range until 505 }}\n" + configMaps("'cm-{{ . }}'") + "{{ end }}\n"
	ns.publish(revert, many+rejectedConfigMap("zz-last"))
	app := ns.instantiate("app", "")

	status := app.reaches("Applied=False/ApplyFailed", "zz-last")
	assert.EqualValues(t, 506, status.RenderedCount)
	assert.Equal(t, []string{"ConfigMap/zz-last"}, failedResources(status))

	// The walker knows the objects that the list has no room for.
	ns.publish(revert, configMaps("cm-0"))
	assert.EqualValues(t, 1, app.ready().RenderedCount)
	assert.Equal(t, "configmap/cm-0\n", ns.kubectl("get", "configmaps", "--output=name"))
}

func TestLongMessageIsCutOnACharacterBoundary(t *testing.T) {
	ns := parallel(t)
	ns.publish("", `{{ fail (repeat 20000 "€") }}`)

	status := ns.instantiate("app", "").reaches("Rendered=False/TemplateExecutionFailed", "€€€")
	assert.LessOrEqual(t, len(message(status.Conditions, "Rendered")), 32768)
	assert.NotContains(t, message(status.Conditions, "Rendered"), string(utf8.RuneError))
}
