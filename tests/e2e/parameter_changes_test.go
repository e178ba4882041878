package e2e

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

const parametersResolved = "ParametersValid=True/AllParametersResolved"

func TestARenamedParameterKeepsItsInstancesAndSetsWorking(t *testing.T) {
	ns := framework.Parallel(t)
	shop := tenants(ns, "shop")[0]
	body := func(name string) string {
		return strings.ReplaceAll(framework.ConfigMap("'{{ .parameters.NAME }}-a'", "{{ randAlpha 20 | quote }}")+
			framework.ConfigMap("'{{ .parameters.NAME }}-b'", "{{ randAlpha 20 | quote }}"), "NAME", name)
	}
	ns.Publish(framework.Anywhere+framework.Revert+"parameters: [{name: app, required: true}, {name: debug}]", body("app"))
	ns.Apply(framework.ConfigMap("source", "web"))
	spec := framework.Sourced(framework.FromConfigMapKey("app", "source"), "name: debug, value: true")
	app := ns.Instantiate("app", spec)
	app.Ready()
	generated := ns.ConfigMap("web-a").Field(".data.key")

	const second = framework.Anywhere + framework.Revert + `version: '2'
parameters: [{name: title, aliases: [app], required: true}, {name: debug, deprecated: "it does\anothing"}]`
	const renamed, deprecated = `parameter "app": has been renamed; call it "title"`, `parameter "debug": is deprecated: it does nothing`
	ns.Diff(second, body("title"), "").Exits(1, "$NS/app: "+renamed, deprecated)
	ns.Publish(second, body("title"))
	app.Reaches(parametersResolved, renamed, deprecated)
	assert.Equal(t, "title", app.Ready().ResolvedParameters[0].Name)
	ns.ConfigMap("web-a").AssertField(".data.key", generated)
	ns.ConfigMap("source").Patch("data: {key: moved}")
	ns.ConfigMap("moved-a").Await(".data.key", generated)

	admin := ns.Actor("$NS-admin", "system:masters")
	instance := framework.InstanceManifest("second", "parameters: [{name: app, value: second}, {name: debug, value: true}]")
	set := framework.SetManifest("rails", "parameters: [{name: title, value: base}]\n"+
		"overrides: [{namespaces: ["+shop.Name+"], parameters: [{name: app, value: own}]}]")
	ns.CLI(instance+set, "diff -n $NS -f -").Exits(1, "TemplateInstance $NS/second: "+renamed, deprecated, "spec.overrides[0].parameters: "+renamed).
		Without("/rails: " + renamed)
	require.NoError(t, admin.Apply(instance+set))
	assert.ElementsMatch(t, []string{renamed, deprecated, "spec.overrides[0].parameters: " + renamed}, *admin.Warnings)
	shop.Instance("rails").Ready()
	shop.ConfigMap("own-a").AssertAlive()

	// A set that stays on this version keeps its aliases when the next one drops them.
	rails := ns.Object("TemplateInstanceSet", "rails")
	rails.Patch("spec: {templateRef: {version: '2'}}")
	ns.Publish(framework.Anywhere+framework.Revert+"version: '3'\nparameters: [{name: title, required: true}]", body("title"))
	app.Reaches("ParametersValid=False/InvalidParameter", `"app": is unknown`)
	rails.Patch("spec: {overrides: [{namespaces: [" + shop.Name + "], parameters: [{name: app, value: pinned}]}]}")
	shop.ConfigMap("pinned-a").Await(".metadata.name", "pinned-a")
}

func TestAValueThatBreaksTheSchemaRunsNoHook(t *testing.T) {
	ns := framework.Parallel(t)
	files := maps.Clone(framework.GreetingChart)
	files["templates/hooks.yaml"] = hookJob(hookMetadata("migrate", "pre-install", 0, ""), "")
	ns.PublishChart(framework.Revert+"parameters: [{name: replicas, required: true, schema: {type: integer, minimum: 1}}]\n",
		ns.ServedChart(files)+framework.ValuesTemplate("greeting: {{ .parameters.replicas | quote }}"))

	ns.Instantiate("app", "parameters: [{name: replicas, value: 1.5}]").
		Reaches("ParametersValid=False/InvalidParameter", `parameter "replicas": 1.5 does not fit the schema: it must be of type integer`)
	ns.Object("Job", "migrate").AssertAbsent()

	ns.Instantiate("app", `parameters: [{name: replicas, value: "3"}]`).Reaches(waitingForHook, "migrate")
	ns.Object("Job", "migrate").AssertAlive()
}

func TestATemplateWithoutADryRunWarnsOfMisspeltParameters(t *testing.T) {
	ns := framework.Parallel(t)
	const spec, misspelt = "parameters: [{name: image, aliases: [img], required: true}]\n", `reads the parameter "imgae", which the Template does not declare`
	body := framework.ConfigMap("web", "{{ .parameters.imgae | quote }}")
	ns.Diff(spec, body, "").Exits(1, misspelt)

	admin := ns.Actor("$NS-admin", "system:masters")
	require.NoError(t, admin.Apply(framework.TemplateManifest("app", spec, body)))
	assert.Contains(t, strings.Join(*admin.Warnings, "\n"), misspelt)
	ns.Template("app").Reaches("DryRunRendered=False/DryRunSkipped", misspelt)
	ns.Template("app").Reaches("Valid=True/ValidationSucceeded", misspelt)

	const status = `status: {fields: [{path: a, value: '{{ .spec.image }}{{ .spec.tag }}', when: [{field: parameters.img, exists: true}]}]}` + "\n"
	ns.PublishChart(spec+status, ns.ServedChart(framework.GreetingChart)+"patches: [{patch: 'data: {a: {{ .parameters.tga }} }'}]\n"+
		framework.ValuesTemplate("greeting: {{ .parameters.imgae }}"))
	ns.Template("app").Reaches("DryRunRendered=False/DryRunSkipped",
		"spec.helm.valuesTemplate: line 1 "+misspelt, `spec.helm.patches[0].patch: line 1 reads the parameter "tga"`,
		`spec.status: a field or check reads the parameter "img", which is only an alias`, `a field or check reads the parameter "tag"`)
}
