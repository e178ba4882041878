package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/controlplane"
)

// rewritten holds what the server stores differently from how it is rendered.
var rewritten = configMaps("web") +
	manifest("Secret", "name: web", "stringData: {password: x}") +
	manifest("Service", "name: web", "spec: {ports: [{port: 80}]}") +
	deployment("name: web, creationTimestamp: null", "web", 1, "[{name: web, image: web, env: [], resources: {limits: {cpu: 1000m, memory: 1024Mi}}}]")

func TestQuietInstanceSendsNoRequests(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]string{"revert": revert, "frozen": frozen} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			app := ns.deploy(mode, rewritten)
			ns.settle()
			sent := ns.record()

			app.touch()
			ns.object("Template", "app").touch()
			ns.object("Namespace", ns.name).patch("metadata: {labels: {unrelated: label}}")
			ns.object("Secret", "web").touch()
			ns.configMap("web").patch("data: {theirs: value}")
			ns.object("Deployment", "web").patchStatus("status: {replicas: 1, observedGeneration: 1}")
			ns.settle()
			assert.Empty(t, sent().lines())
		})
	}
}

func TestRestartSendsNoRequestsForQuietInstances(t *testing.T) {
	ns := serial(t)
	other := newNamespace(t)
	ns.deploy(revert, rewritten)
	other.deploy(frozen, rewritten)
	// A pass over either of these sets a condition, and then overrules it.
	failing, blocked := newNamespace(t), newNamespace(t)
	failing.publish(revert, configMaps("same", "same, namespace: $NS"))
	failing.instantiate("app", "").reaches("Rendered=False/TemplateExecutionFailed", "duplicate")
	app := blocked.deploy(halfAtMost, configMaps("a", "b", "c"))
	blocked.publish(halfAtMost, configMaps("a"))
	app.reaches(pruneBlocked)
	ns.settle()

	ns.stopManager()
	sent, sentForFrozen, sentForFailing, sentForBlocked := ns.record(), other.record(), failing.record(), blocked.record()
	ns.startManager()
	// This one needs every watch that the quiet ones do, so it cannot overtake them.
	newNamespace(t).deploy(revert, rewritten)
	ns.settle()
	assert.Empty(t, sent().lines())
	assert.Empty(t, sentForFrozen().lines())
	assert.Empty(t, sentForFailing().to("templateinstances/status").lines())
	assert.Empty(t, sentForBlocked().lines())

	ns.configMap("web").patch("data: {key: edited}")
	ns.configMap("web").await(".data.key", "rendered")
	ns.settle()
	assert.Equal(t, []string{"patch configmaps/web"}, sent().to("configmaps").lines())
}

func TestWorkFollowsChange(t *testing.T) {
	ns := parallel(t)
	sent := ns.record()
	app := ns.deploy(revert, configMaps("a", "b", "c"))
	ns.settle()
	assert.ElementsMatch(t, []string{"patch configmaps/a", "patch configmaps/b", "patch configmaps/c"},
		sent().to("configmaps").lines(), "one request creates an object")

	sent = ns.record()
	ns.publish(revert, configMaps("a", "b")+configMap("c", "second"))
	app.ready()
	ns.settle()
	assert.Equal(t, []string{"patch configmaps/c"}, sent().to("configmaps").lines(), "one change needs no dry run")
	assert.Len(t, sent().to("templateinstances/status"), 1)

	sent = ns.record()
	ns.configMap("a").patch("data: {key: edited}")
	ns.configMap("a").await(".data.key", "rendered")
	ns.settle()
	assert.Equal(t, []string{"patch configmaps/a"}, sent().to("configmaps").lines(), "a repair touches only what drifted")
}

