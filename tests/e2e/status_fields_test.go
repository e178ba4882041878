package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	fieldsResolved = "StatusFieldsResolved=True/Success"
	fieldsFailed   = "StatusFieldsResolved=False/FieldEvaluationFailed"
)

func TestDeclaredFieldsReadTheInstanceAndItsChildren(t *testing.T) {
	ns := parallel(t)
	ns.apply(manifest("Secret", "name: source", "stringData: {password: hunter2}"))
	ns.publish(revert+`parameters: [{name: replicas, value: 2}, {name: host, value: "<db>"}, {name: password, exposeInStatus: true}]
outputs: [{name: port, from: {apiVersion: v1, kind: Service, name: web}, fields: [{name: port, jsonPath: "{.spec.ports[0].port}"}]}]
status:
  fields:
    - {path: endpoint, value: "{{ .metadata.name }}.{{ .instance.namespace }}:{{ .outputs.port.web }}"}
    - {path: database.host, value: "{{ .spec.host }}"}
    - {path: database.wanted, value: "{{ .parameters.replicas }}"}
    - {path: ready, value: "{{ readyReplicas .children.deployment }}", type: int}
    - {path: share, value: "{{ divf (readyReplicas .children.deployments.web) .spec.replicas }}", type: float}
    - {path: applied, value: '{{ eq .status.phase "Ready" }}', type: bool}
    - {path: address, value: "{{ serviceLoadBalancerIP .children.service }}"}
    - {path: secrets, value: "{{ .children.secret.metadata.name }}{{ .children.secret.data }}{{ .spec.password }}{{ .status.fields }}"}
    - {path: starting, value: "yes", when: [{field: children.deployment.status.readyReplicas, notExists: true}]}`,
		balancedService+deployment("name: web", "web", 2, oneContainer)+manifest("Secret", "name: db", "stringData: {password: {{ .parameters.password }}}"))
	app := ns.instantiate("app", "parameters: [{name: password, valueFrom: {secretKeyRef: {name: source, key: password}}}]")
	assert.JSONEq(t, ns.expand(`{"endpoint": "app.$NS:80", "database": {"host": "<db>", "wanted": "2"}, "ready": 0, "share": 0,
		"applied": true, "address": "", "secrets": "db", "starting": "yes"}`), string(app.reaches(fieldsResolved).Fields.Raw))

	playDeployment(ns.object("Deployment", "web"), 1)
	ns.object("Service", "web").patchStatus("status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}")
	app.await(".status.fields.address", "192.0.2.1")
	app.await(".status.fields.share", "0.5")
	assert.Empty(t, app.field(".status.fields.starting"), "a path with no matching entry is removed")

	sent := ns.record()
	app.touch()
	ns.object("Deployment", "web").patchStatus("status: {collisionCount: 1}")
	ns.settle()
	assert.Empty(t, sent().lines(), "nothing that a field shows has changed")

	ns.publish(revert+"parameters: [{name: password}]", configMaps("web"))
	assert.Nil(t, app.ready().Fields)
}

func TestDeclaredFieldsAfterAFailedPass(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert+`parameters: [{name: version, value: "1.25"}]
status:
  fields:
    - {path: version, value: "{{ .spec.version }}"}
    - {path: state, value: "Broken at {{ .spec.version }}", when: [{field: status.phase, equals: Failed}]}
    - {path: state, value: Running}`, configMaps("web")+`{{ if eq .parameters.version "bad" }}{{ fail "no" }}{{ end }}`)
	app.await(".status.fields", `{"state":"Running","version":"1.25"}`)

	ns.instantiate("app", "parameters: [{name: version, value: bad}]")
	app.await(".status.fields", `{"state":"Broken at bad","version":"1.25"}`)
	app.reaches("Ready=False/TemplateExecutionFailed")
}

func TestFrozenInstanceKeepsFieldsThatNeedAnUnrecordedParameter(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(frozen+`parameters: [{name: hidden, value: h}, {name: shown, value: 7, exposeInStatus: true}]
status:
  fields:
    - {path: kept, value: "{{ .spec.hidden }}-{{ readyReplicas .children.deployment }}"}
    - {path: followed, value: "{{ add .spec.shown 1 }}-{{ readyReplicas .children.deployment }}"}`, deployment("name: web", "web", 2, oneContainer))
	app.await(".status.fields", `{"followed":"8-0","kept":"h-0"}`)

	playDeployment(ns.object("Deployment", "web"), 1)
	app.await(".status.fields", `{"followed":"8-1","kept":"h-0"}`)

	ns.instantiate("app", "parameters: [{name: hidden, value: x}, {name: shown, value: 0}]")
	playDeployment(ns.object("Deployment", "web"), 2)
	app.await(".status.fields", `{"followed":"8-2","kept":"h-0"}`)
	app.reaches(fieldsResolved)
}

