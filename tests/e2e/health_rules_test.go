package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
)

const isDegraded = "Healthy=False/Degraded"

// widgetRule calls a Widget healthy in some states, and degraded in another.
func widgetRule(healthy, degraded string) string {
	return `health: [{group: ` + framework.WidgetGroup + `, kind: Widget, healthy: "status.state in ` + healthy +
		`", degraded: "status.state == '` + degraded + `'", message: status.reason}]` + "\n"
}

func TestAHealthRuleHaltsARolloutAndItsCorrectionLiftsTheHalt(t *testing.T) {
	ns := framework.Parallel(t)
	ns.InstallWidgets()
	ns.Grant(framework.WidgetGroup, "widgets")
	staged, rule := framework.Staged("maxUnavailable: 1"), widgetRule("['Available']", "Error")
	// A Widget's status is no subresource, so the Template can play its controller.
	widget := func(state string) string {
		return framework.Manifest("Widget", "name: '{{ .instance.name }}'", "status: {state: "+state+", reason: it is "+state+"}")
	}
	tpl := ns.Publish(staged, widget("Available"))
	fleet := ns.InstantiateFleet(2)
	tpl.AwaitCounts(framework.AllHealthy(2))
	revision := tpl.Reaches(rolloutComplete).Rollout.Revision
	assert.Equal(t, revision, ns.Publish(staged+rule, widget("Available")).Reaches(rolloutComplete).Rollout.Revision)

	ns.Publish(staged+rule, widget("Error")).Reaches(rolloutHalted, "$NS/app-000 is Degraded (Widget $NS/app-000: it is Error)")
	tpl.AwaitCounts(v2alpha1.InstanceCounts{Total: 2, Updated: 1, Ready: 2, Healthy: 1})
	ns.CLI("", "tree app-000 -n $NS").Exits(0, "Degraded     it is Error")
	tenant := ns.Actor("$NS-tenant")
	ns.Permit(ns.Name, tenant.Name, "get", "templateinstances.templates.v2.stakater.com")
	ns.Permit(ns.Name, tenant.Name, "get", "widgets."+framework.WidgetGroup)
	ns.CLI("", "tree app-000 -n $NS --as "+tenant.Name).Exits(0, "Degraded     it is Error")

	// The held instance is judged by today's rule too.
	ns.Publish(staged+widgetRule("[]", "Error"), widget("Error"))
	assert.Contains(t, framework.Summaries(fleet[1].Reaches(isProgressing, "it is Available").Conditions), framework.RolloutPending)

	ns.Publish(staged+widgetRule("['Available', 'Error']", "Lost"), widget("Error")).Reaches(rolloutComplete)
	tpl.AwaitCounts(framework.AllHealthy(2))

	// A rule that comes with an edit fails both at once, and must not excuse them.
	ns.Publish(staged+rule, widget("Error")+framework.SettingsFleet("new")).Reaches(rolloutHalted, "1 of 2 instances moved")
	fleet[1].Reaches(isDegraded)
	ns.Settle()
	ns.ConfigMap("app-001").AssertAbsent()
}

func TestHealthRulesFollowKindsThatHaveNoBuiltInVerdict(t *testing.T) {
	t.Parallel()
	const rules = `health:
  - {kind: Ingress, healthy: has(status.loadBalancer.ingress), message: "'has no address'"}
  - {kind: ConfigMap, healthy: "true", degraded: "'broken' in metadata.annotations", message: "metadata.annotations.broken + ' with ' + data.key"}
parameters: [{name: v}]
`
	const ingress = "---\n{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}\n"
	for name, mode := range map[string]string{"revert": framework.Revert, "frozen": framework.Frozen} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Apply(framework.SecretWithKey("source", "swordfish"))
			body, source := framework.ConfigMap("web", "{{ .parameters.v }}")+ingress, framework.Sourced(framework.FromSecretKey("v", "source"))
			ns.Publish(mode+rules, body)
			app := ns.Instantiate("app", source)
			app.Reaches(isProgressing, "Ingress $NS/web: ")
			ns.ObjectOf("networking.k8s.io/v1", "Ingress", "web").PatchStatus("status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}")
			app.Reaches(isHealthy)

			ns.ConfigMap("web").Patch("metadata: {annotations: {broken: cannot log in}}")
			says := map[string]string{"revert": "cannot log in with [redacted]", "frozen": "see its own status"}[name]
			app.Reaches(isDegraded, "ConfigMap $NS/web: "+says)

			ns.Instantiate("app", source+"\nsuspend: true").Reaches("Synced=False/Suspended")
			ns.Publish(mode+"parameters: [{name: v}]", body)
			app.Reaches(isHealthy)
		})
	}
}

func TestAnInvalidHealthRuleIsReportedAndStopsNoRepair(t *testing.T) {
	ns := framework.Parallel(t)
	const fault = "spec.health[0].healthy: Syntax error"
	spec, body := framework.Revert+`health: [{kind: ConfigMap, healthy: "data.key = 'rendered'"}]`, framework.ConfigMaps("web")
	admin := ns.Actor("$NS-admin", "system:masters")
	require.NoError(t, admin.Apply(framework.TemplateManifest("app", spec, body)))
	assert.Contains(t, strings.Join(*admin.Warnings, "\n"), fault)
	ns.Diff(spec, body, "").Exits(2, fault)

	ns.Template("app").Reaches("Valid=False/SpecInvalid", fault)
	status := ns.Instantiate("app", "").Reaches(isProgressing, "ConfigMap $NS/web: its health rule is invalid", fault)
	assert.EqualValues(t, "Ready", status.Phase)
	ns.ConfigMap("web").Patch("data: {key: edited}")
	ns.ConfigMap("web").Await(".data.key", "rendered")
}
