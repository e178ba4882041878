package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// declaredStatus returns a typed object's status without the keys that every kind has.
func declaredStatus(typed framework.Typed) map[string]any {
	status, _ := typed.Get().Object["status"].(map[string]any)
	delete(status, "conditions")
	delete(status, "observedGeneration")
	return status
}

// One kind takes the published examples of declared status in turn, so each edit also changes the schema of its status.
func TestTheExamplesOfDeclaredStatusShowAtTheRoot(t *testing.T) {
	ns := framework.Parallel(t)
	const spec = framework.Revert + "parameters: [{name: replicas, type: number}, {name: version}, {name: host}, {name: port, type: number}]\n"
	body := framework.Deployment("name: web", "web", 1, framework.OneContainer) + `{{ if eq .parameters.version "bad" }}{{ fail "no" }}{{ end }}`
	ns.PublishKind(spec+`status:
  fields:
    - {path: phase, value: "Running"}
    - {path: observedReplicas, value: "{{ .spec.replicas }}"}
    - {path: endpoint, value: "{{ .metadata.name }}.{{ .metadata.namespace }}.svc.cluster.local"}
    - {path: version, value: "{{ .spec.version }}"}
    - {path: database.host, value: "{{ .spec.host }}"}
    - {path: database.port, value: "{{ .spec.port }}"}`, body)
	site, web := ns.ApplyWebApp("my-site", `replicas: 2, version: "1.25", host: db.platform.svc, port: 5432`), ns.Object("Deployment", "web")
	site.Ready()
	site.Reaches(fieldsResolved)
	site.AssertField(".status.observedGeneration", "1")
	assert.Equal(t, map[string]any{
		"phase": "Running", "observedReplicas": "2", "endpoint": ns.Expand("my-site.$NS.svc.cluster.local"), "version": "1.25",
		"database": map[string]any{"host": "db.platform.svc", "port": "5432"},
	}, declaredStatus(site))
	ns.Object("CustomResourceDefinition", framework.WebAppCRD).
		AssertField(".spec.versions[0].schema.openAPIV3Schema.properties.status.properties.database.properties.port.type", "string")

	// With when and or, the first entry that matches wins.
	server := serveCheckedApp(t)
	defer site.Remove() // Its check must not outlive the server.
	ns.Publish(framework.WebAppAPI+spec+phaseMachine(server.url), body)
	site.Await(".status['phase', 'answer']", "Pending asked for /my-site")
	playDeployment(web, 1)
	site.Await(".status.phase", "Active")
	server.code.Store(http.StatusServiceUnavailable)
	site.Await(".status.phase", "Degraded")

	// Included fields come before the Template's own.
	included := filepath.Join(t.TempDir(), "fields.yaml")
	require.NoError(t, os.WriteFile(included, []byte(`fields:
  - {path: phase, value: "Active", when: [{field: "{{ allReplicasReady .children.deployment }}", equals: "true"}]}
  - {path: phase, value: "Degraded", when: [{field: "{{ allReplicasReady .children.deployment }}", equals: "false"}]}`), 0o600))
	declared := "status: {include: '" + included + `', fields: [{path: version, value: "{{ .spec.version }}"}]}`
	ns.Apply(ns.CLI(framework.TemplateManifest("app", framework.WebAppAPI+spec+declared, body), "build -f -").Exits(0).Stdout)
	site.Await(".status['phase', 'version']", "Active 1.25")
	assert.Equal(t, map[string]any{"phase": "Active", "version": "1.25"}, declaredStatus(site))

	// After a failure, only the fields with conditions are written.
	site.Patch("spec: {version: bad}")
	site.Reaches("Ready=False/TemplateExecutionFailed")
	playDeployment(web, 0)
	site.Await(".status['phase', 'version']", "Degraded 1.25")
}

func TestAChartIsPublishedAsAKind(t *testing.T) {
	ns := framework.Parallel(t)
	chart := ns.ServedChart(framework.ChartFiles{"templates/all.yaml": framework.ConfigMap("'{{ .Release.Name }}'", "{{ .Values.greeting }}") +
		framework.Manifest("Secret", "name: '{{ .Release.Name }}'", "stringData: {password: '{{ .Values.password }}'}")})
	const spec = framework.WebAppAPI + framework.Revert + framework.GreetingParameter
	const generated = "password: {{ randAlphaNum 16 | quote }}\n"
	ns.GrantKind("WebApp")
	ns.PublishChart(spec, chart+framework.ValuesTemplate(generated+framework.GreetingValues)).Reaches("APIPublished=True/Published")
	shop := ns.ApplyWebApp("shop", "")
	shop.Ready()

	// The release has the name of the WebApp, and not that of its instance.
	settings, secret := ns.ConfigMap("shop"), ns.Object("Secret", "shop")
	settings.AssertField(".data.key", "hello")
	password := secret.Field(".data.password")
	require.NotEmpty(t, password)

	ns.ApplyWebApp("shop", "greeting: welcome").Ready()
	settings.AssertField(".data.key", "welcome")
	ns.PublishChart(spec, chart+framework.ValuesTemplate(generated+"greeting: {{ .parameters.greeting }}-to-{{ .instance.name }}"))
	settings.Await(".data.key", "welcome-to-shop")

	// Server-side apply may remove the last value of a spec.
	ns.Apply(framework.TypedManifest("WebApp", "shop", ""))
	settings.Await(".data.key", "hello-to-shop")
	secret.AssertField(".data.password", password)
}

