package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// rewritten holds what the server stores differently from how it is rendered.
var rewritten = framework.ConfigMaps("web") +
	framework.Manifest("Secret", "name: web", "stringData: {password: x}") +
	framework.Manifest("Service", "name: web", "spec: {ports: [{port: 80}]}") +
	framework.Deployment("name: web, creationTimestamp: null", "web", 1, "[{name: web, image: web, env: [], resources: {limits: {cpu: 1000m, memory: 1024Mi}}}]")

func TestQuietInstanceSendsNoRequests(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]string{"revert": framework.Revert, "frozen": framework.Frozen} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			app := ns.Deploy(mode, rewritten)
			ns.Settle()
			sent := ns.RecordRequests()

			app.Touch()
			ns.Object("Template", "app").Touch()
			ns.Object("Namespace", ns.Name).Patch("metadata: {labels: {unrelated: label}}")
			ns.Object("Secret", "web").Touch()
			ns.ConfigMap("web").Patch("data: {theirs: value}")
			ns.Object("Deployment", "web").PatchStatus("status: {replicas: 1, observedGeneration: 1}")
			ns.Settle()
			assert.Empty(t, sent().Lines())
		})
	}
}

func TestRestartSendsNoRequestsForQuietInstances(t *testing.T) {
	ns := framework.Serial(t)
	other := framework.NewNamespace(t)
	ns.Deploy(framework.Revert, rewritten)
	other.Deploy(framework.Frozen, rewritten)
	// A reconcile of either of these sets a condition, and then overrules it.
	failing, blocked := framework.NewNamespace(t), framework.NewNamespace(t)
	failing.Publish(framework.Revert, framework.ConfigMaps("same", "same, namespace: $NS"))
	failing.Instantiate("app", "").Reaches("Rendered=False/TemplateExecutionFailed", "duplicate")
	app := blocked.Deploy(halfAtMost, framework.ConfigMaps("a", "b", "c"))
	blocked.Publish(halfAtMost, framework.ConfigMaps("a"))
	app.Reaches(pruneBlocked)
	sourced := framework.NewNamespace(t)
	sourced.Apply(framework.SecretWithKey("source", "x"))
	sourced.Deploy(framework.Revert+"parameters: [{name: text, "+secretDefault("source")+"}]", echoText)
	typed := framework.NewNamespace(t)
	typed.PublishKind(webAppSpec, webAppBody)
	typed.ApplyWebApp("shop", "image: one").Reaches(isHealthy)
	ns.Settle()

	ns.StopManager()
	sentForSourced, sentForTyped := sourced.RecordRequests(), typed.RecordRequests()
	sent, sentForFrozen, sentForFailing, sentForBlocked := ns.RecordRequests(), other.RecordRequests(), failing.RecordRequests(), blocked.RecordRequests()
	ns.StartManager()
	// This one needs every watch that the quiet ones do, so it cannot overtake them.
	framework.NewNamespace(t).Deploy(framework.Revert, rewritten)
	typed.Sibling("newcomer").ApplyWebApp("shop", "image: one").Reaches("Ready=False/NamespaceNotPermitted")
	ns.Settle()
	assert.Empty(t, sent().Lines())
	assert.Empty(t, sentForFrozen().Lines())
	assert.Empty(t, sentForFailing().To("templateinstances/status").Lines())
	assert.Empty(t, sentForBlocked().Lines())
	assert.ElementsMatch(t, []string{"list secrets/source", "watch secrets/source"}, sentForSourced().Lines())
	assert.Equal(t, []string{typed.Expand("get customresourcedefinitions/" + framework.WebAppCRD)}, sentForTyped().Lines())

	ns.ConfigMap("web").Patch("data: {key: edited}")
	ns.ConfigMap("web").Await(".data.key", "rendered")
	ns.Settle()
	assert.Equal(t, []string{"patch configmaps/web"}, sent().To("configmaps").Lines())
}

func TestWorkFollowsChange(t *testing.T) {
	ns := framework.Parallel(t)
	sent := ns.RecordRequests()
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("a", "b", "c"))
	ns.Settle()
	assert.ElementsMatch(t, []string{"patch configmaps/a", "patch configmaps/b", "patch configmaps/c"},
		sent().To("configmaps").Lines(), "one request creates an object")

	sent = ns.RecordRequests()
	ns.Publish(framework.Revert, framework.ConfigMaps("a", "b")+framework.ConfigMap("c", "second"))
	app.Ready()
	ns.Settle()
	assert.Equal(t, []string{"patch configmaps/c"}, sent().To("configmaps").Lines(), "one change needs no dry run")
	assert.Len(t, sent().To("templateinstances/status"), 1)

	sent = ns.RecordRequests()
	ns.ConfigMap("a").Patch("data: {key: edited}")
	ns.ConfigMap("a").Await(".data.key", "rendered")
	ns.Settle()
	assert.Equal(t, []string{"patch configmaps/a"}, sent().To("configmaps").Lines(), "a repair touches only what drifted")
}

