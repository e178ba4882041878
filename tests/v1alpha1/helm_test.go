package v1alpha1

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

var webChart = map[string]string{
	"values.yaml": "kept: default",
	"templates/web.yaml": `
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data:
  release: {{ .Release.Name }} {{ .Release.Namespace }} {{ .Chart.Version }}
  values: {{ toJson .Values | quote }}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {key: {{ randAlphaNum 24 | quote }}}`,
}

// serve starts a repository with the chart "web" in version 1.0.0 and in these.
func serve(ns *framework.Namespace, options chartserver.Options, files map[string]string, moreVersions ...string) *chartserver.Repository {
	ns.T.Helper()
	repository := ns.ChartRepository(options, files)
	for _, version := range moreVersions {
		repository.Add("web", version, ns.Pack(version, files))
	}
	return repository
}

func TestAChartGetsItsValuesAndKeepsItsRandomValues(t *testing.T) {
	ns := framework.Parallel(t)
	repository := serve(ns, chartserver.Options{}, webChart, "1.2.0", "2.0.0-rc.1")
	publish(ns, `
parameters: [{name: COUNT, value: "2"}, {name: NOTE}]
`+manifests(configMap("beside", "x"))+`  gotemplate: '`+secret("generated", "{{ randAlpha 8 }}")+`'
  helm:
    chart: {repository: {name: web, repoUrl: "`+repository.URL()+`"}}
    values: |
      count: ${{COUNT}}
      flow: {where: ${namespace}, text: ${COUNT}}
      port: 1
    setValues:
      - {name: port, value: "80"}
      - {name: tag, value: "${COUNT}", forceString: true}
      - {name: note, value: "${NOTE}"}`)
	app := instantiate(ns, `sync: true, parameters: [{name: NOTE, value: "a,admin=true"}]`)
	awaitDeployed(app)
	ns.ConfigMap("web").AssertField(".data.release", "$NS $NS 1.2.0")
	ns.ConfigMap("web").AssertField(".data.values",
		`{"count":2,"flow":{"text":"2","where":"$NS"},"kept":"default","note":"a,admin=true","port":80,"tag":"2"}`)
	assertOwnedBy(ns.ConfigMap("web"), app)
	assertOwnedBy(ns.ConfigMap("beside"), app)

	for _, random := range []framework.Object{ns.Object("Secret", "login"), ns.Object("Secret", "generated")} {
		password := random.Field(".data.key")
		random.Delete()
		random.Await(".data.key", password)
		assert.NotContains(t, app.Field(".status"), password)
	}
	app.Patch(`spec: {parameters: [{name: NOTE, value: '{{ lookup "v1" "Secret" "" "" }}'}]}`)
	awaitFailure(app, "ErrorReplaceParameters", "${NOTE}: the value would put {{ into the chart's values")
}

const chartLogin = "username: {name: chart, key: user, namespace: $NS}, password: {name: chart, key: pass, namespace: $NS}"

func storeLogin(ns *framework.Namespace, password string, ca []byte) {
	ns.T.Helper()
	data, err := json.Marshal(map[string][]byte{"user": []byte("ann"), "pass": []byte(password), "ca.crt": ca})
	require.NoError(ns.T, err)
	ns.Apply("{apiVersion: v1, kind: Secret, metadata: {name: chart}, data: " + string(data) + "}")
}

func TestAPrivateChartWaitsForItsCredentials(t *testing.T) {
	ns := framework.Parallel(t)
	repository := serve(ns, chartserver.Options{TLS: true, Username: "ann", Password: "right-password"}, webChart, "1.2.0")
	publish(ns, `resources: {helm: {releaseName: named, chart: {repository: {name: web, version: 1.0.0, repoUrl: "`+
		repository.URL()+`", `+chartLogin+"}}}}")
	tenant := ns.Sibling("tenant")
	app := instantiate(tenant, "")
	awaitFailure(app, "ErrorRenderingHelmChart", "Secret $NS/chart does not exist")
	storeLogin(ns, "wrong-password", repository.CA())
	awaitFailure(app, "ErrorRenderingHelmChart", "401")
	assert.NotContains(t, app.Field(".status"), "wrong-password")
	storeLogin(ns, "right-password", repository.CA())
	awaitDeployed(app)
	tenant.ConfigMap("web").AssertField(".data.release", "named $NS-tenant 1.0.0")
}

func TestARegistryURLMayEndWithTheChartsName(t *testing.T) {
	ns := framework.Parallel(t)
	registry, err := chartserver.NewRegistry(chartserver.Options{TLS: true, Username: "ann", Password: "right-password"})
	require.NoError(t, err)
	t.Cleanup(registry.Close)
	require.NoError(t, registry.Push(t.Context(), "web", "1.0.0", ns.Pack("1.0.0", webChart)))
	storeLogin(ns, "right-password", registry.CA())
	members := []*framework.Namespace{member(ns, "a"), member(ns, "b")}
	for release, url := range map[string]string{"with": registry.URL() + "/web", "without": registry.URL()} {
		publish(ns, `resources: {helm: {releaseName: `+release+`, chart: {repository: {name: web, repoUrl: "`+url+`", `+chartLogin+"}}}}")
		instantiateInCluster(ns, "sync: true")
		for _, member := range members {
			member.ConfigMap("web").Await(".data.release", release+" "+member.Name+" 1.0.0")
		}
	}
}

