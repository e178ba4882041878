package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	fieldsResolved = "StatusFieldsResolved=True/Success"
	fieldsFailed   = "StatusFieldsResolved=False/FieldEvaluationFailed"
)

// It is serial, since a status that waits too long for a render worker is written to say so.
func TestDeclaredFieldsReadTheInstanceAndItsChildren(t *testing.T) {
	ns := framework.Serial(t)
	ns.Apply(framework.Manifest("Secret", "name: source", "stringData: {password: hunter2}"))
	ns.Publish(framework.Revert+`parameters: [{name: replicas, value: 2}, {name: host, value: "<db>"}, {name: password, exposeInStatus: true}]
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
		balancedService+framework.Deployment("name: web", "web", 2, framework.OneContainer)+framework.Manifest("Secret", "name: db", "stringData: {password: {{ .parameters.password }}}"))
	app := ns.Instantiate("app", "parameters: [{name: password, valueFrom: {secretKeyRef: {name: source, key: password}}}]")
	assert.JSONEq(t, ns.Expand(`{"endpoint": "app.$NS:80", "database": {"host": "<db>", "wanted": "2"}, "ready": 0, "share": 0,
		"applied": true, "address": "", "secrets": "db", "starting": "yes"}`), string(app.Reaches(fieldsResolved).Fields.Raw))

	playDeployment(ns.Object("Deployment", "web"), 1)
	ns.Object("Service", "web").PatchStatus("status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}")
	app.Await(".status.fields.address", "192.0.2.1")
	app.Await(".status.fields.share", "0.5")
	assert.Empty(t, app.Field(".status.fields.starting"), "a path with no matching entry is removed")

	sent := ns.RecordRequests()
	app.Touch()
	ns.Object("Deployment", "web").PatchStatus("status: {collisionCount: 1}")
	ns.Settle()
	assert.Empty(t, sent().Lines(), "nothing that a field shows has changed")

	ns.Publish(framework.Revert+"parameters: [{name: password}]", framework.ConfigMaps("web"))
	assert.Nil(t, app.Ready().Fields)
}

func TestDeclaredFieldsAfterAFailedReconcile(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert+`parameters: [{name: version, value: "1.25"}]
status:
  fields:
    - {path: version, value: "{{ .spec.version }}"}
    - {path: state, value: "Broken at {{ .spec.version }}", when: [{field: status.phase, equals: Failed}]}
    - {path: state, value: Running}`, framework.ConfigMaps("web")+`{{ if eq .parameters.version "bad" }}{{ fail "no" }}{{ end }}`)
	app.Await(".status.fields", `{"state":"Running","version":"1.25"}`)

	ns.Instantiate("app", "parameters: [{name: version, value: bad}]")
	app.Await(".status.fields", `{"state":"Broken at bad","version":"1.25"}`)
	app.Reaches("Ready=False/TemplateExecutionFailed")
}

func TestFrozenInstanceKeepsFieldsThatNeedAnUnrecordedParameter(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Frozen+`parameters: [{name: hidden, value: h}, {name: shown, value: 7, exposeInStatus: true}]
status:
  fields:
    - {path: kept, value: "{{ .spec.hidden }}-{{ readyReplicas .children.deployment }}"}
    - {path: followed, value: "{{ add .spec.shown 1 }}-{{ readyReplicas .children.deployment }}"}`, framework.Deployment("name: web", "web", 2, framework.OneContainer))
	app.Await(".status.fields", `{"followed":"8-0","kept":"h-0"}`)

	playDeployment(ns.Object("Deployment", "web"), 1)
	app.Await(".status.fields", `{"followed":"8-1","kept":"h-0"}`)

	ns.Instantiate("app", "parameters: [{name: hidden, value: x}, {name: shown, value: 0}]")
	playDeployment(ns.Object("Deployment", "web"), 2)
	app.Await(".status.fields", `{"followed":"8-2","kept":"h-0"}`)
	app.Reaches(fieldsResolved)
}

func TestFieldErrorsShowInTheirCondition(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert+`status:
  fields:
    - {path: sound, value: ok}
    - {path: big, value: "yes", when: [{field: metadata.name, greaterThan: 1}]}
    - {path: big, value: "no"}`, framework.ConfigMaps("web"))
	status := app.Reaches(fieldsFailed, `field "big": when[0]: greaterThan: "app" is not a number`)
	assert.JSONEq(t, `{"sound": "ok"}`, string(status.Fields.Raw), "an error is not taken for false")
	assert.EqualValues(t, "Ready", status.Phase)
}

func TestEndlessFieldHoldsUpNeitherReadyNorRepairs(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert+`status: {fields: [{path: never, value: "{{ range 1000000000000 }}{{ end }}"}]}`, framework.ConfigMaps("web"))
	ns.ConfigMap("web").Patch("data: {key: edited}")
	ns.ConfigMap("web").Await(".data.key", "rendered")
	assert.EqualValues(t, "Ready", app.Reaches(fieldsFailed, "--render-timeout").Phase)
}

func TestFaultyDeclaredStatusIsSpecInvalid(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ status, fault string }{
		"leaf and parent": {"fields: [{path: db, value: x}, {path: db.host, value: x}]", "db holds a value and is also the parent of db.host"},
		"unbuilt include": {"include: ./status/fields.yaml", "template-operator build"},
		"the clock":       {"fields: [{path: at, value: '{{ now }}'}]", `function "now" not defined`},
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Publish(framework.Revert+"status: {"+c.status+"}", framework.ConfigMaps("web")).Reaches("Valid=False/SpecInvalid", c.fault)
			assert.EqualValues(t, "Ready", ns.Instantiate("app", "").Reaches(fieldsFailed, c.fault).Phase)
		})
	}
}

func TestBuildMakesATemplateWithAnIncludeValid(t *testing.T) {
	ns := framework.Parallel(t)
	file := filepath.Join(t.TempDir(), "fields.yaml")
	require.NoError(t, os.WriteFile(file, []byte("fields: [{path: first, value: included}]"), 0o600))
	written := framework.TemplateManifest("app", framework.Revert+"status: {include: '"+file+"', fields: [{path: own, value: inline}]}", framework.ConfigMaps("web"))
	ns.Apply(ns.CLI(written, "build -f -").Exits(0).Stdout)
	ns.Template("app").Reaches("Valid=True/ValidationSucceeded")
	ns.Instantiate("app", "").Await(".status.fields", `{"first":"included","own":"inline"}`)
}

func TestIncludeFromFollowsItsConfigMap(t *testing.T) {
	ns := framework.Parallel(t)
	tpl := ns.Publish(framework.Frozen+framework.Anywhere+`status:
  includeFrom: {name: shared, key: key}
  fields: [{path: first, value: inline}, {path: own, value: inline}]`, framework.ConfigMaps("web"))
	app := ns.Sibling("b").Instantiate("app", "")
	tpl.Reaches("Valid=False/SpecInvalid", "ConfigMap $NS/shared does not exist")
	app.Reaches(fieldsFailed, "ConfigMap $NS/shared does not exist")

	ns.Apply(framework.ConfigMap("shared", `"fields: [{path: first, value: included}]"`))
	tpl.Reaches("Valid=True/ValidationSucceeded")
	app.Await(".status.fields", `{"first":"included","own":"inline"}`)

	ns.Apply(framework.ConfigMap("shared", `"fields: [{path: first, valeu: typo}]"`))
	tpl.Reaches("Valid=False/SpecInvalid", `unknown field "fields[0].valeu"`)
	assert.JSONEq(t, `{"first": "included", "own": "inline"}`, string(app.Reaches(fieldsFailed, "valeu").Fields.Raw))

	ns.Apply(framework.Manifest("ConfigMap", "name: shared", "data: {other: x}"))
	tpl.Reaches("Valid=False/SpecInvalid", `has no key "key"`)

	ns.Apply(framework.ConfigMap("shared", `"fields: []"`))
	app.Await(".status.fields", `{"first":"inline","own":"inline"}`)
}

func TestRefusedInstanceLearnsNothingOfTheFields(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert+"status: {fields: [{path: private, value: x, when: [{field: metadata.name, exists: true}]}]}", framework.ConfigMaps("web"))
	assert.Nil(t, ns.Sibling("b").Instantiate("app", "").Reaches("Ready=False/NamespaceNotPermitted").Fields)
}

// It is serial, since a status waits only so long for a render worker.
func TestStatusPartsShareOneWrite(t *testing.T) {
	ns := framework.Serial(t)
	const described = framework.Revert + `outputs: [{name: key, from: {apiVersion: v1, kind: ConfigMap, name: web}, fields: [{name: key, jsonPath: "{.data.key}"}]}]
status: {fields: [{path: key, value: "{{ .children.configmap.data.key }}"}]}`
	sent := ns.RecordRequests()
	app := ns.Deploy(described, framework.ConfigMaps("web"))
	app.Reaches(fieldsResolved)
	ns.Settle()
	assert.Len(t, sent().To("templateinstances/status"), 2, "one for the kinds before the first apply, and one for all the rest")

	sent = ns.RecordRequests()
	ns.Publish(described, framework.ConfigMap("web", "second"))
	status := app.Ready()
	assert.Equal(t, "second", status.Outputs["key"]["web"])
	assert.JSONEq(t, `{"key": "second"}`, string(status.Fields.Raw))
	ns.Settle()
	assert.Len(t, sent().To("templateinstances/status"), 1)
}
