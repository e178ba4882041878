package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

const sourceFailed = "ParametersValid=False/ParameterResolutionFailed"

// secretDefault returns the field of a definition that reads the entry "key" of a Secret.
func secretDefault(name string) string {
	return "valueFrom: {secretKeyRef: {name: " + name + ", key: key}}"
}

func TestTemplateSpreadsASecretThroughOneWatch(t *testing.T) {
	ns := framework.Parallel(t)
	login := func(password string) string {
		return "{\n  \"auths\": {\"registry.example.com\": {\"password\": \"" + password + "\"}}\n}\n"
	}
	const parameters = "parameters: [{name: login, valueFrom: {secretKeyRef: {name: pull, key: key}}, pattern: auths}]\n"
	body := framework.Manifest("Secret", "name: '{{ .instance.name }}'",
		"type: kubernetes.io/dockerconfigjson\ndata:\n  .dockerconfigjson: {{ b64enc .parameters.login }}")
	holds := func(app framework.Instance, password string) {
		t.Helper()
		app.NS.Object("Secret", app.Name).Await(`.data.\.dockerconfigjson`, framework.Base64(login(password)))
	}
	tpl := ns.Publish(framework.Revert+framework.Anywhere+parameters, body)
	ns.PublishAs("strict", framework.StrictMode+framework.Anywhere+parameters, body)
	ns.PublishAs("once", framework.Frozen+framework.Anywhere+parameters, body)
	tpl.Reaches("DryRunRendered=False/DryRunSkipped", "valueFrom", "login")
	shop, lab := ns.Sibling("shop"), ns.Sibling("lab")
	lab.ReaderAccount("powerless")
	for _, name := range []string{"strict", "once"} {
		shop.Apply(framework.Manifest("TemplateInstance", "name: "+name, "spec: {templateRef: {name: "+name+", namespace: $NS}}"))
	}
	following := []framework.Instance{shop.Instantiate("app", ""), lab.Instantiate("app", "serviceAccountRef: {name: powerless}"), shop.Instance("strict")}
	own := shop.Instantiate("own", fmt.Sprintf("parameters: [{name: login, value: %q}]", login("own")))

	following[0].Reaches(sourceFailed, "the Template's valueFrom", "Secret $NS/pull does not exist", "give the parameter a value")
	assert.Empty(t, framework.Message(own.Ready().Conditions, "ParameterWatchesActive"), "a default that is overridden is not read")
	for _, password := range []string{"first", "second"} {
		ns.Apply(framework.SecretWithKey("pull", login(password)))
		for _, app := range following {
			holds(app, password)
		}
		shop.Instance("once").Reaches("Synced=False/Frozen")
	}

	ns.Apply(framework.SecretWithKey("pull", "mistake"))
	following[0].Reaches("ParametersValid=False/InvalidParameter", `the value of key "key" of Secret pull does not match the pattern`)
	ns.Object("Secret", "pull").Patch("data: {key: null}")
	following[0].Reaches(sourceFailed, `Secret $NS/pull has no key "key"`)
	holds(following[0], "second")
	ns.Apply(framework.SecretWithKey("pull", login("third")))
	for _, app := range following {
		holds(app, "third")
		app.Ready()
	}
	holds(shop.Instance("once"), "first")
	holds(own, "own")
	assert.ElementsMatch(t, []string{"list secrets/pull", "watch secrets/pull"}, framework.AllRequests(t).Where(onItsSecrets(ns)).Lines())

	ns.PublishAs("once", framework.Frozen+framework.Anywhere+"parameters: [{name: login, "+secretDefault("other")+"}]", body)
	shop.Instance("once").Reaches("Synced=False/Frozen", "changes are waiting")
}

func TestTemplateSourcesStayInItsNamespace(t *testing.T) {
	ns := framework.Parallel(t)
	shop, admin := ns.Sibling("shop"), ns.Actor("$NS-admin", "system:masters")
	const labelled = ", labels: {shared: 'yes'}"
	ns.Apply(framework.ConfigMap("size"+labelled, "'3'"))
	shop.Apply(framework.ConfigMap("size"+labelled, "'999'"))
	const spec, configMaps = framework.Revert + framework.Anywhere, "objectFieldRef: {apiVersion: v1, kind: ConfigMap, jsonPath: .data.key, "
	ns.PublishEcho(spec,
		"entry, type: number, disableOverride: true, valueFrom: {configMapKeyRef: {name: size, key: key}}",
		"field, valueFrom: {"+configMaps+"name: size, namespace: $NS}}",
		"list, valueFrom: {"+configMaps+"labelSelector: {matchLabels: {shared: 'yes'}}}}")
	app := shop.Instantiate("app", "")
	app.Echoes("entry", "3")
	app.Echoes("field", `"3"`)
	app.Echoes("list", `["3"]`)
	shop.Instantiate("greedy", framework.Sourced("name: entry, value: 9")).Reaches("ParametersValid=False/OverrideNotAllowed")

	const invalid = "Rendered=False/TemplateInvalid"
	for _, c := range []struct{ source, fault, want string }{
		{"configMapKeyRef: {name: size, key: key, namespace: $NS-shop}", "reads only its own namespace, $NS,", invalid},
		{configMaps + "namespaceSelector: {}}", "remove namespaceSelector", invalid},
		{"objectFieldRef: {apiVersion: v1, kind: Namespace, name: $NS, jsonPath: .metadata.uid}", "Namespace is cluster-scoped", sourceFailed},
	} {
		require.NoError(t, admin.Apply(framework.TemplateManifest("app", spec+textFrom(c.source), echoText)))
		assert.Contains(t, fmt.Sprint(*admin.Warnings), ns.Expand(c.fault))
		ns.Template("app").Reaches("Valid=False/SpecInvalid", c.fault)
		app.Reaches(c.want, c.fault)
	}
	shop.ConfigMap("app").AssertField(".data.entry", "3")
	ns.AssertRefused(admin.Apply(framework.TemplateManifest("app", "parameters: [{name: text, value: a, "+secretDefault("s")+"}]", echoText)),
		`parameter "text": set value or valueFrom, not both`)
}

