package e2e

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestAnEditLandsOverWhatTheServerFilledIn(t *testing.T) {
	t.Parallel()
	const accounts = podSpec + "['serviceAccountName', 'serviceAccount']"
	statefulSet := func(strategy string) string {
		return framework.Manifest("StatefulSet", "name: web", "spec: {selector: {matchLabels: {app: web}}, "+strategy+
			"template: {metadata: {labels: {app: web}}, spec: {containers: "+framework.OneContainer+"}}}")
	}
	cronJob := func(account string) string {
		return framework.Manifest("CronJob", "name: web", "spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: {"+account+
			"restartPolicy: Never, containers: "+framework.OneContainer+"}}}}}")
	}
	for _, tc := range []struct{ name, kind, before, after, path, want string }{
		{"a Deployment's strategy", "Deployment", workload("", "", ""), workload("strategy: {type: Recreate}", "", ""), ".spec.strategy", `{"type":"Recreate"}`},
		{"a StatefulSet's strategy", "StatefulSet", statefulSet(""), statefulSet("updateStrategy: {type: OnDelete}, "), ".spec.updateStrategy", `{"type":"OnDelete"}`},
		{"a volume's default source", "Deployment", workload("", "volumes: [{name: data}]", ""), workload("", "volumes: [{name: data, hostPath: {path: /data}}]", ""),
			podSpec + ".volumes[0]['emptyDir', 'hostPath']", `{"path":"/data","type":""}`},
		{"an account that is removed", "Deployment", workload("", "serviceAccountName: web", ""), workload("", "", ""), accounts, ""},
		{"an account that becomes empty", "Deployment", workload("", "serviceAccountName: web", ""), workload("", "serviceAccountName: ''", ""), accounts, ""},
		{"an account under its deprecated name", "Deployment", workload("", "serviceAccount: web", ""), workload("", "serviceAccount: other", ""), accounts, "other other"},
		{"a CronJob's account", "CronJob", cronJob("serviceAccountName: web, "), cronJob(""), ".spec.jobTemplate" + accounts, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			ns := framework.Parallel(t)
			app, web := ns.Deploy(framework.Revert, tc.before+framework.ConfigMap("web", "first")), ns.Object(tc.kind, "web")
			first, after := web.Get(), tc.after+framework.ConfigMap("web", "second")

			ns.Diff(framework.Revert, after, "").Exits(1, "change "+tc.kind)
			assert.Equal(t, first.GetResourceVersion(), web.Version())
			ns.Publish(framework.Revert, after)
			app.Ready()
			web.AssertField(tc.path, tc.want)
			assert.Equal(t, first.GetUID(), web.UID())
			web.AssertField(".metadata.generation", "2")
		})
	}
}

func TestARefusedEditTakesNoFieldFromOthers(t *testing.T) {
	ns := framework.Parallel(t)
	app, web := ns.Deploy(framework.Revert, workload("", "", "")), ns.Object("Deployment", "web")
	web.Patch("spec: {strategy: {rollingUpdate: {maxSurge: 3}}, minReadySeconds: 4}")
	before := web.Version()

	ns.Publish(framework.Revert, workload("strategy: {type: Recreate}, replicas: -1", "", ""))
	app.Reaches("Applied=False/ApplyFailed", "spec.replicas")
	assert.Equal(t, before, web.Version())

	ns.Publish(framework.Revert, workload("strategy: {type: Recreate}", "", ""))
	app.Ready()
	web.AssertField(".spec['strategy', 'minReadySeconds']", `{"type":"Recreate"} 4`)
}

func TestAServiceThatStopsBeingHeadlessIsAnImmutableChange(t *testing.T) {
	ns := framework.Parallel(t)
	const port = "ports: [{port: 80}]"
	app, web := ns.Deploy(framework.Revert, service("name: web", "clusterIP: None, "+port)), ns.Object("Service", "web")
	first := web.UID()

	ns.Publish(framework.Revert, service("name: web", port))
	app.Reaches("Applied=False/ApplyFailed", "spec.clusterIP", "immutable", "$P/recreate")
	assert.Equal(t, first, web.UID())

	ns.Diff(framework.Revert, service(recreatable, port), "").Exits(1, "recreate Service")
	ns.Publish(framework.Revert, service(recreatable, port))
	app.Ready()
	assert.Contains(t, web.Field(".spec.clusterIP"), "10.96.")
}

var nodePortsClaimed atomic.Int64

