package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func ignoring(paths string) string {
	return "sync: {mode: revert, ignoreFields: [" + paths + "]}\n"
}

func TestIgnoredFieldKeepsItsLiveValue(t *testing.T) {
	ns := parallel(t)
	spec := ignoring(`spec.replicas, 'metadata.annotations["example.com/owner"]'`)
	body := func(edition string, replicas int) string {
		return deployment("name: web, annotations: {example.com/owner: "+edition+", edition: "+edition+"}", "web", replicas, oneContainer)
	}
	const owner = `.metadata.annotations.example\.com/owner`
	app := ns.deploy(spec, body("first", 2))
	web := ns.object("Deployment", "web")
	assert.Equal(t, "2", web.field(".spec.replicas"), "rendered at creation")
	assert.Equal(t, "first", web.field(owner))

	ns.publish(spec, body("second", 3))
	app.ready()
	assert.Equal(t, "2", web.field(".spec.replicas"), "the live value stays even if nobody else has set it")

	ns.settle()
	sent := ns.record()
	web.patch("{spec: {replicas: 7}, metadata: {annotations: {example.com/owner: someone}}}")
	ns.settle()
	assert.Empty(t, sent().to("deployments").lines(), "an ignored edit is not drift")

	web.patch("metadata: {annotations: {edition: drifted}}")
	web.await(".metadata.annotations.edition", "second")
	ns.publish(spec, body("third", 4))
	app.ready()
	assert.Equal(t, "third", web.field(".metadata.annotations.edition"))
	assert.Equal(t, "7", web.field(".spec.replicas"))
	assert.Equal(t, "someone", web.field(owner))

	old := web.uid()
	web.delete()
	web.awaitReplaced(old)
	assert.Equal(t, "4", web.field(".spec.replicas"), "rendered again at re-creation")
}

func TestIgnoredStringDataKeepsItsLiveValue(t *testing.T) {
	ns := parallel(t)
	spec := ignoring("stringData.password")
	body := func(user string) string {
		return manifest("Secret", "name: login", "stringData: {password: initial, user: "+user+"}")
	}
	app := ns.deploy(spec, body("first"))
	login := ns.object("Secret", "login")
	login.patch("stringData: {password: changed}")

	ns.publish(spec, body("second"))
	app.ready()
	assert.Equal(t, encoded("second"), login.field(".data.user"))
	assert.Equal(t, encoded("changed"), login.field(".data.password"))
}

func TestIgnoredListItemsPairByMergeKey(t *testing.T) {
	ns := parallel(t)
	spec := ignoring("'spec.ports[].targetPort'")
	service := func(ports string) string { return manifest("Service", "name: web", "spec: {ports: "+ports+"}") }
	app := ns.deploy(spec, service("[{name: a, port: 80, targetPort: 1}, {name: b, port: 443, targetPort: 2}]"))
	web := ns.object("Service", "web")
	web.jsonPatch("[{op: replace, path: /spec/ports/0/targetPort, value: 8080}]")

	// The names swap, so neither they nor the positions would pair the ports correctly.
	ns.publish(spec, service("[{name: a, port: 443, targetPort: 2}, {name: b, port: 80, targetPort: 1}]"))
	app.ready()
	assert.Equal(t, "8080", web.field(".spec.ports[?(@.port==80)].targetPort"))
	assert.Equal(t, "2", web.field(".spec.ports[?(@.port==443)].targetPort"))
	assert.Equal(t, "b", web.field(".spec.ports[?(@.port==80)].name"))
}

// A schemaless kind's lists are atomic.
func TestIgnoredFieldsInAtomicLists(t *testing.T) {
	ns := parallel(t)
	ns.installWidgets()
	ns.grant(widgetGroup, "widgets")
	spec := ignoring("'spec.named[*].size', 'spec.plain[].size', 'spec.indexed[1]'")
	app := ns.deploy(spec, manifest("Widget", "name: web", `spec:
  named: [{name: a, size: 1}, {name: b, size: 1}]
  plain: [{size: 1, colour: red}, {size: 1, colour: red}]
  indexed: [first, first]`))
	web := ns.object("Widget", "web")

	web.patch(`spec:
  named: [{name: a, size: 7}, {name: b, size: 8}]
  plain: [{size: 7, colour: red}, {size: 8, colour: drifted}]
  indexed: [drifted, edited]`)
	web.await(".spec.indexed[*]", "first edited")

	ns.publish(spec, manifest("Widget", "name: web", `spec:
  named: [{name: new, size: 2}, {name: b, size: 2}, {name: a, size: 2}]
  plain: [{size: 2, colour: blue}, {size: 2, colour: blue}]
  indexed: [second, second]`))
	app.ready()
	assert.JSONEq(t, `{
		"named": [{"name": "new", "size": 2}, {"name": "b", "size": 8}, {"name": "a", "size": 7}],
		"plain": [{"size": 7, "colour": "blue"}, {"size": 8, "colour": "blue"}],
		"indexed": ["second", "edited"]
	}`, web.field(".spec"))
}

func TestIgnoringMetadataNeverMakesUsOwnSomeoneElses(t *testing.T) {
	ns := parallel(t)
	spec := ignoring("metadata.labels, metadata.annotations, metadata.finalizers")
	app := ns.deploy(spec, configMaps("web, labels: {tier: front}"))
	web := ns.configMap("web")
	web.patch("metadata: {labels: {tier: edited}}")
	ns.apply(manifest("ConfigMap", "name: web, labels: {theirs: x}, annotations: {theirs: x}, finalizers: ["+foreignFinalizer+"]", ""))

	ns.publish(spec, configMap("web, labels: {tier: front}", "second"))
	app.ready()
	assert.Equal(t, "edited", web.field(".metadata.labels.tier"))
	assert.Equal(t, "x", web.field(".metadata.labels.theirs"))

	// A field goes when its last owner stops applying it.
	ns.apply(manifest("ConfigMap", "name: web", ""))
	live := web.get()
	assert.NotContains(t, live.GetLabels(), "theirs")
	assert.NotContains(t, live.GetAnnotations(), "theirs")
	assert.Equal(t, []string{objectFinalizer}, live.GetFinalizers())
}
