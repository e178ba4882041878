package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	podSpec      = ".spec.template.spec"
	webContainer = podSpec + ".containers[0]"
	atContainer  = "/spec/template/spec/containers/0"
	synced       = "Synced=True/SyncActive"
	notRepaired  = "Synced=False/DriftNotRepaired"
)

// workload returns a Deployment "web", given more of its spec, its pod spec and its container, as insides of flow maps.
func workload(spec, pod, container string) string {
	return framework.Manifest("Deployment", "name: web", "spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, "+
		"spec: {containers: [{name: web, image: 'web:1', "+container+"}], "+pod+"}}, "+spec+"}")
}

func service(metadata, spec string) string {
	return framework.Manifest("Service", metadata, "spec: {"+spec+"}")
}

var mounting = workload("", "volumes: [{name: data, emptyDir: {}}]", "volumeMounts: [{name: data, mountPath: /data}]")

const fromField = "env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: B, value: b}]"

// displacingEdits each take the place of something that is rendered.
var displacingEdits = []struct{ name, kind, body, edit, path, want string }{
	{"a named port", "Service", service("name: web", "ports: [{name: http, port: 80}]"),
		"{op: replace, path: /spec/ports/0/port, value: 8080}", ".spec.ports[*].port", "80"},
	{"an unnamed port", "Service", service("name: web", "ports: [{port: 80}]"),
		"{op: replace, path: /spec/ports/0/port, value: 8080}", ".spec.ports[*].port", "80"},
	{"a protocol", "Service", service("name: web", "ports: [{name: dns, port: 53}]"),
		"{op: replace, path: /spec/ports/0/protocol, value: UDP}", ".spec.ports[*].protocol", "TCP"},
	{"a mount path", "Deployment", mounting,
		"{op: replace, path: " + atContainer + "/volumeMounts/0/mountPath, value: /other}", webContainer + ".volumeMounts[*].mountPath", "/data"},
	{"an unnamed container port", "Deployment", workload("", "", "ports: [{containerPort: 80}]"),
		"{op: replace, path: " + atContainer + "/ports/0/containerPort, value: 8080}", webContainer + ".ports[*].containerPort", "80"},
	{"a container's name", "Deployment", mounting,
		"{op: replace, path: " + atContainer + "/name, value: other}", podSpec + ".containers[*].name", "web"},
	{"a variable's name", "Deployment", workload("", "", fromField),
		"{op: replace, path: " + atContainer + "/env/1/name, value: C}", webContainer + ".env[*].name", "A B"},
	{"a volume's source", "Deployment", mounting,
		"{op: replace, path: /spec/template/spec/volumes/0, value: {name: data, configMap: {name: other}}}", podSpec + ".volumes", `[{"emptyDir":{},"name":"data"}]`},
	{"a probe's handler", "Deployment", workload("", "", "livenessProbe: {tcpSocket: {port: 80}}"),
		"{op: replace, path: " + atContainer + "/livenessProbe, value: {exec: {command: ['true']}, periodSeconds: 7}}",
		webContainer + ".livenessProbe['periodSeconds', 'tcpSocket', 'exec']", `7 {"port":80}`},
	{"a strategy", "Deployment", workload("strategy: {type: Recreate}", "", ""),
		"{op: replace, path: /spec/strategy/type, value: RollingUpdate}", ".spec.strategy", `{"type":"Recreate"}`},
	{"a budget's bound", "PodDisruptionBudget", framework.Manifest("PodDisruptionBudget", "name: web", "spec: {minAvailable: 1}"),
		"{op: replace, path: /spec, value: {maxUnavailable: 2}}", ".spec", `{"minAvailable":1}`},
	{"a key that became binary", "ConfigMap", framework.ConfigMaps("web"),
		"{op: remove, path: /data}, {op: add, path: /binaryData, value: {key: eA==, theirs: eA==}}", "['data', 'binaryData']", `{"key":"rendered"} {"theirs":"eA=="}`},
}

func TestAnEditThatDisplacedRenderedFieldsIsUndone(t *testing.T) {
	t.Parallel()
	for _, tc := range displacingEdits {
		t.Run(tc.name, func(t *testing.T) {
			ns := framework.Parallel(t)
			app, web := ns.Deploy(framework.Revert, tc.body), ns.Object(tc.kind, "web")
			first := web.UID()

			web.JSONPatch("[" + tc.edit + "]")
			web.Await(tc.path, tc.want)
			assert.Equal(t, first, web.UID())
			app.Reaches(synced)
			app.Ready()
		})
	}
}