// claimNodePort returns a port that no other test asks for, and that no earlier run of this one has left in use. The
// server picks its own from further up the range.
func claimNodePort() int64 { return 30000 + nodePortsClaimed.Add(1) }

func nodePortService(metadata string, port int64, more string) string {
	return service(metadata, fmt.Sprintf("type: NodePort, ports: [{port: 80, nodePort: %d}], %s", port, more))
}

func TestARenamedServiceKeepsItsNodePort(t *testing.T) {
	ns := framework.Parallel(t)
	port, taken := claimNodePort(), claimNodePort()
	body := func(name, more, rest string) string { return nodePortService("name: "+name, port, more) + rest }
	app, old := ns.Deploy(framework.Revert, body("old", "", framework.ConfigMaps("web"))), ns.Object("Service", "old")

	ns.Publish(framework.Revert, body("new", "", framework.RejectedConfigMap("web")))
	app.Reaches("Applied=False/ApplyFailed", "not a key!")
	old.AssertAlive()
	ns.Publish(framework.Revert, body("new", "sessionAffinity: Sometimes", framework.ConfigMaps("web")))
	app.Reaches("Applied=False/ApplyFailed", "Sometimes")
	old.AssertAlive()
	ns.Apply(nodePortService("name: unrelated", taken, ""))
	both := fmt.Sprintf("type: NodePort, ports: [{name: a, port: 80, nodePort: %d}, {name: b, port: 81, nodePort: %d}]", port, taken)
	ns.Publish(framework.Revert, service("name: new", both)+framework.ConfigMaps("web"))
	app.Reaches("Applied=False/ApplyFailed", fmt.Sprint(taken))
	old.AssertAlive()
	ns.Publish(framework.Revert+"prune: {maxPercent: 10}", body("new", "", framework.ConfigMaps("web")))
	app.Reaches(pruneBlocked)
	old.AssertAlive()

	ns.Diff(framework.Revert, body("new", "", framework.ConfigMaps("web")), "").Exits(1, "create Service", "prune Service").Without("already allocated")
	ns.Publish(framework.Revert, body("new", "", framework.ConfigMaps("web")))
	assert.ElementsMatch(t, []string{"Service/new", "ConfigMap/web"}, framework.ListedResources(app.Ready()))
	ns.Object("Service", "new").AssertField(".spec.ports[0].nodePort", fmt.Sprint(port))
	old.AssertAbsent()
}

func TestAServiceThatIsToBeKeptDoesNotMakeWay(t *testing.T) {
	ns := framework.Parallel(t)
	port := claimNodePort()
	app := ns.Deploy(framework.Revert, nodePortService("name: old, annotations: {$P/deletion-policy: Orphan}", port, ""))

	ns.Publish(framework.Revert, nodePortService("name: new", port, ""))
	app.Reaches("Applied=False/ApplyFailed", "already allocated")
	ns.Object("Service", "old").AssertAlive()
}

func TestANodePortMovesFromAServiceThatStays(t *testing.T) {
	ns := framework.Parallel(t)
	port := claimNodePort()
	app := ns.Deploy(framework.Revert, nodePortService("name: old", port, ""))

	ns.Publish(framework.Revert, nodePortService("name: old", claimNodePort(), "")+nodePortService("name: new", port, ""))
	app.Ready()
	ns.Object("Service", "new").AssertField(".spec.ports[0].nodePort", fmt.Sprint(port))
}

func TestARefusedAdditionHoldsBackTheRestOfItsEdit(t *testing.T) {
	t.Parallel()
	for name, addition := range map[string]string{
		"an invalid object":                        framework.RejectedConfigMap("added"),
		"an unknown kind":                          framework.Manifest("Widget", "name: added", ""),
		"a missing account":                        framework.Manifest("Pod", "name: added", "spec: {serviceAccountName: nobody, containers: "+framework.OneContainer+"}"),
		"a cluster-scoped one":                     framework.Manifest("ClusterRole", "name: $NS", "rules: [{verbs: []}]"),
		"a mount that has another addition's name": workload("", "", "volumeMounts: [{name: config, mountPath: /config}]") + framework.ConfigMaps("config"),
		"another's namesake":                       framework.ConfigMaps("taken"),
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Grant("rbac.authorization.k8s.io", "clusterroles")
			ns.Apply(framework.ConfigMaps("taken"))
			app := ns.Deploy(framework.Revert, framework.ConfigMap("web", "first"))

			ns.Diff(framework.Revert, framework.ConfigMap("web", "second")+addition, "").Without("change ConfigMap")
			ns.Publish(framework.Revert, framework.ConfigMap("web", "second")+addition)
			app.Reaches(notRepaired, "ConfigMap $NS/web")
			app.Touch()
			ns.Settle()
			ns.ConfigMap("web").AssertField(".data.key", "first")
		})
	}
}