// The benchmark's workload, whose counts are those of docs/performance.md.
func TestRequestsOverAnInstancesLife(t *testing.T) {
	ns := framework.Parallel(t)
	body := func(value string) string {
		return framework.Manifest("ServiceAccount", "name: web", "") + framework.ConfigMap("web", value) + framework.Manifest("Secret", "name: web", "stringData: {password: x}") +
			framework.Manifest("Service", "name: web", "spec: {clusterIP: None, ports: [{port: 80}]}") + framework.Deployment("name: web", "web", 1, framework.OneContainer)
	}
	ns.Publish(framework.Revert, body("first")).Reaches("Valid=True/ValidationSucceeded")
	cost := func(act func()) map[string]int {
		ns.Settle()
		sent, counts := ns.RecordRequests(), map[string]int{}
		act()
		ns.Settle()
		for _, request := range sent() {
			counts[request.Verb+" "+request.Resource]++
		}
		return counts
	}
	var app framework.Instance
	assert.Equal(t, map[string]int{
		"patch templateinstances": 1, "patch templateinstances/status": 2, "create events": 1,
		"patch serviceaccounts": 1, "patch configmaps": 1, "patch secrets": 1, "patch services": 1, "patch deployments": 1,
	}, cost(func() {
		app = ns.Instantiate("app", "")
		app.Ready()
	}))
	assert.Equal(t, map[string]int{"patch configmaps": 1, "patch templateinstances/status": 1, "create events": 1}, cost(func() {
		ns.Publish(framework.Revert, body("second"))
		app.Ready()
	}))
	assert.Equal(t, map[string]int{
		"patch templateinstances": 1,
		"patch serviceaccounts":   1, "patch configmaps": 1, "patch secrets": 1, "patch services": 1, "patch deployments": 1,
		"delete serviceaccounts": 1, "delete configmaps": 1, "delete secrets": 1, "delete services": 1, "delete deployments": 1,
	}, cost(func() { app.Remove() }))
}

// Other tests count what concerns their own namespace. This one has the manager to itself, and counts it all.
func TestAFleetCostsNothingPerInstanceBesidesItsOwnRequests(t *testing.T) {
	framework.Isolated(t, assertFleetCost)
}

func assertFleetCost(ns *framework.Namespace) {
	t := ns.T
	const size = 20
	elsewhere := func(act func()) framework.Requests {
		before := len(framework.AllRequests(t))
		act()
		return framework.AllRequests(t)[before:].Where(func(r controlplane.Request) bool {
			return r.Namespace == "" || r.Namespace == controlplane.OperatorNamespace
		})
	}
	tpl := ns.Publish(framework.Revert, framework.SettingsFleet("first"))
	ns.Instantiate("first", "").Ready()
	var fleet []framework.Instance
	sent := elsewhere(func() {
		fleet = ns.InstantiateFleet(size)
		tpl.AwaitCounts(framework.AllHealthy(size + 1))
	})
	assert.Less(t, len(sent), size, "fewer than one for each instance: %s", sent.Lines())

	ns.StopManager()
	for _, app := range fleet {
		app.Delete()
	}
	sent = elsewhere(func() {
		ns.StartManager()
		tpl.AwaitCounts(framework.AllHealthy(1))
	})
	assert.Len(t, sent.To("customresourcedefinitions").Where(func(r controlplane.Request) bool { return r.Verb == "get" }), 1)
}

func TestANewNamespaceCostsAFanOutOnlyItsOwnChild(t *testing.T) {
	ns := framework.Parallel(t)
	join := func(team *framework.Namespace) {
		ns.Object("Namespace", team.Name).Patch("metadata: {labels: {team-of: $NS}}")
		team.Instance("rails").Reaches(isHealthy)
	}
	publishFanOut(ns, framework.Revert)
	first, second := ns.Sibling("first"), ns.Sibling("second")
	join(first)
	ns.Settle()

	toParent, toFirst, toSecond := ns.RecordRequests(), first.RecordRequests(), second.RecordRequests()
	join(second)
	ns.Settle()
	assert.Empty(t, toFirst().Lines())
	assert.Len(t, toSecond().Lines(), 6, "the child, its finalizer, two statuses, its object and its Event")
	// How many statuses the parent writes depends on which of its child's steps it sees.
	parents := toParent()
	assert.Len(t, parents.To("events"), 1)
	assert.Len(t, parents, 1+len(parents.To("templateinstances/status")), "besides its Event and status: %s", parents.Lines())
}

func TestOneFilteredWatchForEachKindInUse(t *testing.T) {
	ns := framework.Parallel(t)
	ns.InstallWidgets()
	ns.Grant(framework.WidgetGroup, "widgets")
	first := ns.Deploy(framework.Revert+framework.Anywhere, framework.Manifest("Widget", "name: web", "spec: {size: 1}"))
	second := ns.Sibling("b").Instantiate("app", "")
	second.Ready()
	ns.AwaitOpenWatches(1, ns.OnWidgets)

	first.Remove()
	second.NS.Object("Widget", "web").Patch("spec: {size: 2}")
	second.NS.Object("Widget", "web").Await(".spec.size", "1")

	second.Remove()
	ns.AwaitOpenWatches(0, ns.OnWidgets)
	for _, read := range framework.AllRequests(t).Where(ns.OnWidgets) {
		if read.Verb == "list" || read.Verb == "watch" {
			assert.Contains(t, read.Query.Get("labelSelector"), framework.Prefix, "objects that are not ours are never read")
		}
	}
}