func TestADisplacingEditMadeWhileTheManagerWasDownIsUndone(t *testing.T) {
	ns := framework.Serial(t)
	var objects []framework.Object
	for _, tc := range displacingEdits {
		own := framework.NewNamespace(t)
		own.Deploy(framework.Revert, tc.body)
		objects = append(objects, own.Object(tc.kind, "web"))
	}
	ns.StopManager()
	for i, tc := range displacingEdits {
		objects[i].JSONPatch("[" + tc.edit + "]")
	}
	ns.StartManager()
	for i, tc := range displacingEdits {
		objects[i].Await(tc.path, tc.want)
	}
}

func TestARepairReachesTheRenderedFormInOneStep(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Deploy(framework.Revert, mounting)
	web, sent := ns.Object("Deployment", "web"), ns.RecordRequests()
	removals := ns.RecordLog("Removed fields that were in the way", "Deployment $NS/web", "volumeMounts[0]")

	web.JSONPatch("[{op: replace, path: " + atContainer + "/volumeMounts/0/mountPath, value: /other}]")
	web.Await(webContainer+".volumeMounts[*].mountPath", "/data")
	ns.Settle()
	web.AssertField(".metadata.generation", "3")
	assert.Equal(t, []string{"get deployments/web", "patch deployments/web (dry run)", "patch deployments/web", "patch deployments/web"},
		sent().To("deployments").Lines())
	assert.Len(t, removals(), 1)
}

func TestSettingAVariableOverItsSourceHoldsBackNothing(t *testing.T) {
	ns := framework.Parallel(t)
	body := func(value string) string { return workload("", "", fromField) + framework.ConfigMap("web", value) }
	app, web := ns.Deploy(framework.Revert, body("first")), ns.Object("Deployment", "web")

	command := []string{"set", "env", "deployment/web", "A=edited"}
	for i := range 20 {
		command = append(command, fmt.Sprintf("THEIRS_%d=added", i))
	}
	ns.Kubectl(command...)
	web.Await(webContainer+".env[0].valueFrom.fieldRef.fieldPath", "metadata.name")
	web.AssertField(webContainer+".env[*].value", "b"+strings.Repeat(" added", 20))

	ns.Publish(framework.Revert, body("second"))
	app.Ready()
	ns.ConfigMap("web").AssertField(".data.key", "second")
}

func TestItemsThatOthersAddSurviveARepairOfTheirList(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Revert, service("name: web", "ports: [{name: http, port: 80}]")+mounting+framework.ConfigMaps("web"))
	ports, web := ns.Object("Service", "web"), ns.Object("Deployment", "web")
	const mounts = webContainer + ".volumeMounts[*].mountPath"

	ports.JSONPatch("[{op: add, path: /spec/ports/-, value: {name: metrics, port: 9090}}, {op: replace, path: /spec/ports/0/port, value: 8080}]")
	ports.Await(".spec.ports[?(@.name=='http')].port", "80")
	ports.AssertField(".spec.ports[?(@.name=='metrics')].port", "9090")

	// It resembles the rendered mount and comes to stand in its place, but it was there beside it.
	web.JSONPatch("[{op: add, path: " + atContainer + "/volumeMounts/-, value: {name: data, mountPath: /theirs}}, {op: replace, path: " + atContainer + "/image, value: edited}]")
	web.Await(webContainer+".image", "web:1")
	web.JSONPatch("[{op: remove, path: " + atContainer + "/volumeMounts/0}]")
	web.AwaitChange(mounts, "/theirs")
	assert.Contains(t, []string{"/data /theirs", "/theirs /data"}, web.Field(mounts))
	app.Ready()
}

func TestAnIgnoredFieldIsNeverRemovedToRepairAnother(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy("sync: {mode: revert, ignoreFields: [spec.maxUnavailable]}", framework.Manifest("PodDisruptionBudget", "name: web", "spec: {minAvailable: 1}"))
	web := ns.Object("PodDisruptionBudget", "web")

	web.Patch("spec: {minAvailable: null, maxUnavailable: 2}")
	app.Reaches(notRepaired, "PodDisruptionBudget $NS/web")
	web.AssertField(".spec", `{"maxUnavailable":2}`)
}

func TestDriftThatTheServerRefusesToRepairShowsInSynced(t *testing.T) {
	ns := framework.Parallel(t)
	app, web := ns.Deploy(framework.Revert, framework.Manifest("ConfigMap", recreatable, "data: {key: rendered}")), ns.ConfigMap("web")
	first := web.UID()

	web.Patch("{immutable: true, data: {key: edited}}")
	app.Reaches(notRepaired, "ConfigMap $NS/web", "Applied")
	app.Reaches("Applied=False/ApplyFailed", "immutable")
	assert.Equal(t, first, web.UID())

	web.Delete()
	app.Reaches(synced)
}