func TestTemplateAuthorMustBeAbleToReadItsSources(t *testing.T) {
	ns := framework.Parallel(t)
	publisher, tenant := ns.Actor("$NS-publisher"), ns.Actor("$NS-tenant")
	becomePublisher(publisher, "")
	ns.Permit(ns.Name, tenant.Name, "create,patch", "templates.templates.v2.stakater.com")
	ns.Apply(framework.SecretWithKey("pull", "hunter2"))
	reading := func(spec, source string) string {
		return framework.TemplateManifest("app", spec+textFrom(source), echoText)
	}
	const named, listed = "secretKeyRef: {name: pull, key: key}", "objectFieldRef: {apiVersion: v1, kind: Secret, jsonPath: .data}"

	ns.AssertRefused(publisher.Apply(reading("", named)), `parameter "text"`, `may not get secrets "pull" in namespace $NS`, "that you can read yourself")
	ns.AssertRefused(tenant.Apply(reading(framework.AppliedAsOwn, named)), `may not get secrets "pull" in namespace $NS`)
	ns.AssertRefused(publisher.Apply(reading("", "objectFieldRef: {apiVersion: $NS.example.com/v1, kind: Widget, name: w, jsonPath: .spec}")),
		"does not serve yet", `may not get *.$NS.example.com "w" in namespace $NS`)
	ns.Permit(ns.Name, publisher.Name, "get", "secrets", "pull")
	ns.AssertRefused(publisher.Apply(reading("", listed)), "may not list secrets in namespace $NS")
	require.NoError(t, publisher.Apply(reading(framework.Revert+"rollout: {}\n", named)))
	assert.Empty(t, *publisher.Warnings)
	ns.Instantiate("app", "").Ready()

	// A paused rollout would start instances in the namespaces that it now serves on the revision with the source.
	widened := func(spec string) string {
		return framework.TemplateManifest("app", spec+framework.AppliedAsOwn+"parameters: [{name: text}]", echoText)
	}
	paused := framework.Staged("paused: true")
	const held = `the rollout can hold instances on generation 1, in which parameter "text"`
	ns.AssertRefused(tenant.Apply(widened(paused)), held, `may not get secrets "pull"`)
	require.NoError(t, publisher.Apply(framework.TemplateManifest("app", framework.Revert+"rollout: {paused: true}\nparameters: [{name: text}]", echoText)))
	ns.Template("app").Reaches(rolloutPaused)
	ns.AssertRefused(tenant.Apply(widened(paused)), held, "remove spec.rollout")
	assert.NoError(t, tenant.Apply(widened(framework.Revert+framework.Anywhere)))

	// So would a pin to an earlier version.
	require.NoError(t, publisher.Apply(reading(framework.Version("1"), named)))
	next := framework.Anywhere + framework.Version("2")
	ns.AssertRefused(tenant.Apply(widened(next)), "instances can be pinned to", `add "1" to spec.retiredVersions`)
	assert.NoError(t, tenant.Apply(widened(next+"retiredVersions: ['1']\n")))
}