func TestAStrictTemplateIsPublishedAsAKind(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishKind(framework.StrictMode+"\n"+framework.GreetingParameter, framework.SettingsFleet("{{ .parameters.greeting }}"))
	shop, settings, tenant := ns.ApplyWebApp("shop", ""), ns.ConfigMap("shop"), ns.Editor("$NS-tenant")
	shop.Reaches("Synced=True/SyncActive", "refused")
	tenant.AwaitProtected(settings)
	ns.AssertRefused(tenant.TryPatch(settings, editsKey), "ConfigMap $NS/shop", "data.key")
	ns.AssertRefused(tenant.TryDelete(settings), "cannot be deleted")

	// The WebApp is the way to change its objects, and to delete them.
	shop.Patch("spec: {greeting: welcome}")
	settings.Await(".data.key", "welcome")
	shop.Remove()
	settings.AssertAbsent()
}

func TestAStagedRolloutAddsAFieldAndChangesADefault(t *testing.T) {
	ns := framework.Parallel(t)
	const second = `version: "2"
parameters: [{name: size, value: large}, {name: colour, value: grey}]
status: {fields: [{path: size, value: "{{ .spec.size }}"}, {path: colour, value: "{{ .spec.colour }}"}]}`
	secondBody := framework.SettingsFleet("{{ .parameters.size }}-{{ .parameters.colour }}")
	template := ns.PublishKind(framework.Staged("")+`version: "1"
parameters: [{name: size, value: small}]
status: {fields: [{path: size, value: "{{ .spec.size }}"}]}`, framework.SettingsFleet("{{ .parameters.size }}"))
	held, eager, pinned := ns.ApplyWebApp("held", ""), ns.ApplyWebApp("eager", ""), ns.ApplyWebApp("pinned", `instance: {version: "1"}`)
	for _, typed := range []framework.Typed{held, eager, pinned} {
		typed.Reaches(isHealthy)
	}
	shows := func(typed framework.Typed, rendered string, status map[string]any) {
		t.Helper()
		ns.ConfigMap(typed.Name).Await(".data.key", rendered)
		typed.Await(".status.size", status["size"].(string))
		assert.Equal(t, status, declaredStatus(typed), typed.Name)
	}

	// The server refuses this WebApp until the CRD has the field, and the operator's watch may prune it for a moment longer.
	ns.Publish(framework.WebAppAPI+framework.Staged("paused: true")+second, secondBody)
	ns.ApplyWebApp("eager", "colour: red")
	eager.Instance().Await(".spec.parameters", `[{"name":"colour","value":"red"}]`)
	template.Reaches(rolloutPaused)
	held.Reaches(framework.RolloutPending)
	ns.ConfigMap("held").Patch(editsKey)
	shows(held, "small", map[string]any{"size": "small"})
	held.Reaches("Ready=True/Reconciled")

	ns.Publish(framework.WebAppAPI+framework.Staged("maxUnavailable: 1")+second, secondBody).Reaches(rolloutComplete)
	shows(held, "large-grey", map[string]any{"size": "large", "colour": "grey"})
	shows(eager, "large-red", map[string]any{"size": "large", "colour": "red"})
	pinned.Ready()
	shows(pinned, "small", map[string]any{"size": "small"})
	held.AssertField(".spec", "{}")
}

// TestRestartSendsNoRequestsForQuietInstances has a typed object too.
func TestATypedObjectAddsThreeRequestsToItsInstance(t *testing.T) {
	ns := framework.Parallel(t)
	const spec = framework.Revert + `status: {fields: [{path: phase, value: Running}]}`
	ns.PublishKind(spec, framework.SettingsFleet("first"))
	sent := ns.RecordRequests()
	shop := ns.ApplyWebApp("shop", "")
	shop.Reaches(isHealthy)
	shop.Instance().AwaitEvents("Normal/Applied")
	ns.Settle()
	assert.Equal(t, []string{"patch webapps/shop"}, sent().To("webapps").Lines(), "its finalizer")
	assert.Equal(t, []string{"create templateinstances/webapp-shop", "patch templateinstances/webapp-shop"}, sent().To("templateinstances").Lines())
	assert.Len(t, sent().To("webapps/status"), 1)
	assert.Len(t, sent(), 3+5, "the instance costs its finalizer, two writes of status, its object and an Event: %v", sent().Lines())

	sent = ns.RecordRequests()
	ns.Publish(framework.WebAppAPI+spec, framework.SettingsFleet("second"))
	shop.Ready()
	ns.Settle()
	assert.Empty(t, append(sent().To("webapps"), sent().To("webapps/status")...), "the edit changes nothing that the WebApp shows")
	own := sent().Where(func(r controlplane.Request) bool { return r.Namespace == ns.Name })
	assert.Len(t, own, 3, "the object, the instance's status and an Event: %v", own.Lines())

	sent = ns.RecordRequests()
	ns.Template("app").Touch()
	ns.ConfigMap("shop").Touch()
	ns.Settle()
	assert.Empty(t, sent().Lines())
}