func TestAChartsCRDsAndHooksComeInOrder(t *testing.T) {
	ns := framework.Parallel(t)
	repository := serve(ns, chartserver.Options{}, map[string]string{
		"crds/widget.yaml": ns.Expand(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.com},
  spec: {group: $NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`),
		"templates/web.yaml": configMap("web", "{{ .Values.word }}"),
		"templates/hook.yaml": `
apiVersion: v1
kind: Pod
metadata: {name: migrate, annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-delete-policy: hook-succeeded}}
spec: {containers: [{name: main, image: example.com/migrate}]}`,
	})
	publish(ns, `parameters: [{name: WORD, value: first}]
resources: {helm: {values: "word: ${WORD}", chart: {repository: {name: web, repoUrl: "`+repository.URL()+`"}}}}`)
	app, hook := instantiate(ns, "sync: true"), ns.ObjectOf("v1", "Pod", "migrate")
	finish := func(event string, meanwhile func()) {
		app.Await(".status.status}{.status.message", "waiting for "+event+" hook Pod $NS/migrate to finish")
		meanwhile()
		hook.PatchStatus("status: {phase: Succeeded}")
		awaitDeployed(app)
		hook.AwaitGone()
	}
	finish("pre-install", ns.ConfigMap("web").AssertAbsent)
	ns.ObjectOf("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.$NS.example.com").AssertField(".spec.names.kind", "Widget")
	app.Patch("spec: {parameters: [{name: WORD, value: second}]}")
	finish("pre-upgrade", func() { ns.ConfigMap("web").AssertField(".data.key", "first") })

	// Switching sync off and on leaves the instance only its status to go by.
	hooks := recordRequests(ns, func(r controlplane.Request) bool { return r.Writes() && r.Resource == "pods" })
	app.Patch("spec: {sync: false}")
	ns.Settle()
	ns.ConfigMap("web").Patch("data: {key: drifted}")
	app.Patch("spec: {sync: true}")
	ns.ConfigMap("web").Await(".data.key", "second")
	ns.Settle()
	assert.Empty(t, hooks())
}

func TestAChartsHookStaysInTheInstancesNamespace(t *testing.T) {
	ns := framework.Parallel(t)
	other := ns.Sibling("other")
	repository := serve(ns, chartserver.Options{}, map[string]string{
		"templates/hook.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, namespace: " + other.Name + ", annotations: {helm.sh/hook: pre-install}}}",
	})
	publish(ns, `resources: {helm: {chart: {repository: {name: web, repoUrl: "`+repository.URL()+`"}}}}`)
	awaitFailure(instantiate(ns, ""), "ErrorApplyingResources", "another namespace")
	other.ConfigMap("hook").AssertAbsent()
}

func TestAHookSecretsValueIsMaskedInTheManifests(t *testing.T) {
	ns := framework.Parallel(t)
	repository := serve(ns, chartserver.Options{}, map[string]string{
		"templates/web.yaml":  configMap("web", "hunter2-hunter2"),
		"templates/hook.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: login, annotations: {helm.sh/hook: pre-install}}, stringData: {key: hunter2-hunter2}}",
	})
	publish(ns, `resources: {helm: {chart: {repository: {name: web, repoUrl: "`+repository.URL()+`"}}}}`)
	app := instantiate(ns, "")
	awaitDeployed(app)
	assert.Contains(t, app.Field(".status.templateManifests"), "[redacted]")
	assert.NotContains(t, app.Field(".status"), "hunter2")
}

func TestAChartThatAnotherOperatorInstalledRunsNoHookAfterAFailure(t *testing.T) {
	ns := framework.Serial(t)
	repository := serve(ns, chartserver.Options{}, map[string]string{
		"templates/web.yaml":  configMap("web", "x"),
		"templates/hook.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: pre-install}}}",
	})
	chart := `  helm: {chart: {repository: {name: web, repoUrl: "` + repository.URL() + `"}}}`
	publish(ns, manifests(configMap("web", "a duplicate"))+chart)
	app := instantiate(ns, "sync: true")
	awaitFailure(app, "ErrorParsingManifests", "duplicate")

	restart(ns, func() { app.PatchStatus("status: {status: Deployed, reason: null, message: null, receipt: null}") })
	awaitFailure(app, "ErrorParsingManifests", "duplicate")
	restart(ns, func() { publish(ns, "resources:\n"+chart) })
	awaitDeployed(app)
	ns.ConfigMap("web").AssertAlive()
	ns.ConfigMap("hook").AssertAbsent()
}
