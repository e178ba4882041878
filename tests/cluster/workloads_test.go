//go:build cluster

package cluster

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
)

// The Deployment's controller annotates what it manages, and the namespace's controller deletes it when the test ends.
func strictUnderRealControllers(t *testing.T) {
	t.Parallel()
	app := deployApplication(t)
	app.deployment.AssertField(".status.availableReplicas", "1")
	assert.Equal(t, "1", app.deployment.Get().GetAnnotations()["deployment.kubernetes.io/revision"])

	app.NS.AwaitError("spec.replicas", func() error { return app.admin.TryPatch(app.deployment, "spec: {replicas: 2}") })
	for _, edit := range []string{"scale deployment/app --replicas=2", "rollout restart deployment/app", "delete deployment/app"} {
		output, err := framework.Cluster.TryKubectl("", append(strings.Fields(edit), "-n", app.NS.Name)...)
		assert.Error(t, err, edit)
		assert.Contains(t, output, "which is in strict mode", edit)
	}

	kubectl(t, "delete "+app.pod+" -n "+app.NS.Name)
	framework.Cluster.AwaitKubectl(t, "True", `get pods -l app=app -o jsonpath={..conditions[?(@.type=="Ready")].status} -n `+app.NS.Name)
	app.Reaches(healthy)
	app.Reaches("Synced=True/SyncActive")
}

// serveChart runs a chart repository in a pod, and returns its URL.
func serveChart(ns *framework.Namespace, files framework.ChartFiles) string {
	ns.T.Helper()
	ns.Apply(framework.Manifest("ConfigMap", "name: charts", fmt.Sprintf(`
data: {index.yaml: "{apiVersion: v1, entries: {web: [{name: web, version: 1.0.0, urls: [web.tgz]}]}}"}
binaryData: {web.tgz: %s}`, base64.StdEncoding.EncodeToString(ns.Pack("1.0.0", files)))) +
		framework.Manifest("Service", "name: charts", "spec: {selector: {app: charts}, ports: [{port: 80, targetPort: 8080}]}"))
	server := podSpec(busybox, "httpd -f -p 8080 -h /charts",
		"volumeMounts: [{name: charts, mountPath: /charts}], readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}")
	ns.Apply(framework.Manifest("Pod", "name: charts, labels: {app: charts}", "spec: {volumes: [{name: charts, configMap: {name: charts}}], "+server+"}"))
	ns.Kubectl("wait", "--for=condition=Ready", "pod/charts", "--timeout="+framework.Timeout.String())
	return "http://charts." + ns.Name + ".svc"
}

func hookJobRuns(t *testing.T) {
	t.Parallel()
	ns := newTenant(t)
	// The Job runs until the test lets it go, so that the order can be seen.
	hook := podSpec(busybox, "until [ -e /tmp/go ]; do sleep 1; done; echo migrated {{ .Release.Name }}", "")
	url := serveChart(ns, framework.ChartFiles{
		"templates/settings.yaml": framework.ConfigMaps("settings"),
		"templates/migrate.yaml": framework.Manifest("Job", "name: migrate, annotations: {helm.sh/hook: pre-install}",
			"spec: {template: {spec: {restartPolicy: Never, "+hook+"}}}"),
	})
	ns.PublishChart(framework.Revert, framework.ChartAt(url, "1.0.0", ""))
	app := ns.Instantiate("app", "")
	app.Reaches("Applied=Unknown/Waiting", "migrate")
	ns.Object("Job", "migrate").Await(".status.ready", "1")
	ns.ConfigMap("settings").AssertAbsent()

	kubectl(t, "exec job/migrate -n "+ns.Name+" -- touch /tmp/go")
	app.Reaches(healthy)
	ns.ConfigMap("settings").AssertAlive()
	assert.Equal(t, "migrated app", kubectl(t, "logs job/migrate -n "+ns.Name))
}

func rolloutHaltsAndHeals(t *testing.T) {
	t.Parallel()
	ns := newTenant(t)
	// Nothing resolves in .invalid, so no registry is asked.
	const missing = "registry.invalid/web:1"
	staged := framework.Staged("maxUnavailable: 1")
	template := ns.Publish(staged, deployment(busybox))
	ns.InstantiateFleet(3)
	template.AwaitCounts(framework.AllHealthy(3))
	const images = "get deployments -o jsonpath={..containers[*].image} -n "

	ns.Publish(staged, deployment(missing))
	framework.Eventually(t, func() error {
		if reasons := kubectl(t, "get pods -o jsonpath={..waiting.reason} -n "+ns.Name); !strings.Contains(reasons, "ImagePull") {
			return fmt.Errorf("no pod fails to pull its image: %q", reasons)
		}
		return nil
	})
	template.Reaches("RolledOut=False/Halted", ns.Name+"/app-00", "Degraded")
	template.AwaitCounts(v2alpha1.InstanceCounts{Total: 3, Updated: 1, Ready: 3, Healthy: 2})
	assert.ElementsMatch(t, []string{missing, busybox, busybox}, strings.Fields(kubectl(t, images+ns.Name)))

	ns.Publish(staged, deployment(busybox))
	template.Reaches("RolledOut=True/Complete")
	template.AwaitCounts(framework.AllHealthy(3))
	assert.Equal(t, []string{busybox, busybox, busybox}, strings.Fields(kubectl(t, images+ns.Name)))
}