func TestFieldErrorsShowInTheirCondition(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert+`status:
  fields:
    - {path: sound, value: ok}
    - {path: big, value: "yes", when: [{field: metadata.name, greaterThan: 1}]}
    - {path: big, value: "no"}`, configMaps("web"))
	status := app.reaches(fieldsFailed, `field "big": when[0]: greaterThan: "app" is not a number`)
	assert.JSONEq(t, `{"sound": "ok"}`, string(status.Fields.Raw), "an error is not taken for false")
	assert.EqualValues(t, "Ready", status.Phase)
}

func TestEndlessFieldHoldsUpNeitherReadyNorRepairs(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert+`status: {fields: [{path: never, value: "{{ range 1000000000000 }}{{ end }}"}]}`, configMaps("web"))
	ns.configMap("web").patch("data: {key: edited}")
	ns.configMap("web").await(".data.key", "rendered")
	assert.EqualValues(t, "Ready", app.reaches(fieldsFailed, "--render-timeout").Phase)
}

func TestFaultyDeclaredStatusIsSpecInvalid(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ status, fault string }{
		"leaf and parent": {"fields: [{path: db, value: x}, {path: db.host, value: x}]", "db holds a value and is also the parent of db.host"},
		"unbuilt include": {"include: ./status/fields.yaml", "template-operator build"},
		"the clock":       {"fields: [{path: at, value: '{{ now }}'}]", `function "now" not defined`},
	} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			ns.publish(revert+"status: {"+c.status+"}", configMaps("web")).reaches("Valid=False/SpecInvalid", c.fault)
			assert.EqualValues(t, "Ready", ns.instantiate("app", "").reaches(fieldsFailed, c.fault).Phase)
		})
	}
}

func TestBuildMakesATemplateWithAnIncludeValid(t *testing.T) {
	ns := parallel(t)
	file := filepath.Join(t.TempDir(), "fields.yaml")
	require.NoError(t, os.WriteFile(file, []byte("fields: [{path: first, value: included}]"), 0o600))
	written := templateManifest("app", revert+"status: {include: '"+file+"', fields: [{path: own, value: inline}]}", configMaps("web"))
	ns.apply(ns.cli(written, "build -f -").exits(0).stdout)
	template{ns.object("Template", "app")}.reaches("Valid=True/ValidationSucceeded")
	ns.instantiate("app", "").await(".status.fields", `{"first":"included","own":"inline"}`)
}

func TestIncludeFromFollowsItsConfigMap(t *testing.T) {
	ns := parallel(t)
	tpl := ns.publish(frozen+anywhere+`status:
  includeFrom: {name: shared, key: key}
  fields: [{path: first, value: inline}, {path: own, value: inline}]`, configMaps("web"))
	app := ns.sibling("b").instantiate("app", "")
	tpl.reaches("Valid=False/SpecInvalid", "ConfigMap $NS/shared does not exist")
	app.reaches(fieldsFailed, "ConfigMap $NS/shared does not exist")

	ns.apply(configMap("shared", `"fields: [{path: first, value: included}]"`))
	tpl.reaches("Valid=True/ValidationSucceeded")
	app.await(".status.fields", `{"first":"included","own":"inline"}`)

	ns.apply(configMap("shared", `"fields: [{path: first, valeu: typo}]"`))
	tpl.reaches("Valid=False/SpecInvalid", `unknown field "fields[0].valeu"`)
	assert.JSONEq(t, `{"first": "included", "own": "inline"}`, string(app.reaches(fieldsFailed, "valeu").Fields.Raw))

	ns.apply(manifest("ConfigMap", "name: shared", "data: {other: x}"))
	tpl.reaches("Valid=False/SpecInvalid", `has no key "key"`)

	ns.apply(configMap("shared", `"fields: []"`))
	app.await(".status.fields", `{"first":"inline","own":"inline"}`)
}

func TestRefusedInstanceLearnsNothingOfTheFields(t *testing.T) {
	ns := parallel(t)
	ns.publish(revert+"status: {fields: [{path: private, value: x, when: [{field: metadata.name, exists: true}]}]}", configMaps("web"))
	assert.Nil(t, ns.sibling("b").instantiate("app", "").reaches("Ready=False/NamespaceNotPermitted").Fields)
}

// It is serial, since a status waits only so long for a render worker.
func TestStatusPartsShareOneWrite(t *testing.T) {
	ns := serial(t)
	const described = revert + `outputs: [{name: key, from: {apiVersion: v1, kind: ConfigMap, name: web}, fields: [{name: key, jsonPath: "{.data.key}"}]}]
status: {fields: [{path: key, value: "{{ .children.configmap.data.key }}"}]}`
	sent := ns.record()
	app := ns.deploy(described, configMaps("web"))
	app.reaches(fieldsResolved)
	ns.settle()
	assert.Len(t, sent().to("templateinstances/status"), 2, "one for the kinds before the first apply, and one for all the rest")

	sent = ns.record()
	ns.publish(described, configMap("web", "second"))
	status := app.ready()
	assert.Equal(t, "second", status.Outputs["key"]["web"])
	assert.JSONEq(t, `{"key": "second"}`, string(status.Fields.Raw))
	ns.settle()
	assert.Len(t, sent().to("templateinstances/status"), 1)
}
