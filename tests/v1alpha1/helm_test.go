package v1alpha1

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

func (s *space) pack(version string, files map[string]string) []byte {
	s.t.Helper()
	archive, err := chartserver.Pack("web", version, files)
	require.NoError(s.t, err)
	return archive
}

// serve starts a repository with the chart "web" in these versions.
func (s *space) serve(options chartserver.Options, files map[string]string, versions ...string) *chartserver.Repository {
	s.t.Helper()
	repository, err := chartserver.NewRepository(options)
	require.NoError(s.t, err)
	s.t.Cleanup(repository.Stop)
	for _, version := range versions {
		repository.Add("web", version, s.pack(version, files))
	}
	return repository
}

func TestAChartGetsItsValuesAndHoldsStill(t *testing.T) {
	s := parallel(t)
	repository := s.serve(chartserver.Options{}, webChart, "1.0.0", "1.2.0", "2.0.0-rc.1")
	s.publish(`
parameters: [{name: COUNT, value: "2"}, {name: NOTE}]
` + manifests(configMap("beside", "x")) + `  gotemplate: '` + secret("generated", "{{ randAlpha 8 }}") + `'
  helm:
    chart: {repository: {name: web, repoUrl: "` + repository.URL() + `"}}
    values: |
      count: ${{COUNT}}
      flow: {where: ${namespace}, text: ${COUNT}}
      port: 1
    setValues:
      - {name: port, value: "80"}
      - {name: tag, value: "${COUNT}", forceString: true}
      - {name: note, value: "${NOTE}"}`)
	app := s.instantiate(`sync: true, parameters: [{name: NOTE, value: "a,admin=true"}]`)
	app.deployed()
	s.configMap("web").is(".data.release", "$NS $NS 1.2.0")
	s.configMap("web").is(".data.values",
		`{"count":2,"flow":{"text":"2","where":"$NS"},"kept":"default","note":"a,admin=true","port":80,"tag":"2"}`)
	s.configMap("web").isOwnedBy(app)
	s.configMap("beside").isOwnedBy(app)

	for _, random := range []thing{s.secret("login"), s.secret("generated")} {
		password := random.field(".data.key")
		random.delete()
		random.await(".data.key", password)
		assert.NotContains(t, app.field(".status"), password)
	}
	app.patch(`spec: {parameters: [{name: NOTE, value: '{{ lookup "v1" "Secret" "" "" }}'}]}`)
	app.failed("ErrorReplaceParameters", "${NOTE}: the value would put {{ into the chart's values")
}

const chartLogin = "username: {name: chart, key: user, namespace: $NS}, password: {name: chart, key: pass, namespace: $NS}"

func (s *space) storeLogin(password string, ca []byte) {
	s.t.Helper()
	data, err := json.Marshal(map[string][]byte{"user": []byte("ann"), "pass": []byte(password), "ca.crt": ca})
	require.NoError(s.t, err)
	s.apply("{apiVersion: v1, kind: Secret, metadata: {name: chart}, data: " + string(data) + "}")
}

func TestAPrivateChartWaitsForItsCredentials(t *testing.T) {
	s := parallel(t)
	repository := s.serve(chartserver.Options{TLS: true, Username: "ann", Password: "right-password"}, webChart, "1.0.0", "1.2.0")
	s.publish(`resources: {helm: {releaseName: named, chart: {repository: {name: web, version: 1.0.0, repoUrl: "` +
		repository.URL() + `", ` + chartLogin + "}}}}")
	tenant := s.sibling("tenant")
	app := tenant.instantiate("")
	app.failed("ErrorRenderingHelmChart", "Secret $NS/chart does not exist")
	s.storeLogin("wrong-password", repository.CA())
	app.failed("ErrorRenderingHelmChart", "401")
	assert.NotContains(t, app.field(".status"), "wrong-password")
	s.storeLogin("right-password", repository.CA())
	app.deployed()
	tenant.configMap("web").is(".data.release", "named $NS-tenant 1.0.0")
}

func TestARegistryURLMayEndWithTheChartsName(t *testing.T) {
	s := parallel(t)
	registry, err := chartserver.NewRegistry(chartserver.Options{TLS: true, Username: "ann", Password: "right-password"})
	require.NoError(t, err)
	t.Cleanup(registry.Close)
	require.NoError(t, registry.Push(t.Context(), "web", "1.0.0", s.pack("1.0.0", webChart)))
	s.storeLogin("right-password", registry.CA())
	members := []*space{s.member("a"), s.member("b")}
	for release, url := range map[string]string{"with": registry.URL() + "/web", "without": registry.URL()} {
		s.publish(`resources: {helm: {releaseName: ` + release + `, chart: {repository: {name: web, repoUrl: "` + url + `", ` + chartLogin + "}}}}")
		s.spread("sync: true")
		for _, member := range members {
			member.configMap("web").await(".data.release", release+" "+member.name+" 1.0.0")
		}
	}
}

func TestAChartsCRDsAndHooksComeInOrder(t *testing.T) {
	s := parallel(t)
	repository := s.serve(chartserver.Options{}, map[string]string{
		"crds/widget.yaml": s.expand(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.com},
  spec: {group: $NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`),
		"templates/web.yaml": configMap("web", "{{ .Values.word }}"),
		"templates/hook.yaml": `
apiVersion: v1
kind: Pod
metadata: {name: migrate, annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-delete-policy: hook-succeeded}}
spec: {containers: [{name: main, image: example.com/migrate}]}`,
	}, "1.0.0")
	s.publish(`parameters: [{name: WORD, value: first}]
resources: {helm: {values: "word: ${WORD}", chart: {repository: {name: web, repoUrl: "` + repository.URL() + `"}}}}`)
	app, hook := s.instantiate("sync: true"), s.get("v1", "Pod", "migrate")
	finish := func(event, before string) {
		app.await(".status.status}{.status.message", "waiting for "+event+" hook Pod $NS/migrate to finish")
		s.configMap("web").is(".data.key", before)
		succeeded := client.RawPatch(types.MergePatchType, []byte(`{"status": {"phase": "Succeeded"}}`))
		require.NoError(t, cluster.Client.Status().Patch(t.Context(), hook.stub(), succeeded))
		app.deployed()
		hook.gone()
	}
	finish("pre-install", "absent")
	s.get("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.$NS.example.com").is(".spec.names.kind", "Widget")
	app.patch("spec: {parameters: [{name: WORD, value: second}]}")
	finish("pre-upgrade", "first")

	// Switching sync off and on leaves the instance only its status to go by.
	hooks := s.record(func(r controlplane.Request) bool { return r.Writes() && r.Resource == "pods" })
	app.patch("spec: {sync: false}")
	s.settle()
	s.configMap("web").patch("data: {key: drifted}")
	app.patch("spec: {sync: true}")
	s.configMap("web").await(".data.key", "second")
	assert.Empty(t, hooks())
}

func TestAChartsHookStaysInTheInstancesNamespace(t *testing.T) {
	s := parallel(t)
	other := s.sibling("other")
	repository := s.serve(chartserver.Options{}, map[string]string{
		"templates/hook.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, namespace: " + other.name + ", annotations: {helm.sh/hook: pre-install}}}",
	}, "1.0.0")
	s.publish(`resources: {helm: {chart: {repository: {name: web, repoUrl: "` + repository.URL() + `"}}}}`)
	s.instantiate("").failed("ErrorApplyingResources", "another namespace")
	other.configMap("hook").is(".kind", "absent")
}
