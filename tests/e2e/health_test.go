package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	isHealthy     = "Healthy=True/Healthy"
	isProgressing = "Healthy=False/Progressing"
)

// playDeployment plays the Deployment controller, with this many of the current generation's replicas up.
func playDeployment(d object, ready int) {
	d.ns.t.Helper()
	d.patchStatus(fmt.Sprintf(`status:
  observedGeneration: %d
  replicas: %s
  updatedReplicas: %[2]s
  readyReplicas: %[3]d
  availableReplicas: %[3]d
  conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]`,
		d.get().GetGeneration(), d.field(".spec.replicas"), ready))
}

// stallDeployment plays a Deployment controller that has given up.
func stallDeployment(d object) {
	d.ns.t.Helper()
	d.patchStatus(fmt.Sprintf(`status:
  observedGeneration: %d
  conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]`, d.get().GetGeneration()))
}

func TestHealthFollowsTheWorkloadAndLeavesReadyAlone(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]string{"revert": revert, "frozen": frozen} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			app := ns.deploy(mode, configMaps("web")+deployment("name: web", "web", 2, oneContainer))
			web := ns.object("Deployment", "web")
			app.reaches(isProgressing, "Deployment $NS/web: its replicas are not all")
			ns.settle()
			sent := ns.record()

			playDeployment(web, 1)
			playDeployment(web, 2)
			app.reaches(isHealthy)
			ns.kubectl("wait", "--for=condition=Healthy", "templateinstance/app", "--timeout=0")
			assert.Regexp(t, `HEALTHY +AGE\napp +Ready +app +Reconciled +True `, ns.kubectl("get", "templateinstance", "app"))

			stallDeployment(web)
			status := app.reaches("Healthy=False/Degraded", "Deployment $NS/web: Progress deadline exceeded")
			assert.EqualValues(t, "Ready", status.Phase)
			assert.Equal(t, []string{"patch templateinstances/status/app", "patch templateinstances/status/app"}, sent().lines(),
				"one write for each change of health, and none for a replica")
		})
	}
}

func TestHealthIsNeverTrueForWhatHasNotRolledOut(t *testing.T) {
	ns := parallel(t)
	spec := revert + "parameters: [{name: tag, value: 1, type: number}]"
	body := deployment("name: web", "web", 1, "[{name: web, image: 'web:{{ .parameters.tag }}'}]")
	app, web := ns.deploy(spec, body), ns.object("Deployment", "web")
	heal := func() {
		t.Helper()
		playDeployment(web, 1)
		app.reaches(isHealthy)
	}
	heal()

	ns.instantiate("app", "parameters: [{name: tag, value: 2}]")
	wait := exec.CommandContext(t.Context(), cluster.Program("kubectl"), "wait", "--for=condition=Healthy", "templateinstance/app",
		"--timeout=0", "--namespace", ns.name)
	wait.Env = append(os.Environ(), "KUBECONFIG="+adminKubeconfig, "KUBECACHEDIR="+t.TempDir())
	output, _ := wait.CombinedOutput()
	assert.Regexp(t, "timed out|condition not met", string(output), "right after a change to the instance")
	assert.Contains(t, summaries(app.ready().Conditions), isProgressing, "the Deployment's status describes its last generation")
	heal()

	ns.publish(spec, strings.Replace(body, "web:{{", "other:{{", 1))
	assert.Contains(t, summaries(app.ready().Conditions), isProgressing, "in the write that reports the Template's new generation")
	heal()

	ns.publish(spec, `{{ fail "broken" }}`)
	assert.Contains(t, summaries(app.reaches("Rendered=False/TemplateExecutionFailed").Conditions), isProgressing,
		"the old objects are fine, and are not what was asked for")
	ns.publish(spec, body)
	app.ready()
	heal()

	ns.instantiate("app", "suspend: true\nparameters: [{name: tag, value: 2}]")
	app.reaches(isHealthy)
	ns.instantiate("app", "suspend: true\nparameters: [{name: tag, value: 3}]")
	app.reaches(isProgressing, "has not been applied")
}

