//go:build cluster

package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

// databaseChart serves a file for each version that it can be migrated to. The release "db-b" lacks the second.
func databaseChart() framework.ChartFiles {
	const name = "name: '{{ .Release.Name }}'"
	server := podSpec(busybox, "cd /data; touch v1; [ {{ .Release.Name }} = db-b ] || touch v2; httpd -f -p 8080",
		"volumeMounts: [{name: data, mountPath: /data}], readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}")
	return framework.ChartFiles{"templates/database.yaml": framework.Manifest("Secret", name, "stringData: {url: 'http://{{ .Release.Name }}'}") +
		framework.Manifest("Service", name, "spec: {selector: {db: '{{ .Release.Name }}'}, ports: [{port: 80, targetPort: 8080}]}") +
		framework.Manifest("Deployment", name, `spec:
  selector: {matchLabels: {db: '{{ .Release.Name }}'}}
  template:
    metadata: {labels: {db: '{{ .Release.Name }}'}}
    spec: {volumes: [{name: data, emptyDir: {}}], `+server+`}`)}
}

// migratingApp has a Job that asks the database for its version, and fails if that is refused.
func migratingApp(version string) string {
	// The Service may be routed a moment after its pod is ready.
	script := "until timeout 2 wget -qO- {{ .parameters.url }}/v1; do sleep 1; done; wget -qO- {{ .parameters.url }}/" + version
	return framework.Manifest("Job", "name: '{{ .instance.name }}-"+version+"'",
		"spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, "+podSpec(busybox, script, "")+"}}}") +
		framework.Manifest("Deployment", "name: '{{ .instance.name }}', annotations: {$P/step: '1'}", `spec:
  selector: {matchLabels: {app: '{{ .instance.name }}'}}
  template:
    metadata: {labels: {app: '{{ .instance.name }}', version: `+version+`}}
    spec: {`+podSpec(busybox, "sleep 86400", "")+`}`)
}

func migrationRunsBeforeItsDeployment(t *testing.T) {
	t.Parallel()
	ns := newTenant(t)
	staged := framework.Staged("maxUnavailable: 1") + "parameters: [{name: url, required: true}]"
	template := ns.Publish(staged, migratingApp("v1"))
	ns.Apply(framework.Manifest("Template", "name: database",
		"spec:\n  helm:\n    "+framework.ChartAt(serveChart(ns, databaseChart()), "1.0.0", "")))
	for _, team := range []string{"a", "b", "c"} {
		ns.Instantiate("app-"+team, "dependsOn: [{name: db-"+team+"}]\nparameters: [{name: url, valueFrom: {secretKeyRef: {name: db-"+team+", key: url}}}]").
			Reaches("Applied=Unknown/Waiting", "db-"+team)
		ns.Apply(framework.Manifest("TemplateInstance", "name: db-"+team, "spec: {templateRef: {name: database}}"))
	}
	template.AwaitCounts(framework.AllHealthy(3))
	versions := func() string {
		return kubectl(t, "get deployments app-a app-b app-c -o jsonpath={..labels.version} -n "+ns.Name)
	}
	podOfB := func() string { return kubectl(t, "get pods -l app=app-b -o name -n "+ns.Name) }
	serving := podOfB()

	ns.Publish(staged, migratingApp("v2"))
	template.Reaches("RolledOut=False/Halted", "$NS/app-b is Failed (StepFailed", "app-b-v2")
	assert.Equal(t, "v2 v1 v1", versions())
	assert.Equal(t, serving, podOfB())
	ns.Object("Job", "app-a-v1").AssertAbsent()

	// The database is mended in place, since a deleted pod could still answer the Job.
	kubectl(t, "exec deployment/db-b -n "+ns.Name+" -- touch /data/v2")
	ns.Object("Job", "app-b-v2").Delete()
	template.Reaches("RolledOut=True/Complete")
	assert.Equal(t, "v2 v2 v2", versions())
}
