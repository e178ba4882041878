package v1alpha1

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnInstanceDeploysItsTemplateWithItsParameters(t *testing.T) {
	s := parallel(t)
	s.namespace().patch("metadata: {labels: {stakater.com/tenant: blue, example.com/tier: gold}, annotations: {owner: ann}}")
	s.publish(`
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
	app := s.instantiate(`parameters: [{name: CIDR_IP, value: 172.17.0.0/16}, {name: NOTE, value: "x\"\nextra: key\n---\nkind: Secret"}]`)
	app.deployed()

	s.get("networking.k8s.io/v1", "NetworkPolicy", "deny-$NS").is(".spec.ingress[0]",
		`{"from":[{"ipBlock":{"cidr":"172.17.0.0/16"}}],"ports":[{"port":6379,"protocol":"TCP"}]}`)
	s.configMap("text").is(".data", `{"key":"blue gold ann ${PORT} ${HOME}","note":"x\"\nextra: key\n---\nkind: Secret"}`)
	s.configMap("rendered").is(".data.key", "6380 $NS")
	app.is(".status.reason}{.status.message", "")
	assert.NotEmpty(t, app.field(".status.observedAt"))
}

func TestStatusRecordsTheRenderWithoutSecrets(t *testing.T) {
	s := parallel(t)
	s.publish(manifests(secret("login", "hunter2-hunter2"), configMap("web", "first")))
	app := s.instantiate("sync: true")
	app.deployed()
	recorded, hash := app.field(".status.templateManifests"), app.field(".status.templateHash")
	assert.Contains(t, recorded, "key: first")
	assert.Contains(t, recorded, "name: login")
	assert.NotContains(t, app.field(".status"), "hunter2")
	assert.NotContains(t, app.field(".status"), s.secret("login").field(".data.key"))

	s.publish(manifests(secret("login", "another"), configMap("web", "first")))
	s.eventually(func(c *assert.CollectT) { assert.NotEqual(c, hash, app.read(c, ".status.templateHash")) })
	app.is(".status.templateManifests", recorded)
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
			s := parallel(t)
			s.publish(c.template)
			s.instantiate(c.spec).failed(c.reason, c.message)
			s.configMap("web").is(".kind", "absent")
		})
	}
	t.Parallel()
}

func TestAFailedInstanceRetriesWithoutSync(t *testing.T) {
	s := parallel(t)
	s.apply(configMap("web", "foreign"))
	s.publish(manifests(configMap("web", "${TENANT}")))
	app := s.instantiate("")
	app.failed("ErrorReplaceParameters", "has no label")

	s.namespace().patch("metadata: {labels: {stakater.com/tenant: blue}}")
	app.failed("ErrorApplyingResources", "ConfigMap $NS/web: it already exists")
	s.configMap("web").is(".data.key}{.metadata.ownerReferences}{.metadata.labels", "foreign")

	s.configMap("web").delete()
	app.deployed()
	app.is(".status.reason}{.status.message", "")
	s.configMap("web").is(".data.key", "blue")
}

func TestAnInstanceIsPendingWhileAnObjectMustWait(t *testing.T) {
	s := parallel(t)
	s.publish(manifests(configMap("web", "rendered")))
	app := s.instantiate("sync: true")
	app.deployed()
	s.configMap("web").patch("metadata: {finalizers: [example.com/hold]}")
	s.configMap("web").delete()
	app.await(".status.status", "")
	assert.Contains(t, app.field(".status.message"), "example.com/hold")
	s.configMap("web").patch("metadata: {finalizers: null}")
	app.deployed()
}

func TestTheTemplateOfAnInstanceIsImmutable(t *testing.T) {
	s := parallel(t)
	s.publish("")
	s.apply(header("Template", "$NS-other"))
	require.ErrorContains(t, s.instantiate("").tryPatch("spec: {template: $NS-other}"), "spec.template is immutable")
}