func TestHealthNamesMissingObjects(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(frozen, configMaps("kept", "lost")+job("migrate:1", withTTL))
	migrate := ns.object("Job", "migrate")
	app.reaches(isProgressing, "Job $NS/migrate")
	finishJob(migrate)
	app.reaches(isHealthy)
	expireJob(t, migrate)

	ns.publish(frozen, configMaps("later"))
	status := app.reaches("Synced=False/Frozen", "changes are waiting")
	assert.Contains(t, summaries(status.Conditions), isHealthy, "neither a Job that has had its run nor a waiting change counts")

	ns.configMap("lost").remove()
	status = app.reaches("Healthy=False/Missing", "ConfigMap $NS/lost")
	assert.NotContains(t, message(status.Conditions, "Healthy"), "Job")
	assert.EqualValues(t, "Ready", status.Phase)

	ns.publish(revert, configMaps("kept", "lost")+rejectedConfigMap("refused"))
	app.reaches("Healthy=False/Missing", "ConfigMap $NS/refused")
}

func TestHealthMissesObjectsPastTheEndOfTheList(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(frozen, "{{ range until 501 }}\n"+configMaps("c{{ . }}")+"{{ end }}")
	app.reaches(isHealthy)
	ns.configMap("c500").remove()
	app.reaches("Healthy=False/Missing", "1 object cannot be found")
}

func TestChildInstancesCountByTheirOwnConditions(t *testing.T) {
	ns := parallel(t)
	ns.apply(manifest("Template", "name: child", "spec:\n"+indent(revert+"gotemplate: |\n"+indent(deployment("name: web", "web", 1, oneContainer)))))
	parent := ns.deploy(revert, manifest("TemplateInstance", "name: child", "spec: {templateRef: {name: child}}"))
	parent.reaches(isProgressing, "TemplateInstance $NS/child: Deployment $NS/web")

	playDeployment(ns.object("Deployment", "web"), 1)
	parent.reaches(isHealthy)

	ns.object("Template", "child").patch(`spec: {gotemplate: '{{ fail "broken" }}'}`)
	status := parent.reaches("Healthy=False/Degraded", "TemplateInstance $NS/child", "broken")
	assert.EqualValues(t, "Ready", status.Phase)
}

func TestDriftIsRepairedBetweenChangesOfStatus(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(revert, manifest("Service", "name: web", "spec: {type: LoadBalancer, ports: [{name: http, port: 80}], selector: {app: web}}"))
	web := ns.object("Service", "web")
	// A Service has no generation to tell its spec from its status by.
	for i := range 3 {
		web.patchStatus(fmt.Sprintf("status: {loadBalancer: {ingress: [{ip: 192.0.2.%d}]}}", i+1))
		web.patch("spec: {selector: {app: other}}")
		web.await(".spec.selector.app", "web")
	}
	app.reaches(isHealthy)
}

func TestHooksCountForNeitherHealthNorOutputsNorChildren(t *testing.T) {
	t.Parallel()
	const described = `outputs: [{name: all, fromAll: {apiVersion: v1, kind: ConfigMap}, keyTemplate: "{.metadata.name}", fields: [{name: key, jsonPath: "{.data.key}"}]}]
status: {fields: [{path: children, value: "{{ keys .children.configmaps }}{{ .children.job }}"}]}
`
	for name, mode := range map[string]string{"revert": revert, "frozen": frozen} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			ns.publishHooks(mode+described, "", manifest("ConfigMap", hookMetadata("hook", "pre-install", 0, ""), "data: {key: hook}")+
				hookJob(hookMetadata("check", "post-install", 0, ""), ""))
			app := ns.instantiate("app", "")
			assert.Contains(t, summaries(app.reaches(waitingForHook, "check").Conditions), isProgressing)
			finishJob(ns.object("Job", "check"))
			app.reaches(isHealthy)

			ns.object("Job", "check").remove()
			ns.instantiate("app", greet("hello"))
			status := app.reaches(isHealthy)
			assert.Equal(t, map[string]map[string]string{"key": {"web": "hello"}}, status.Outputs)
			assert.JSONEq(t, `{"children": "[\"web\"]"}`, string(status.Fields.Raw))
		})
	}
}
