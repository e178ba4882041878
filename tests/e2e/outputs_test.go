package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	outputsResolved = "OutputsResolved=True/Success"
	outputsFailed   = "OutputsResolved=False/OutputResolutionFailed"
)

var balancedService = manifest("Service", "name: web", "spec: {type: LoadBalancer, ports: [{name: http, port: 80}, {name: admin, port: 81}]}")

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
	for name, mode := range map[string]string{"revert": revert, "frozen": frozen} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			ns.sibling("b")
			ns.apply(configMaps("foreign"))
			app := ns.deploy(mode+outputs, balancedService+configMaps("a", "b, namespace: $NS-b"))
			want := map[string]map[string]string{
				"ips":     {"web": "[]"},
				"port":    {"0-http": "80", "1-admin": "81"},
				"setting": {ns.name + "/a": "rendered", ns.name + "-b/b": "rendered"},
			}
			status := app.reaches(outputsFailed, `output "address"`, `field "ip"`, "matches nothing")
			assert.Equal(t, want, status.Outputs, "the rest are published")
			assert.EqualValues(t, "Ready", status.Phase)

			// A time in the past shows whether the operator moves it, without waiting for the clock.
			app.patchStatus(`status: {outputsObservedAt: "2020-01-01T00:00:00Z"}`)
			ns.instantiate("app", "parameters: [{name: service, value: web}]")
			assert.Equal(t, 2020, app.reaches(outputsFailed).OutputsObservedAt.Year(), "status was written, and no value changed")

			ns.object("Service", "web").patchStatus("status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}")
			status = app.reaches(outputsResolved)
			want["ip"], want["ips"] = map[string]string{"web": "192.0.2.1"}, map[string]string{"web": `["192.0.2.1"]`}
			assert.Equal(t, want, status.Outputs)
			assert.NotEqual(t, 2020, status.OutputsObservedAt.Year())

			ns.publish(mode+"parameters: [{name: service}]", balancedService)
			app.await(".status.outputs", "")
			assert.Empty(t, message(app.reaches("Ready=True/Reconciled").Conditions, "OutputsResolved"))
		})
	}
}

func TestOutputsReadOnlyWhatTheInstanceOwns(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert+`outputs:
  - {name: copied, from: {apiVersion: v1, kind: ConfigMap, name: copy}, fields: [{name: stolen, jsonPath: "{.data.key}"}]}
  - {name: all, fromAll: {apiVersion: v1, kind: ConfigMap}, keyTemplate: "{.data.key}", fields: [{name: name, jsonPath: "{.metadata.name}"}]}`,
		configMaps("a", "b"))
	ns.restore(ns.configMap("a").get(), "copy")
	ns.settle()

	status := app.reaches(outputsFailed, `output "copied": the instance has no ConfigMap "copy"`, `output "all"`, `duplicate key "rendered"`)
	assert.Equal(t, map[string]map[string]string{"name": {"rendered": "a"}}, status.Outputs)
}

func TestOutputsOfASecretAreRefusedAtAdmission(t *testing.T) {
	ns := parallel(t)
	for _, source := range []string{"from: {apiVersion: v1, kind: Secret, name: db}", "fromAll: {apiVersion: v1, kind: Secret}"} {
		err := ns.tryApply(manifest("Template", "name: app",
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
			ns := parallel(t)
			ns.publish(frozen+sound+"  - "+c.entry, configMaps("web")).reaches("Valid=False/SpecInvalid", `output "second"`, c.fault)
			status := ns.instantiate("app", "").reaches(outputsFailed, `output "second"`, c.fault)
			assert.Equal(t, map[string]map[string]string{"key": {"web": "rendered"}}, status.Outputs)
			assert.EqualValues(t, "Ready", status.Phase)
		})
	}
}
