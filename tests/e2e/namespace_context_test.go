package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestOnlyTheInstancesThatReadANamespacesChangeFollowIt(t *testing.T) {
	// Only the debug log shows a reconcile that sends nothing.
	ns := framework.Serial(t)
	const tier = "{{ .namespace.labels.tier }}"
	deploy := func(name, spec, value string) framework.Instance {
		body := framework.Manifest("ConfigMap", "name: "+name, "data:\n  at: '{{ now.UnixNano }}'\n  key: "+value)
		ns.PublishAs(name, spec, body).Reaches("Valid=True/ValidationSucceeded")
		return ns.Instantiate(name, "templateRef: {name: "+name+"}")
	}
	label := deploy("label", framework.Revert, "{{ .namespace.name }}-"+tier)
	label.Reaches("Ready=False/TemplateExecutionFailed", `no entry for key "tier"`)
	ns.Self().Patch("metadata: {labels: {tier: gold}}")
	ns.ConfigMap("label").Await(".data.key", "$NS-gold")
	note := deploy("note", framework.Revert, `{{ index .namespace.annotations "example.com/note" | default "none" }}`)
	frozen := deploy("frozen", framework.Frozen, tier)
	root := deploy("root", framework.Revert+"parameters: [{name: namespace, value: a}]", "{{ .parameters.namespace }}{{ toYaml . | sha256sum }}")
	shown := deploy("shown", framework.Revert+`
outputs: [{name: own, from: {apiVersion: v1, kind: ConfigMap, name: "{.namespace.labels.object}"}, keyTemplate: k, fields: [{name: key, jsonPath: "{.data.key}"}]}]
status: {fields: [{path: tier, value: '{{ $root := . }}{{ $root.namespace.labels.tier }}'}]}`, "plain")
	for _, instance := range []framework.Instance{label, note, frozen, root, shown} {
		instance.Ready()
	}
	shown.Await(".status.fields.tier", "gold")
	ns.Settle()

	ns.TerminateManager()
	restart := ns.RecordRequests()
	ns.StartManager("--zap-log-level=debug")
	ns.Settle()
	assert.Empty(t, restart().Writes().Lines())

	requests, reconciles := ns.RecordRequests(), ns.RecordLog(`"namespace":"$NS"`, "a namespace changed")
	ns.Self().Patch("metadata: {labels: {unread: a}, annotations: {unread: a}}")
	ns.Settle()
	assert.Empty(t, requests().Lines())
	assert.Empty(t, reconciles())

	ns.Self().Patch("metadata: {labels: {tier: silver, object: shown}}")
	ns.ConfigMap("label").Await(".data.key", "$NS-silver")
	frozen.Reaches("Synced=False/Frozen", "changes are waiting")
	shown.Await(".status.fields.tier", "silver")
	shown.Await(".status.outputs.key.k", "plain")
	ns.CLI(framework.TemplateManifest("root", framework.Revert, framework.ConfigMap("root", tier)), "diff -n $NS -f -").Exits(1, "key: silver")

	ns.Self().Patch(`metadata: {annotations: {example.com/note: "a\n  evil: b"}}`)
	note.Reaches("Ready=False/InvalidParameter", `the namespace's annotation "example.com/note": a line break`)
	ns.Self().Patch("metadata: {labels: {tier: gold}, annotations: {example.com/note: plain}}")
	ns.ConfigMap("note").Await(".data.key", "plain")
	frozen.Reaches("Synced=False/Frozen", "applied once")
	for _, line := range requests().To("configmaps").Lines() {
		assert.Regexp(t, `label|note`, line)
	}
	assert.NotEmpty(t, reconciles())
	assert.NotRegexp(t, `"name":"(root|shown)"`, reconciles())
}

func TestARelabelledNamespaceIsTheInstancesOwnInputInARollout(t *testing.T) {
	ns := framework.Parallel(t)
	ns.RunDeploymentController()
	ns.Self().Patch("metadata: {annotations: {image: 'web:1'}}")
	publish := func(container string) framework.Template {
		return ns.Publish(framework.Staged("maxUnavailable: 1, minReadySeconds: 3600"),
			framework.Deployment("name: '{{ .instance.name }}'", "web", 1, "[{name: "+container+", image: '{{ .namespace.annotations.image }}'}]"))
	}
	tpl, fleet := publish("one"), ns.InstantiateFleet(2)
	tpl.AwaitCounts(framework.AllHealthy(2))
	publish("two").Reaches(rolloutProgressing, "1 of 2")
	fleet[0].Ready()
	fleet[0].Reaches("Healthy=True/Healthy")

	const container = ".spec.template.spec.containers[0]"
	held := ns.Object("Deployment", "app-001")
	ns.Self().Patch("metadata: {annotations: {image: 'web:2'}}")
	held.Await(container+".image", "web:2")
	held.AssertField(container+".name", "one")

	ns.Self().Patch("metadata: {annotations: {image: '" + framework.BadImage + "'}}")
	fleet[0].Reaches("Healthy=False/Degraded")
	fleet[0].Await(standingInRollout, "Excused")
}

func TestATrialSeesTheNamespaceOfASetsInstance(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.SecretWithKey("source", "first"))
	publish := func(more string) framework.Template {
		return ns.Publish(framework.Staged("maxUnavailable: 1")+"parameters: [{name: v, "+secretDefault("source")+"}]",
			framework.ConfigMap("out", "{{ .namespace.labels.tier }}-{{ .parameters.v }}"+more))
	}
	publish("")
	set := ns.ApplySet("app", "")
	first, held := ns.Sibling("a", framework.Tenant, "tier: gold"), ns.Sibling("b", framework.Tenant, "tier: gold")
	set.Serves(2)

	// The previous revision renders only with the namespace and the source. Without them the instance would be excused.
	tpl := publish("-{{ .namespace.labels.zone }}")
	tpl.Reaches(rolloutHalted, "1 of 2", `no entry for key "zone"`)
	ns.Apply(framework.SecretWithKey("source", "second"))
	held.Self().Patch("metadata: {labels: {tier: silver, zone: west}}")
	held.ConfigMap("out").Await(".data.key", "silver-second")

	first.Self().Patch("metadata: {labels: {zone: east}}")
	tpl.Reaches(rolloutComplete)
	held.ConfigMap("out").AssertField(".data.key", "silver-second-west")
}

func TestALoopThroughARenderedNamespaceIsSlowedDown(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant("", "namespaces")
	ns.PublishAs("child", framework.Revert+framework.Anywhere, framework.ConfigMap("count", "'{{ add1 .namespace.annotations.count }}'"))
	ns.Publish(framework.Revert+"parameters: [{name: last}]",
		framework.Manifest("Namespace", "name: $NS-b, annotations: {count: '{{ .parameters.last }}'}", "")+
			framework.Manifest("TemplateInstance", "name: child, namespace: $NS-b", "spec: {templateRef: {name: child, namespace: $NS}}"))
	app := ns.Instantiate("app", framework.Sourced(framework.FromObjectField("last", "ConfigMap", "name: count, namespace: $NS-b", ".data.key")+`, defaultValue: "0"`))
	removeLoopAtEnd(t, app)
	app.Reaches(loopSlowed, "$NS-b/child")
}
