package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

const (
	isHealthy     = "Healthy=True/Healthy"
	isProgressing = "Healthy=False/Progressing"
)

// playDeployment plays the Deployment controller, with this many of the current generation's replicas up.
func playDeployment(d framework.Object, ready int) {
	d.NS.T.Helper()
	d.PatchStatus(fmt.Sprintf(`status:
  observedGeneration: %d
  replicas: %s
  updatedReplicas: %[2]s
  readyReplicas: %[3]d
  availableReplicas: %[3]d
  conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]`,
		d.Get().GetGeneration(), d.Field(".spec.replicas"), ready))
}

// stallDeployment plays a Deployment controller that has given up.
func stallDeployment(d framework.Object) {
	d.NS.T.Helper()
	d.PatchStatus(fmt.Sprintf(`status:
  observedGeneration: %d
  conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]`, d.Get().GetGeneration()))
}

func TestHealthFollowsTheWorkloadAndLeavesReadyAlone(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]string{"revert": framework.Revert, "frozen": framework.Frozen} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			app := ns.Deploy(mode, framework.ConfigMaps("web")+framework.Deployment("name: web", "web", 2, framework.OneContainer))
			web := ns.Object("Deployment", "web")
			app.Reaches(isProgressing, "Deployment $NS/web: its replicas are not all")
			ns.Settle()
			sent := ns.RecordRequests()

			playDeployment(web, 1)
			playDeployment(web, 2)
			app.Reaches(isHealthy)
			ns.Kubectl("wait", "--for=condition=Healthy", "templateinstance/app", "--timeout=0")
			assert.Regexp(t, `HEALTHY +SYNCED +VERSION +AGE\napp +Ready +app +Reconciled +True `, ns.Kubectl("get", "templateinstance", "app"))

			for replicas := range 2 {
				web.PatchStatus(fmt.Sprintf(`status: {replicas: %d, updatedReplicas: 0, readyReplicas: 0, availableReplicas: 0, conditions: [{type: ReplicaFailure, status: "True", message: 'pods "web-%[1]d" is forbidden: exceeded quota: small'}]}`, replicas))
				app.Reaches(isProgressing, "ReplicaFailure: exceeded quota: small")
			}

			stallDeployment(web)
			status := app.Reaches("Healthy=False/Degraded", "Deployment $NS/web: Progress deadline exceeded")
			assert.EqualValues(t, "Ready", status.Phase)
			butEvents := sent().Where(func(r controlplane.Request) bool { return r.Resource != "events" })
			assert.Equal(t, slices.Repeat([]string{"patch templateinstances/status/app"}, 3), butEvents.Lines(),
				"one write for each change of health, and none for a replica")
		})
	}
}

func TestHealthIsNeverTrueForWhatHasNotRolledOut(t *testing.T) {
	ns := framework.Parallel(t)
	spec := framework.Revert + "parameters: [{name: tag, value: 1, type: number}]"
	body := framework.Deployment("name: web", "web", 1, "[{name: web, image: 'web:{{ .parameters.tag }}'}]")
	app, web := ns.Deploy(spec, body), ns.Object("Deployment", "web")
	heal := func() {
		t.Helper()
		playDeployment(web, 1)
		app.Reaches(isHealthy)
	}
	heal()

	ns.Instantiate("app", "parameters: [{name: tag, value: 2}]")
	output, _ := framework.Cluster.TryKubectl("", "wait", "--for=condition=Healthy", "templateinstance/app", "--timeout=0", "--namespace", ns.Name)
	assert.Regexp(t, "timed out|condition not met", output, "right after a change to the instance")
	assert.Contains(t, framework.Summaries(app.Ready().Conditions), isProgressing, "the Deployment's status describes its last generation")
	heal()

	ns.Publish(spec, strings.Replace(body, "web:{{", "other:{{", 1))
	assert.Contains(t, framework.Summaries(app.Ready().Conditions), isProgressing, "in the write that reports the Template's new generation")
	heal()

	ns.Publish(spec, `{{ fail "broken" }}`)
	assert.Contains(t, framework.Summaries(app.Reaches("Rendered=False/TemplateExecutionFailed").Conditions), isProgressing,
		"the old objects are fine, and are not what was asked for")
	ns.Publish(spec, body)
	app.Ready()
	heal()

	ns.Instantiate("app", "suspend: true\nparameters: [{name: tag, value: 2}]")
	app.Reaches(isHealthy)
	ns.Instantiate("app", "suspend: true\nparameters: [{name: tag, value: 3}]")
	app.Reaches(isProgressing, "has not been applied")
}