func TestDriftThatAWebhookPutsBackShowsInSynced(t *testing.T) {
	ns := framework.Serial(t)
	app, web := ns.Deploy(framework.Revert, framework.ConfigMaps("web")), ns.ConfigMap("web")
	stop := ns.MutateConfigMaps(func(u *unstructured.Unstructured) { u.Object["data"] = map[string]any{"key": "pinned"} })

	web.Touch()
	app.Reaches(notRepaired, "ConfigMap $NS/web", "data.key", "ignoreFields")
	ns.Publish(framework.Revert, framework.ConfigMaps("web, labels: {unrelated: edit}"))
	app.Ready()
	app.Reaches(notRepaired, "data.key")
	ns.StopManager()
	ns.StartManager()
	ns.Settle()
	app.Reaches(notRepaired, "data.key")

	stop()
	app.Touch()
	web.Await(".data.key", "rendered")
	app.Reaches(synced)
}

func TestAnObjectThatLosesOurLabelsOnAdmissionShowsInSynced(t *testing.T) {
	ns := framework.Parallel(t)
	stop := ns.MutateConfigMaps(func(u *unstructured.Unstructured) { u.SetLabels(nil) })
	app, web := ns.Deploy(framework.Revert, framework.ConfigMaps("web")), ns.ConfigMap("web")
	app.Reaches(notRepaired, "ConfigMap $NS/web", "without the operator's labels")

	// No watch shows the edit, and the next reconcile undoes it all the same.
	web.Patch("data: {key: edited}")
	app.Touch()
	web.Await(".data.key", "rendered")

	stop()
	app.Touch()
	app.Reaches(synced)
	web.AssertField(framework.NameLabel, "app")
}

func TestWhatAdmissionChangesFromTheStartIsNoDrift(t *testing.T) {
	ns := framework.Parallel(t)
	ns.MutateConfigMaps(func(u *unstructured.Unstructured) {
		assert.NoError(t, unstructured.SetNestedField(u.Object, "pinned", "data", "key"))
	})
	app, web := ns.Deploy(framework.Revert, framework.ConfigMaps("web, labels: {tier: front}")), ns.ConfigMap("web")

	web.Patch("metadata: {labels: {tier: back}}")
	web.Await(".metadata.labels.tier", "front")
	ns.Settle()
	app.Reaches(synced)
}

func TestAnItemThatWasAddedUnobservedSurvivesTheReturnOfAnother(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Deploy(framework.Revert, workload("", "", fromField))
	ns.Instantiate("app", "suspend: true").Reaches("Synced=False/Suspended")

	ns.Kubectl("set", "env", "deployment/web", "THEIRS=x", "B-")
	ns.Instantiate("app", "").Reaches(synced)
	// The instance may be resumed, and look synced, before the watch on Deployments has shown the edit.
	web := ns.Object("Deployment", "web")
	web.Await(webContainer+".env[?(@.name=='B')].value", "b")
	assert.ElementsMatch(t, []string{"A", "B", "THEIRS"}, strings.Fields(web.Field(webContainer+".env[*].name")))
}

func TestARefusedAdditionStopsNoRepairAfterARestart(t *testing.T) {
	ns := framework.Serial(t)
	app := ns.Deploy(framework.Revert, framework.ConfigMaps("web"))
	ns.Publish(framework.Revert, framework.ConfigMaps("web")+framework.RejectedConfigMap("added"))
	app.Reaches("Applied=False/ApplyFailed")

	ns.StopManager()
	ns.ConfigMap("web").Patch("data: {key: edited}")
	ns.StartManager()
	ns.ConfigMap("web").Await(".data.key", "rendered")
}

func TestAnEditOfANullThatIsKeptIsUndone(t *testing.T) {
	ns := framework.Parallel(t)
	ns.InstallWidgets()
	ns.Grant(framework.WidgetGroup, "widgets")
	ns.Deploy(framework.Revert, framework.Manifest("Widget", "name: web", "spec: {values: {a: null, b: 1}}"))
	web := ns.Object("Widget", "web")

	for _, edit := range []string{"spec: {values: {a: edited}}", "spec: {values: {a: null}}"} {
		web.Patch(edit)
		web.Await(".spec.values", `{"a":null,"b":1}`)
	}
}

func TestAPodThatNamesNoAccountIsRepairedInPlace(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Object("ServiceAccount", "default").Await(".metadata.name", "default")
	ns.Deploy(framework.Revert, framework.Manifest("Pod", recreatable+", labels: {tier: front}", "spec: {serviceAccountName: '', containers: "+framework.OneContainer+"}"))
	web := ns.Object("Pod", "web")
	first := web.UID()

	web.Patch("metadata: {labels: {tier: back}}")
	web.Await(".metadata.labels.tier", "front")
	assert.Equal(t, first, web.UID())
}
