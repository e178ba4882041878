package v1alpha1

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestAnInstanceDeploysItsTemplateWithItsParameters(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Self().Patch("metadata: {labels: {stakater.com/tenant: blue, example.com/tier: gold}, annotations: {owner: ann}}")
	publish(ns, `
spec: {}
parameters:
  - {name: CIDR_IP, value: 10.0.0.0/8}
  - {name: PORT, value: "6379", validation: "^[0-9]+$"}
  - {name: NOTE}
resources:
  manifests:
    - apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {name: "deny-${namespace}"}
      spec:
        podSelector: {}
        ingress: [{from: [{ipBlock: {cidr: "${{CIDR_IP}}"}}], ports: [{port: "${{PORT}}"}]}]
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: text}
      data:
        key: "${TENANT} ${namespace.metadata.labels.example.com/tier} ${namespace.metadata.annotations.owner} $${PORT} ${HOME}"
        note: ${NOTE}
  gotemplate: |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: rendered}
    data: {key: "{{ .PORT | add1 }} {{ .NAMESPACE }}"}`)
	app := instantiate(ns, `parameters: [{name: CIDR_IP, value: 172.17.0.0/16}, {name: NOTE, value: "x\"\nextra: key\n---\nkind: Secret"}]`)
	awaitDeployed(app)

	ns.ObjectOf("networking.k8s.io/v1", "NetworkPolicy", "deny-$NS").AssertField(".spec.ingress[0]",
		`{"from":[{"ipBlock":{"cidr":"172.17.0.0/16"}}],"ports":[{"port":6379,"protocol":"TCP"}]}`)
	ns.ConfigMap("text").AssertField(".data", `{"key":"blue gold ann ${PORT} ${HOME}","note":"x\"\nextra: key\n---\nkind: Secret"}`)
	ns.ConfigMap("rendered").AssertField(".data.key", "6380 $NS")
	app.AssertField(".status.reason}{.status.message", "")
	assert.NotEmpty(t, app.Field(".status.observedAt"))
}

func TestStatusRecordsTheRenderWithoutSecrets(t *testing.T) {
	ns := framework.Parallel(t)
	publish(ns, manifests(secret("login", "hunter2-hunter2"), configMap("web", "first")))
	app := instantiate(ns, "sync: true")
	awaitDeployed(app)
	recorded, hash := app.Field(".status.templateManifests"), app.Field(".status.templateHash")
	assert.Contains(t, recorded, "key: first")
	assert.Contains(t, recorded, "name: login")
	assert.NotContains(t, app.Field(".status"), "hunter2")
	assert.NotContains(t, app.Field(".status"), ns.Object("Secret", "login").Field(".data.key"))

	publish(ns, manifests(secret("login", "another"), configMap("web", "first")))
	app.AwaitChange(".status.templateHash", hash)
	app.AssertField(".status.templateManifests", recorded)
}

func TestEachFailureHasItsReason(t *testing.T) {
	goTemplate := func(body string) string { return "parameters: [{name: A}]\nresources:\n  gotemplate: |\n    " + body }
	for name, c := range map[string]struct{ template, spec, reason, message string }{
		"undeclared": {manifests(configMap("web", "")), "parameters: [{name: OTHER, value: x}]", "ErrorReplaceParameters", `"OTHER"`},
		"required":   {"parameters: [{name: A, required: true}]\n" + manifests(configMap("web", "")), "", "ErrorReplaceParameters", "required"},
		"validation": {
			"parameters: [{name: A, validation: '^[0-9]+$'}]\n" + manifests(configMap("web", "")), "parameters: [{name: A, value: two}]",
			"ErrorReplaceParameters", "^[0-9]+$",
		},
		"no tenant": {manifests(configMap("web", "${TENANT}")), "", "ErrorReplaceParameters", "stakater.com/tenant"},
		"injection": {
			goTemplate("apiVersion: v1\n    kind: ConfigMap\n    metadata: {name: web}\n    data:\n      key: {{ .A }}"),
			`parameters: [{name: A, value: "x\n  extra: key"}]`, "ErrorReplaceParameters", "line break",
		},
		"execution": {goTemplate(`{{ fail "rendered nothing" }}`), "", "ErrorRenderingGoTemplate", "rendered nothing"},
		"syntax":    {goTemplate(`{{ if }}`), "", "ErrorRenderingGoTemplate", "missing value"},
		"not YAML":  {goTemplate(`a: [{{ "b" }}`), "", "ErrorParsingGoTemplate", "invalid YAML"},
		"no object": {goTemplate(`a: {{ "b" }}`), "", "ErrorParsingGoTemplate", "apiVersion is missing"},
		"no source": {"resources: {resourceMappings: {secrets: [{name: none, namespace: default}]}}", "", "ErrorMappingResources", "Secret default/none"},
		"no name":   {manifests("{apiVersion: v1, kind: ConfigMap}"), "", "ErrorParsingManifests", "resources.manifests[0]"},
		"no right": {
			manifests("{apiVersion: v1, kind: PodTemplate, metadata: {name: web}}"), "", "ErrorApplyingResources", `resources: ["podtemplates"]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			publish(ns, c.template)
			awaitFailure(instantiate(ns, c.spec), c.reason, c.message)
			ns.ConfigMap("web").AssertAbsent()
		})
	}
	t.Parallel()
}

func TestAFailedInstanceRetriesWithoutSync(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(configMap("web", "foreign"))
	publish(ns, manifests(configMap("web", "${TENANT}")))
	app := instantiate(ns, "")
	awaitFailure(app, "ErrorReplaceParameters", "has no label")

	ns.Self().Patch("metadata: {labels: {stakater.com/tenant: blue}}")
	awaitFailure(app, "ErrorApplyingResources", "ConfigMap $NS/web: it already exists")
	ns.ConfigMap("web").AssertField(".data.key}{.metadata.ownerReferences}{.metadata.labels", "foreign")

	ns.ConfigMap("web").Delete()
	awaitDeployed(app)
	app.AssertField(".status.reason}{.status.message", "")
	ns.ConfigMap("web").AssertField(".data.key", "blue")
}

func TestAnInstanceIsPendingWhileAnObjectMustWait(t *testing.T) {
	ns := framework.Parallel(t)
	publish(ns, manifests(configMap("web", "rendered")))
	app := instantiate(ns, "sync: true")
	awaitDeployed(app)
	ns.ConfigMap("web").Patch("metadata: {finalizers: [example.com/hold]}")
	ns.ConfigMap("web").Delete()
	app.Await(".status.status", "")
	assert.Contains(t, app.Field(".status.message"), "example.com/hold")
	ns.ConfigMap("web").Patch("metadata: {finalizers: null}")
	awaitDeployed(app)
}

func TestTheTemplateOfAnInstanceIsImmutable(t *testing.T) {
	ns := framework.Parallel(t)
	publish(ns, "")
	ns.Apply(header("Template", "$NS-other"))
	require.ErrorContains(t, instantiate(ns, "").TryPatch("spec: {template: $NS-other}"), "spec.template is immutable")
}