func TestHealthNamesMissingObjects(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Frozen, framework.ConfigMaps("kept", "lost")+job("migrate:1", withTTL))
	migrate := ns.Object("Job", "migrate")
	app.Reaches(isProgressing, "Job $NS/migrate")
	framework.FinishJob(migrate)
	app.Reaches(isHealthy)
	expireJob(t, migrate)

	ns.Publish(framework.Frozen, framework.ConfigMaps("later"))
	status := app.Reaches("Synced=False/Frozen", "changes are waiting")
	assert.Contains(t, framework.Summaries(status.Conditions), isHealthy, "neither a Job that has had its run nor a waiting change counts")

	ns.ConfigMap("lost").Remove()
	status = app.Reaches("Healthy=False/Missing", "ConfigMap $NS/lost")
	assert.NotContains(t, framework.Message(status.Conditions, "Healthy"), "Job")
	assert.EqualValues(t, "Ready", status.Phase)

	ns.Publish(framework.Revert, framework.ConfigMaps("kept", "lost")+framework.RejectedConfigMap("refused"))
	app.Reaches("Healthy=False/Missing", "ConfigMap $NS/refused")
}

func TestHealthMissesObjectsPastTheEndOfTheList(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Frozen, "{{ range until 501 }}\n"+framework.ConfigMaps("c{{ . }}")+"{{ end }}")
	app.Reaches(isHealthy)
	ns.ConfigMap("c500").Remove()
	app.Reaches("Healthy=False/Missing", "1 object cannot be found")
}

func TestChildInstancesCountByTheirOwnConditions(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.Manifest("Template", "name: child", "spec:\n"+framework.Indent(framework.Revert+"gotemplate: |\n"+framework.Indent(framework.Deployment("name: web", "web", 1, framework.OneContainer)))))
	parent := ns.Deploy(framework.Revert, framework.Manifest("TemplateInstance", "name: child", "spec: {templateRef: {name: child}}"))
	parent.Reaches(isProgressing, "TemplateInstance $NS/child: Deployment $NS/web")

	playDeployment(ns.Object("Deployment", "web"), 1)
	parent.Reaches(isHealthy)

	ns.Object("Template", "child").Patch(`spec: {gotemplate: '{{ fail "broken" }}'}`)
	status := parent.Reaches("Healthy=False/Degraded", "TemplateInstance $NS/child", "broken")
	assert.EqualValues(t, "Ready", status.Phase)
}

func TestDriftIsRepairedBetweenChangesOfStatus(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, framework.Manifest("Service", "name: web", "spec: {type: LoadBalancer, ports: [{name: http, port: 80}], selector: {app: web}}"))
	web := ns.Object("Service", "web")
	// A Service has no generation to tell its spec from its status by.
	for i := range 3 {
		web.PatchStatus(fmt.Sprintf("status: {loadBalancer: {ingress: [{ip: 192.0.2.%d}]}}", i+1))
		web.Patch("spec: {selector: {app: other}}")
		web.Await(".spec.selector.app", "web")
	}
	app.Reaches(isHealthy)
}

func TestHooksCountForNeitherHealthNorOutputsNorChildren(t *testing.T) {
	t.Parallel()
	const described = `outputs: [{name: all, fromAll: {apiVersion: v1, kind: ConfigMap}, keyTemplate: "{.metadata.name}", fields: [{name: key, jsonPath: "{.data.key}"}]}]
status: {fields: [{path: children, value: "{{ keys .children.configmaps }}{{ .children.job }}"}]}
`
	for name, mode := range map[string]string{"revert": framework.Revert, "frozen": framework.Frozen} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			publishHooks(ns, mode+described, "", framework.Manifest("ConfigMap", hookMetadata("hook", "pre-install", 0, ""), "data: {key: hook}")+
				hookJob(hookMetadata("check", "post-install", 0, ""), ""))
			app := ns.Instantiate("app", "")
			assert.Contains(t, framework.Summaries(app.Reaches(waitingForHook, "check").Conditions), isProgressing)
			framework.FinishJob(ns.Object("Job", "check"))
			app.Reaches(isHealthy)

			ns.Object("Job", "check").Remove()
			ns.Instantiate("app", framework.Greet("hello"))
			// A status does not wait long for its fields, so with busy workers they follow in a later one.
			status := app.Reaches(fieldsResolved)
			assert.Contains(t, framework.Summaries(status.Conditions), isHealthy)
			assert.Equal(t, map[string]map[string]string{"key": {"web": "hello"}}, status.Outputs)
			assert.JSONEq(t, `{"children": "[\"web\"]"}`, string(status.Fields.Raw))
		})
	}
}