func TestTemplatesSecretIsNeverReported(t *testing.T) {
	ns := framework.Parallel(t)
	password := fmt.Sprintf("swordfish%d", framework.NextID())
	ns.Apply(framework.SecretWithKey("source", password) + framework.SecretWithKey("next", "replacement"))
	spec := func(mode, source string) string {
		return mode + framework.Anywhere + "status: {fields: [{path: seen, value: '[{{ .parameters.v }}]'}]}\n" +
			"outputs: [{name: o, from: {apiVersion: v1, kind: ConfigMap, name: '{.parameters.v}'}, keyTemplate: k, fields: [{name: f, jsonPath: '{.data}'}]}]\n" +
			"parameters: [{name: v, exposeInStatus: true, " + source + "}]\n"
	}
	body := framework.ConfigMap("out", "{{ quote .parameters.v }}") + framework.Deployment("name: web", "web", 1, framework.OneContainer)
	reading := spec(framework.Revert, secretDefault("source"))
	ns.Publish(reading, body)
	app := ns.Sibling("shop").Instantiate("app", "")
	app.Await(".status.fields.seen", "[]")
	app.Reaches("OutputsResolved=False/OutputResolutionFailed", `no ConfigMap "{.parameters.v}"`)
	assert.JSONEq(t, `[{"name": "v", "fromTemplate": true, "valueFrom": {"secretKeyRef": {"name": "source", "key": "key"}}}]`,
		app.Field(".status.resolvedParameters"))

	ns.Diff(reading, body, "").Exits(0)
	ns.Diff(reading, body+framework.ConfigMap("more", "{{ b64enc .parameters.v }}"), "").Exits(1, "[redacted]").Without(password, framework.Base64(password))
	ns.Diff(spec(framework.Revert, secretDefault("next")), body, "").Exits(1, "[redacted] (before)").Without(password, "replacement")
	ns.Diff(spec(framework.Revert, "value: plain"), body, "").Exits(1, "[redacted]", "plain").Without(password)
	ns.CLI(framework.Manifest("TemplateInstance", "name: app", "spec: {templateRef: {name: app, namespace: $NS}, parameters: [{name: v, value: plain}]}"),
		"diff -n $NS-shop -f -").Exits(1, "[redacted]", "plain").Without(password)

	ns.Publish(reading, body+framework.ConfigMaps("bad, labels: {a: '{{ .parameters.v }}!'}"))
	app.Reaches("Applied=False/ApplyFailed", `"[redacted]!"`)
	ns.Publish(reading, body)
	app.Ready()
	ns.Publish(spec(framework.Frozen, secretDefault("source")), body)
	app.Reaches("Synced=False/Frozen")
	app.NS.Object("Deployment", "web").PatchStatus(`status: {observedGeneration: 1, conditions: [{type: Stalled, status: "True", message: ` + password + `}]}`)
	app.Reaches("Healthy=False/Degraded", "see its own status")

	assert.NotContains(t, ns.Kubectl("get", "tpl,events", "--output=json")+app.NS.Kubectl("get", "ti,events", "--output=json"), password)
	assert.Empty(t, framework.Cluster.Manager.LogTail(password, 1))
}

func TestTemplatesSourceExcusesNobodyInARollout(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.SecretWithKey("old", "one") + framework.SecretWithKey("new", "fresh"))
	publish := func(rollout, source, prefix string) framework.Template {
		return ns.Publish(framework.Staged(rollout)+"parameters: [{name: v, "+secretDefault(source)+"}]", framework.SettingsFleet(prefix+"{{ .parameters.v }}"))
	}
	const lingering = "maxUnavailable: 1, minReadySeconds: 3600"
	tpl := publish(lingering, "old", "a-")
	fleet := ns.InstantiateFleet(2)
	tpl.AwaitCounts(framework.AllHealthy(2))
	first, second := ns.ConfigMap("app-000"), ns.ConfigMap("app-001")

	// The whole fleet has failed when the edit comes, and still takes it in turns.
	ns.Object("Secret", "old").Delete()
	for _, app := range fleet {
		app.Reaches(sourceFailed)
	}
	ns.Settle()
	publish(lingering, "old", "b-").Reaches(rolloutHalted, "1 of 2", "Secret $NS/old does not exist")
	ns.Apply(framework.SecretWithKey("old", "two"))
	tpl.Reaches(rolloutHalted, "1 of 2", "is recovering")
	first.Await(".data.key", "b-two")
	second.Await(".data.key", "a-two")

	// An edit of valueFrom is staged, and a rotation reaches a held instance at once.
	publish(lingering, "new", "b-")
	first.Await(".data.key", "b-fresh")
	ns.Apply(framework.SecretWithKey("old", "three"))
	second.Await(".data.key", "a-three")

	// That the previous revision has lost its source does not clear a bad one.
	ns.Object("Secret", "old").Delete()
	fleet[1].Reaches(sourceFailed)
	publish(lingering, "new", `{{ fail "a bad edit" }}`).Reaches(rolloutHalted, "1 of 2", "a bad edit")
	publish("maxUnavailable: 1", "new", "c-").Reaches(rolloutComplete)
	second.AssertField(".data.key", "c-fresh")
}

func TestLoopThroughATemplatesSourceIsSlowedDown(t *testing.T) {
	ns := framework.Parallel(t)
	body := framework.ConfigMap("count", "'{{ add1 .parameters.last }}'")
	app := ns.Deploy(framework.Revert+"parameters: [{name: last, value: 0}]", body)
	removeLoopAtEnd(t, app)
	ns.Publish(framework.Revert+"parameters: [{name: last, valueFrom: {configMapKeyRef: {name: count, key: key}}}]", body)
	app.Reaches(loopSlowed, "its own status or objects")
}
