//go:build cluster

package cluster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	enforceRestricted = "pod-security.kubernetes.io/enforce=restricted"
	healthy           = "Healthy=True/Healthy"
)

// newNamespace returns a namespace that is ready for pods. When the test ends it must finish deleting, which shows
// that no finalizer or webhook is left in its way.
func newNamespace(t *testing.T) *framework.Namespace {
	t.Helper()
	ns := framework.NewNamespace(t)
	framework.Cluster.AwaitKubectl(t, "serviceaccount/default", "get serviceaccount default -o name -n "+ns.Name)
	t.Cleanup(func() {
		if !t.Failed() {
			kubectl(t, "delete namespace "+ns.Name+" --timeout="+framework.Timeout.String())
		}
	})
	return ns
}

// newTenant returns a namespace that enforces the restricted standard.
func newTenant(t *testing.T) *framework.Namespace {
	t.Helper()
	ns := newNamespace(t)
	kubectl(t, "label namespace "+ns.Name+" "+enforceRestricted)
	return ns
}

// podSpec returns the entries of a restricted pod's spec that runs a script. more goes in its container.
func podSpec(image, script, more string) string {
	return fmt.Sprintf(`terminationGracePeriodSeconds: 0,
        securityContext: {runAsNonRoot: true, runAsUser: 1001, seccompProfile: {type: RuntimeDefault}},
        containers: [{name: main, image: %q, command: [sh, -c, %q],
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}, %s}]`, image, script, more)
}

// deployment returns a Deployment that is named after its instance, and gives up on a pod after 20 seconds.
func deployment(image string) string {
	return framework.Manifest("Deployment", "name: '{{ .instance.name }}'", `spec:
  progressDeadlineSeconds: 20
  selector: {matchLabels: {app: '{{ .instance.name }}'}}
  template:
    metadata: {labels: {app: '{{ .instance.name }}'}}
    spec: {`+podSpec(image, "sleep 86400", "")+`}`)
}

// application is a strict instance with a running pod and a generated password. A set gives its namespace a guard rail.
type application struct {
	framework.Instance
	admin              framework.Actor
	deployment, secret framework.Object
	rail               framework.Object
	password, pod      string
}

// deployGuardRail has a set serve the namespace, and returns the object that it puts there.
func deployGuardRail(ns *framework.Namespace) framework.Object {
	ns.T.Helper()
	ns.Apply(framework.Manifest("Template", "name: rails", "spec:\n"+framework.Indent(framework.StrictMode+framework.SetsOnly+
		`gotemplate: "{apiVersion: v1, kind: ConfigMap, metadata: {name: rail}}"`)))
	ns.Apply(framework.Manifest("TemplateInstanceSet", "name: rails",
		"spec: {templateRef: {name: rails}, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}}"))
	framework.Set{Object: ns.Object("TemplateInstanceSet", "rails")}.Serves(1)
	return ns.ConfigMap("rail")
}

func deployApplication(t *testing.T) *application {
	t.Helper()
	ns := newTenant(t)
	app := &application{
		admin:      framework.Actor{NS: ns, Client: framework.Cluster.Client},
		deployment: ns.Object("Deployment", "app"),
		secret:     ns.Object("Secret", "login"),
		rail:       deployGuardRail(ns),
	}
	ns.Publish(framework.StrictMode+"parameters: [{name: note, value: first}]", deployment(busybox)+
		framework.Manifest("Secret", "name: login", `stringData: {password: {{ remember "password" (randAlphaNum 24) | quote }}}`)+
		framework.ConfigMap("note", "{{ .parameters.note | quote }}"))
	app.Instance = ns.Instantiate("app", "")
	app.Reaches(healthy)
	app.admin.AwaitProtected(app.secret)
	app.password, app.pod = app.secret.Field(".data.password"), app.runningPods()
	require.NotEmpty(t, app.password)
	require.NotEmpty(t, app.pod)
	return app
}

func (app *application) runningPods() string {
	return kubectl(app.NS.T, "get pods -l app=app --field-selector=status.phase=Running -o name -n "+app.NS.Name)
}

func (app *application) assertUndisturbed() {
	app.NS.T.Helper()
	app.secret.AssertField(".data.password", app.password)
	app.deployment.AssertAlive()
	assert.Equal(app.NS.T, app.pod, app.runningPods())
}

// assertManaged shows that an edit is rendered, that it disturbs nothing else, and that the objects are protected.
func (app *application) assertManaged() {
	app.NS.T.Helper()
	note := fmt.Sprint("edit-", framework.NextID())
	framework.Eventually(app.NS.T, func() error { return app.TryPatch("spec: {parameters: [{name: note, value: " + note + "}]}") })
	app.Reaches(healthy)
	app.NS.ConfigMap("note").AssertField(".data.key", note)
	app.admin.AwaitProtected(app.secret)
	app.admin.AwaitProtected(app.rail)
	app.assertUndisturbed()
}

// assertReleased shows that the workload runs on, and belongs to nobody.
func (app *application) assertReleased() {
	app.NS.T.Helper()
	app.assertUndisturbed()
	for _, object := range []framework.Object{app.deployment, app.secret, app.rail} {
		assert.NotContains(app.NS.T, object.Field(".metadata.finalizers")+object.Field(".metadata.labels"), framework.Prefix)
		assert.Empty(app.NS.T, object.Get().GetOwnerReferences())
		assert.NoError(app.NS.T, app.admin.TryDelete(object))
	}
}