func TestAnAdditionThatNeedsAnotherHoldsBackNothing(t *testing.T) {
	t.Parallel()
	pod := func(spec string) string {
		return framework.Manifest("Pod", "name: added", "spec: {"+spec+", containers: "+framework.OneContainer+"}")
	}
	for name, additions := range map[string]string{
		"its account":   pod("serviceAccountName: added") + framework.Manifest("ServiceAccount", "name: added", ""),
		"its namespace": framework.Manifest("Namespace", "name: $NS-b", "") + framework.ConfigMaps("added, namespace: $NS-b"),
		"its CRD":       framework.CRD("Widget", "") + framework.Manifest("Widget", "name: added", ""),
		"its role": framework.Manifest("Role", "name: added", "") +
			framework.Manifest("RoleBinding", "name: added", "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: added}"),
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Grant("", "namespaces")
			ns.Grant("apiextensions.k8s.io", "customresourcedefinitions")
			ns.Grant(framework.WidgetGroup, "widgets")
			body := func(value string) string {
				return framework.ConfigMap("web", value) + framework.Manifest("ClusterRole", "name: $NS, labels: {edit: "+value+"}", "")
			}
			ns.Grant("rbac.authorization.k8s.io", "clusterroles")
			app := ns.Deploy(framework.Revert, body("first"))

			ns.Publish(framework.Revert, body("second")+additions)
			app.Ready()
			ns.ConfigMap("web").AssertField(".data.key", "second")
		})
	}
}

func TestAnAdditionThatNeedsARightWhichItsEditGrantsHoldsBackNothing(t *testing.T) {
	ns := framework.Parallel(t)
	const spec = framework.Revert + "applyAs: InstanceServiceAccount\n"
	ns.ReaderAccount("deployer")
	role := func(name, rules string) string {
		return framework.Manifest("Role", "name: "+name, "rules: ["+rules+"]") + framework.Manifest("RoleBinding", "name: "+name,
			"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "+name+"}\nsubjects: [{kind: ServiceAccount, name: deployer, namespace: $NS}]")
	}
	ns.Apply(role("base", "{apiGroups: ['', rbac.authorization.k8s.io], resources: [configmaps, roles, rolebindings], verbs: ['*']}"))
	ns.Publish(spec, framework.ConfigMap("web", "first"))
	app := ns.Instantiate("app", asDeployer)
	app.Ready()

	ns.Publish(spec, framework.ConfigMap("web", "second")+role("quotas", "{apiGroups: [''], resources: [resourcequotas], verbs: ['*']}")+
		framework.Manifest("ResourceQuota", "name: web", ""))
	app.Ready()
	ns.Object("ResourceQuota", "web").AssertAlive()
}

func TestAnEditKeepsTheItemsThatOthersAdded(t *testing.T) {
	ns := framework.Parallel(t)
	app, web := ns.Deploy(framework.Revert, workload("", "", "")), ns.Object("Deployment", "web")
	ns.Kubectl("set", "env", "deployment/web", "THEIRS=true")
	web.JSONPatch("[{op: add, path: /spec/template/spec/volumes, value: [{name: certs, secret: {secretName: certs}}]}]")
	withVolume := func(name string) string {
		return workload("", "volumes: [{name: "+name+", emptyDir: {}}]", "env: [{name: NEW, value: 'true'}], volumeMounts: [{name: "+name+", mountPath: /data}]")
	}

	ns.Publish(framework.Revert, withVolume("data"))
	app.Ready()
	assert.ElementsMatch(t, []string{"THEIRS", "NEW"}, strings.Fields(web.Field(webContainer+".env[*].name")))
	assert.ElementsMatch(t, []string{"certs", "data"}, strings.Fields(web.Field(podSpec+".volumes[*].name")))

	// Removing the sidecar would make the edit valid, and nobody asked for that.
	web.JSONPatch("[{op: add, path: /spec/template/spec/containers/-, value: {name: side, image: side, volumeMounts: [{name: data, mountPath: /data}]}}]")
	ns.Publish(framework.Revert, withVolume("store"))
	app.Reaches("Applied=False/ApplyFailed", "volumeMounts", "Not found")
	web.AssertField(podSpec+".containers[*].name", "web side")
}
