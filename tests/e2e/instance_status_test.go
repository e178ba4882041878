package e2e

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
)

func TestStatusOfAReadyInstance(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert+framework.Anywhere+`parameters:
  - {name: shown, value: 3, exposeInStatus: true}
  - {name: hidden, value: x}`, framework.ConfigMaps("web")+framework.Deployment("name: web", "web", 1, framework.OneContainer))
	tenant := ns.Sibling("b")
	app := tenant.Instantiate("app", "parameters: [{name: shown, value: 4}]")

	status := app.Ready()
	assert.ElementsMatch(t, []string{
		"TemplateResolved=True/Success",
		"TargetNamespaceAllowed=True/Success",
		"ParametersValid=True/AllParametersResolved",
		"Rendered=True/Success",
		"Applied=True/Success",
		"Synced=True/SyncActive",
		"Ready=True/Reconciled",
		"Healthy=False/Progressing",
	}, framework.Summaries(status.Conditions))
	assert.Equal(t, &v2alpha1.ResolvedTemplateRef{Name: "app", Namespace: ns.Name, Generation: 1}, status.ResolvedTemplateRef)
	assert.ElementsMatch(t, []v2alpha1.ResolvedParameter{{Name: "shown", Value: "4"}, {Name: "hidden"}}, status.ResolvedParameters)
	assert.ElementsMatch(t, []v2alpha1.ResourceReference{
		{APIVersion: "v1", Kind: "ConfigMap", Name: "web", Namespace: tenant.Name},
		{APIVersion: "apps/v1", Kind: "Deployment", Name: "web", Namespace: tenant.Name, ObservedGeneration: 1},
	}, status.RenderedResources)
	assert.ElementsMatch(t, []string{"/v1/ConfigMap", "apps/v1/Deployment"}, status.TrackedGVKs)
	assert.NotNil(t, status.FirstAppliedAt)
	assert.Equal(t, []string{framework.Prefix + "template-instance"}, app.Get().GetFinalizers())

	assert.Equal(t, "rendered", tenant.ConfigMap("web").Field(".data.key"))
	ns.ConfigMap("web").AssertAbsent()
}

func TestInstanceWaitsForItsTemplate(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Instantiate("app", "")
	app.Reaches("TemplateResolved=False/TemplateNotFound", "$NS", "app")

	ns.Publish("", framework.ConfigMaps("web"))
	status := app.Ready()
	assert.Equal(t, ns.Name, status.ResolvedTemplateRef.Namespace, "templateRef.namespace defaults to the instance's")
	assert.Equal(t, "1", app.Field(".metadata.generation"), "the operator never writes a spec")
	ns.ConfigMap("web").AssertAlive()
}

func TestStatusListsAtMost500Objects(t *testing.T) {
	ns := framework.Parallel(t)
	many := "{{ range until 505 }}\n" + framework.ConfigMaps("'cm-{{ . }}'") + "{{ end }}\n"
	ns.Publish(framework.Revert, many+framework.RejectedConfigMap("zz-last"))
	app := ns.Instantiate("app", "")

	status := app.Reaches("Applied=False/ApplyFailed", "zz-last")
	assert.EqualValues(t, 506, status.RenderedCount)
	assert.Equal(t, []string{"ConfigMap/zz-last"}, framework.FailedResources(status))

	// The walker knows the objects that the list has no room for.
	ns.Publish(framework.Revert, framework.ConfigMaps("cm-0"))
	assert.EqualValues(t, 1, app.Ready().RenderedCount)
	assert.Equal(t, "configmap/cm-0\n", ns.Kubectl("get", "configmaps", "--output=name"))
}

func TestLongMessageIsCutOnACharacterBoundary(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish("", `{{ fail (repeat 20000 "€") }}`)

	status := ns.Instantiate("app", "").Reaches("Rendered=False/TemplateExecutionFailed", "€€€")
	assert.LessOrEqual(t, len(framework.Message(status.Conditions, "Rendered")), 32768)
	assert.NotContains(t, framework.Message(status.Conditions, "Rendered"), string(utf8.RuneError))
}