// The benchmark's workload, whose counts are those of docs/performance.md.
func TestRequestsOverAnInstancesLife(t *testing.T) {
	ns := parallel(t)
	body := func(value string) string {
		return manifest("ServiceAccount", "name: web", "") + configMap("web", value) + manifest("Secret", "name: web", "stringData: {password: x}") +
			manifest("Service", "name: web", "spec: {clusterIP: None, ports: [{port: 80}]}") + deployment("name: web", "web", 1, oneContainer)
	}
	ns.publish(revert, body("first")).reaches("Valid=True/ValidationSucceeded")
	cost := func(act func()) map[string]int {
		ns.settle()
		sent, counts := ns.record(), map[string]int{}
		act()
		ns.settle()
		for _, request := range sent() {
			counts[request.Verb+" "+request.Resource]++
		}
		return counts
	}
	var app instance
	assert.Equal(t, map[string]int{
		"patch templateinstances": 1, "patch templateinstances/status": 2, "create events": 1,
		"patch serviceaccounts": 1, "patch configmaps": 1, "patch secrets": 1, "patch services": 1, "patch deployments": 1,
	}, cost(func() {
		app = ns.instantiate("app", "")
		app.ready()
	}))
	assert.Equal(t, map[string]int{"patch configmaps": 1, "patch templateinstances/status": 1, "create events": 1}, cost(func() {
		ns.publish(revert, body("second"))
		app.ready()
	}))
	assert.Equal(t, map[string]int{
		"patch templateinstances": 1,
		"patch serviceaccounts":   1, "patch configmaps": 1, "patch secrets": 1, "patch services": 1, "patch deployments": 1,
		"delete serviceaccounts": 1, "delete configmaps": 1, "delete secrets": 1, "delete services": 1, "delete deployments": 1,
	}, cost(func() { app.remove() }))
}

// Other tests count what concerns their own namespace. This one has the manager to itself, and counts it all.
func TestAFleetCostsNothingPerInstanceBesidesItsOwnRequests(t *testing.T) {
	ns := serial(t)
	const size = 20
	elsewhere := func(act func()) requests {
		before := len(allRequests(t))
		act()
		return allRequests(t)[before:].where(func(r controlplane.Request) bool {
			return r.Namespace == "" || r.Namespace == controlplane.OperatorNamespace
		})
	}
	tpl := ns.publish(revert, settingsFleet("first"))
	ns.instantiate("first", "").ready()
	var fleet []instance
	sent := elsewhere(func() {
		fleet = ns.instantiateFleet(size)
		tpl.awaitCounts(allWell(size + 1))
	})
	assert.Less(t, len(sent), size, "what earlier tests left behind may cause a few: %s", sent.lines())

	ns.stopManager()
	for _, app := range fleet {
		app.delete()
	}
	sent = elsewhere(func() {
		ns.startManager()
		tpl.awaitCounts(allWell(1))
	})
	assert.Len(t, sent.to("customresourcedefinitions").where(func(r controlplane.Request) bool { return r.Verb == "get" }), 1)
}

func TestANewNamespaceCostsAFanOutOnlyItsOwnChild(t *testing.T) {
	ns := parallel(t)
	join := func(team *namespace) {
		ns.object("Namespace", team.name).patch("metadata: {labels: {team-of: $NS}}")
		team.instance("rails").reaches(isHealthy)
	}
	ns.publishFanOut(revert)
	first, second := ns.sibling("first"), ns.sibling("second")
	join(first)
	ns.settle()

	toParent, toFirst, toSecond := ns.record(), first.record(), second.record()
	join(second)
	ns.settle()
	assert.Empty(t, toFirst().lines())
	assert.Len(t, toSecond().lines(), 6, "the child, its finalizer, two statuses, its object and its Event")
	// How many statuses the parent writes depends on which of its child's steps it sees.
	parents := toParent()
	assert.Len(t, parents.to("events"), 1)
	assert.Len(t, parents, 1+len(parents.to("templateinstances/status")), "besides its Event and status: %s", parents.lines())
}

func TestOneFilteredWatchForEachKindInUse(t *testing.T) {
	ns := parallel(t)
	ns.installWidgets()
	ns.grant(widgetGroup, "widgets")
	first := ns.deploy(revert+anywhere, manifest("Widget", "name: web", "spec: {size: 1}"))
	second := ns.sibling("b").instantiate("app", "")
	second.ready()
	ns.awaitOpenWatches(1, ns.onWidgets)

	first.remove()
	second.ns.object("Widget", "web").patch("spec: {size: 2}")
	second.ns.object("Widget", "web").await(".spec.size", "1")

	second.remove()
	ns.awaitOpenWatches(0, ns.onWidgets)
	for _, read := range allRequests(t).where(ns.onWidgets) {
		if read.Verb == "list" || read.Verb == "watch" {
			assert.Contains(t, read.Query.Get("labelSelector"), prefix, "objects that are not ours are never read")
		}
	}
}
