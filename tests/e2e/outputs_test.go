package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	outputsResolved = "OutputsResolved=True/Success"
	outputsFailed   = "OutputsResolved=False/OutputResolutionFailed"
)

var balancedService = framework.Manifest("Service", "name: web", "spec: {type: LoadBalancer, ports: [{name: http, port: 80}, {name: admin, port: 81}]}")

func TestOutputsFollowLiveObjects(t *testing.T) {
	t.Parallel()
	const outputs = `parameters: [{name: service, value: web, exposeInStatus: true}]
outputs:
  - name: address
    from: {apiVersion: v1, kind: Service, name: "{.parameters.service}"}
    fields:
      - {name: ip, jsonPath: "{.status.loadBalancer.ingress[0].ip}"}
      - {name: ips, jsonPath: "{.status.loadBalancer.ingress[*].ip}"}
  - name: ports
    from: {apiVersion: v1, kind: Service, name: web}
    forEach: "{.spec.ports}"
    keyTemplate: "{.__index}-{.name}"
    fields: [{name: port, jsonPath: "{.port}"}]
  - name: settings
    fromAll: {apiVersion: v1, kind: ConfigMap}
    fields: [{name: setting, jsonPath: "{.data.key}"}]`
	for name, mode := range map[string]string{"revert": framework.Revert, "frozen": framework.Frozen} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Sibling("b")
			ns.Apply(framework.ConfigMaps("foreign"))
			app := ns.Deploy(mode+outputs, balancedService+framework.ConfigMaps("a", "b, namespace: $NS-b"))
			want := map[string]map[string]string{
				"ips":     {"web": "[]"},
				"port":    {"0-http": "80", "1-admin": "81"},
				"setting": {ns.Name + "/a": "rendered", ns.Name + "-b/b": "rendered"},
			}
			status := app.Reaches(outputsFailed, `output "address"`, `field "ip"`, "matches nothing")
			assert.Equal(t, want, status.Outputs, "the rest are published")
			assert.EqualValues(t, "Ready", status.Phase)

			// A time in the past shows whether the operator moves it, without waiting for the clock.
			app.PatchStatus(`status: {outputsObservedAt: "2020-01-01T00:00:00Z"}`)
			ns.Instantiate("app", "parameters: [{name: service, value: web}]")
			assert.Equal(t, 2020, app.Reaches(outputsFailed).OutputsObservedAt.Year(), "status was written, and no value changed")

			ns.Object("Service", "web").PatchStatus("status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}")
			status = app.Reaches(outputsResolved)
			want["ip"], want["ips"] = map[string]string{"web": "192.0.2.1"}, map[string]string{"web": `["192.0.2.1"]`}
			assert.Equal(t, want, status.Outputs)
			assert.NotEqual(t, 2020, status.OutputsObservedAt.Year())

			ns.Publish(mode+"parameters: [{name: service}]", balancedService)
			app.Await(".status.outputs", "")
			assert.Empty(t, framework.Message(app.Reaches("Ready=True/Reconciled").Conditions, "OutputsResolved"))
		})
	}
}

func TestOutputsReadOnlyWhatTheInstanceOwns(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert+`outputs:
  - {name: copied, from: {apiVersion: v1, kind: ConfigMap, name: copy}, fields: [{name: stolen, jsonPath: "{.data.key}"}]}
  - {name: all, fromAll: {apiVersion: v1, kind: ConfigMap}, keyTemplate: "{.data.key}", fields: [{name: name, jsonPath: "{.metadata.name}"}]}`,
		framework.ConfigMaps("a", "b"))
	ns.Restore(ns.ConfigMap("a").Get(), "copy")
	ns.Settle()

	status := app.Reaches(outputsFailed, `output "copied": the instance has no ConfigMap "copy"`, `output "all"`, `duplicate key "rendered"`)
	assert.Equal(t, map[string]map[string]string{"name": {"rendered": "a"}}, status.Outputs)
}

func TestOutputsOfASecretAreRefusedAtAdmission(t *testing.T) {
	ns := framework.Parallel(t)
	for _, source := range []string{"from: {apiVersion: v1, kind: Secret, name: db}", "fromAll: {apiVersion: v1, kind: Secret}"} {
		err := ns.TryApply(framework.Manifest("Template", "name: app",
			"spec: {gotemplate: '#', outputs: [{name: db, "+source+", fields: [{name: data, jsonPath: '{.data}'}]}]}"))
		assert.ErrorContains(t, err, "outputs cannot read a Secret")
	}
}

func TestFaultyOutputsInvalidateTheTemplateAndStopNoInstance(t *testing.T) {
	t.Parallel()
	const sound = `parameters: [{name: hidden, value: web}]
outputs:
  - {name: first, from: {apiVersion: v1, kind: ConfigMap, name: web}, fields: [{name: key, jsonPath: "{.data.key}"}]}
`
	for name, c := range map[string]struct{ entry, fault string }{
		"a field name is repeated": {
			`{name: second, fromAll: {apiVersion: v1, kind: ConfigMap}, fields: [{name: key, jsonPath: "{.kind}"}]}`,
			`output "first" already has a field of that name`,
		},
		"a frozen instance would forget a parameter": {
			`{name: second, from: {apiVersion: v1, kind: ConfigMap, name: "{.parameters.hidden}"}, fields: [{name: kind, jsonPath: "{.kind}"}]}`,
			`set exposeInStatus: true on parameter "hidden"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Publish(framework.Frozen+sound+"  - "+c.entry, framework.ConfigMaps("web")).Reaches("Valid=False/SpecInvalid", `output "second"`, c.fault)
			status := ns.Instantiate("app", "").Reaches(outputsFailed, `output "second"`, c.fault)
			assert.Equal(t, map[string]map[string]string{"key": {"web": "rendered"}}, status.Outputs)
			assert.EqualValues(t, "Ready", status.Phase)
		})
	}
}
