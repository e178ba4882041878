package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func ignoring(paths string) string {
	return "sync: {mode: revert, ignoreFields: [" + paths + "]}\n"
}

func TestIgnoredFieldKeepsItsLiveValue(t *testing.T) {
	ns := framework.Parallel(t)
	spec := ignoring(`spec.replicas, 'metadata.annotations["example.com/owner"]'`)
	body := func(edition string, replicas int) string {
		return framework.Deployment("name: web, annotations: {example.com/owner: "+edition+", edition: "+edition+"}", "web", replicas, framework.OneContainer)
	}
	const owner = `.metadata.annotations.example\.com/owner`
	app := ns.Deploy(spec, body("first", 2))
	web := ns.Object("Deployment", "web")
	assert.Equal(t, "2", web.Field(".spec.replicas"), "rendered at creation")
	assert.Equal(t, "first", web.Field(owner))

	ns.Publish(spec, body("second", 3))
	app.Ready()
	assert.Equal(t, "2", web.Field(".spec.replicas"), "the live value stays even if nobody else has set it")

	ns.Settle()
	sent := ns.RecordRequests()
	web.Patch("{spec: {replicas: 7}, metadata: {annotations: {example.com/owner: someone}}}")
	ns.Settle()
	assert.Empty(t, sent().To("deployments").Lines(), "an ignored edit is not drift")

	web.Patch("metadata: {annotations: {edition: drifted}}")
	web.Await(".metadata.annotations.edition", "second")
	ns.Publish(spec, body("third", 4))
	app.Ready()
	assert.Equal(t, "third", web.Field(".metadata.annotations.edition"))
	assert.Equal(t, "7", web.Field(".spec.replicas"))
	assert.Equal(t, "someone", web.Field(owner))

	old := web.UID()
	web.Delete()
	web.AwaitReplaced(old)
	assert.Equal(t, "4", web.Field(".spec.replicas"), "rendered again at re-creation")
}

func TestIgnoredStringDataKeepsItsLiveValue(t *testing.T) {
	ns := framework.Parallel(t)
	spec := ignoring("stringData.password")
	body := func(user string) string {
		return framework.Manifest("Secret", "name: login", "stringData: {password: initial, user: "+user+"}")
	}
	app := ns.Deploy(spec, body("first"))
	login := ns.Object("Secret", "login")
	login.Patch("stringData: {password: changed}")

	ns.Publish(spec, body("second"))
	app.Ready()
	assert.Equal(t, framework.Base64("second"), login.Field(".data.user"))
	assert.Equal(t, framework.Base64("changed"), login.Field(".data.password"))
}

func TestIgnoredListItemsPairByMergeKey(t *testing.T) {
	ns := framework.Parallel(t)
	spec := ignoring("'spec.ports[].targetPort'")
	service := func(ports string) string {
		return framework.Manifest("Service", "name: web", "spec: {ports: "+ports+"}")
	}
	app := ns.Deploy(spec, service("[{name: a, port: 80, targetPort: 1}, {name: b, port: 443, targetPort: 2}]"))
	web := ns.Object("Service", "web")
	web.JSONPatch("[{op: replace, path: /spec/ports/0/targetPort, value: 8080}]")

	// The names swap, so neither they nor the positions would pair the ports correctly.
	ns.Publish(spec, service("[{name: a, port: 443, targetPort: 2}, {name: b, port: 80, targetPort: 1}]"))
	app.Ready()
	assert.Equal(t, "8080", web.Field(".spec.ports[?(@.port==80)].targetPort"))
	assert.Equal(t, "2", web.Field(".spec.ports[?(@.port==443)].targetPort"))
	assert.Equal(t, "b", web.Field(".spec.ports[?(@.port==80)].name"))
}

// A schemaless kind's lists are atomic.
func TestIgnoredFieldsInAtomicLists(t *testing.T) {
	ns := framework.Parallel(t)
	ns.InstallWidgets()
	ns.Grant(framework.WidgetGroup, "widgets")
	spec := ignoring("'spec.named[*].size', 'spec.plain[].size', 'spec.indexed[1]'")
	app := ns.Deploy(spec, framework.Manifest("Widget", "name: web", `spec:
  named: [{name: a, size: 1}, {name: b, size: 1}]
  plain: [{size: 1, colour: red}, {size: 1, colour: red}]
  indexed: [first, first]`))
	web := ns.Object("Widget", "web")

	web.Patch(`spec:
  named: [{name: a, size: 7}, {name: b, size: 8}]
  plain: [{size: 7, colour: red}, {size: 8, colour: drifted}]
  indexed: [drifted, edited]`)
	web.Await(".spec.indexed[*]", "first edited")

	ns.Publish(spec, framework.Manifest("Widget", "name: web", `spec:
  named: [{name: new, size: 2}, {name: b, size: 2}, {name: a, size: 2}]
  plain: [{size: 2, colour: blue}, {size: 2, colour: blue}]
  indexed: [second, second]`))
	app.Ready()
	assert.JSONEq(t, `{
		"named": [{"name": "new", "size": 2}, {"name": "b", "size": 8}, {"name": "a", "size": 7}],
		"plain": [{"size": 7, "colour": "blue"}, {"size": 8, "colour": "blue"}],
		"indexed": ["second", "edited"]
	}`, web.Field(".spec"))
}

func TestIgnoringMetadataNeverMakesUsOwnSomeoneElses(t *testing.T) {
	ns := framework.Parallel(t)
	spec := ignoring("metadata.labels, metadata.annotations, metadata.finalizers")
	app := ns.Deploy(spec, framework.ConfigMaps("web, labels: {tier: front}"))
	web := ns.ConfigMap("web")
	web.Patch("metadata: {labels: {tier: edited}}")
	ns.Apply(framework.Manifest("ConfigMap", "name: web, labels: {theirs: x}, annotations: {theirs: x}, finalizers: ["+framework.ForeignFinalizer+"]", ""))

	ns.Publish(spec, framework.ConfigMap("web, labels: {tier: front}", "second"))
	app.Ready()
	assert.Equal(t, "edited", web.Field(".metadata.labels.tier"))
	assert.Equal(t, "x", web.Field(".metadata.labels.theirs"))

	// A field goes when its last owner stops applying it.
	ns.Apply(framework.Manifest("ConfigMap", "name: web", ""))
	live := web.Get()
	assert.NotContains(t, live.GetLabels(), "theirs")
	assert.NotContains(t, live.GetAnnotations(), "theirs")
	assert.Equal(t, []string{framework.ObjectFinalizer}, live.GetFinalizers())
}
