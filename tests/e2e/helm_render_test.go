package e2e

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/chartserver"
	"github.com/templateoperator/template-operator/tests/controlplane"
)

func TestChartGetsParametersDriftRepairAndPruning(t *testing.T) {
	forBothSDKs(t, func(ns *namespace, sdk string) {
		repository := ns.chartRepository(chartserver.Options{}, chartFiles{
			"values.yaml":         "greeting: hello\nextra: true",
			"templates/NOTES.txt": "kind: NotAnObject",
			"templates/web.yaml": configMap("web", `"{{ .Values.greeting }} {{ .Release.Name }} {{ .Release.IsInstall }} {{ .Release.Revision }}"`) +
				"{{ if .Values.extra }}\n" + configMaps("extra") + "{{ end }}",
		})
		helm := sdk + chartAt(repository.URL(), "1.0.0", "")
		ns.publishChart(revert+greetingParameter, helm+valuesTemplate(greetingValues)).reaches("DryRunRendered=True/RenderSucceeded")
		app := ns.instantiate("shop", greet("hi"))
		assert.Equal(ns.t, []string{"ConfigMap/extra", "ConfigMap/web"}, listedResources(app.ready()))
		ns.configMap("web").await(".data.key", "hi shop true 1")

		repository.Stop()
		ns.configMap("web").patch("data: {key: drifted}")
		ns.configMap("web").await(".data.key", "hi shop true 1")

		ns.publishChart(revert+greetingParameter, helm+"releaseName: fixed\n"+valuesTemplate("extra: false"))
		ns.configMap("web").await(".data.key", "hello fixed true 1")
		ns.configMap("extra").awaitGone()

		app.remove()
		ns.configMap("web").assertAbsent()
	})
}

func TestChartFreezesUnderOff(t *testing.T) {
	ns := parallel(t)
	ns.publishChart(greetingParameter, ns.servedChart(greetingChart)+valuesTemplate(greetingValues))
	ns.instantiate("app", greet("first")).reaches("Synced=False/Frozen")

	ns.instantiate("app", greet("second")).reaches("Synced=False/Frozen", "changes are waiting")
	assert.Equal(t, "first", ns.configMap("web").field(".data.key"))
}

func TestBrokenChartIsInvalidWithItsLine(t *testing.T) {
	forBothSDKs(t, func(ns *namespace, sdk string) {
		tpl := ns.publishChart(revert, sdk+ns.servedChart(chartFiles{"templates/web.yaml": "\n{{ .Values.missing.key }}"}))
		status := tpl.reaches("Valid=False/ValidationFailed", "templates/web.yaml:2")
		assert.EqualValues(ns.t, "Invalid", status.Phase)
		assert.Contains(ns.t, summaries(status.Conditions), "SourceAccessible=True/RepositoryReachable")
		ns.instantiate("app", "").reaches("Rendered=False/TemplateExecutionFailed", "templates/web.yaml:2")
	})
}

func TestChartParameterMayHoldATemplateOnlyIfRaw(t *testing.T) {
	ns := parallel(t)
	helm := ns.servedChart(chartFiles{"templates/web.yaml": configMap("web", "{{ tpl .Values.greeting . | quote }}")}) + valuesTemplate(greetingValues)
	ns.publishChart(revert+greetingParameter, helm)
	app := ns.instantiate("app", greet("{{ .Release.Name }}"))
	app.reaches("ParametersValid=False/InvalidParameter", "greeting", "raw")
	ns.configMap("web").assertAbsent()

	ns.publishChart(revert+"parameters: [{name: greeting, value: hello, raw: true}]", helm)
	ns.configMap("web").await(".data.key", "app")
}

func TestDuplicateEnvNameKeepsTheLastWithAWarning(t *testing.T) {
	ns := parallel(t)
	ns.publishChart(revert, ns.servedChart(chartFiles{
		"templates/web.yaml": deployment("name: web", "web", 1, "[{name: web, image: web, env: [{name: MODE, value: a}, {name: MODE, value: b}]}]"),
	}))
	app := ns.instantiate("app", "")
	app.ready()
	app.reaches("Rendered=True/Success", "MODE")
	app.awaitEvents("Normal/Applied", "Warning/ChartWarning")
	assert.Equal(t, "b", ns.object("Deployment", "web").field(".spec.template.spec.containers[0].env[*].value"))
}

func TestChartsRandomValuesHoldStillUntilItsInputsChange(t *testing.T) {
	ns := serial(t)
	chart := ns.servedChart(chartFiles{
		"templates/web.yaml": configMap("web", "{{ .Values.greeting | quote }}") +
			manifest("Secret", "name: login", "stringData: {password: '{{ randAlphaNum 24 }}'}"),
	}) + valuesTemplate(greetingValues)
	secrets, passwords := map[string]object{}, map[string]string{}
	for _, sdk := range []string{"v3", "v4"} {
		tenant := newNamespace(t)
		tenant.publishChart(revert+greetingParameter, "version: "+sdk+"\n"+chart)
		tenant.instantiate("app", "").ready()
		secrets[sdk] = tenant.object("Secret", "login")
		passwords[sdk] = secrets[sdk].field(".data.password")
	}

	ns.crashManager()
	ns.installWidgets()
	for _, secret := range secrets {
		secret.patch("stringData: {password: drifted}")
	}
	ns.startManager()

	for sdk, secret := range secrets {
		secret.await(".data.password", passwords[sdk])
		secret.ns.instantiate("app", greet("changed")).ready()
		second := secret.field(".data.password")
		assert.NotEqual(t, passwords[sdk], second, "new values are a helm upgrade")

		secret.ns.instance("app").patch("metadata: {annotations: {$P/regenerate: once}}")
		eventually(t, func() error {
			if secret.field(".data.password") == second {
				return errors.New("the password is not rotated")
			}
			return nil
		})
	}
}

func TestChartThatLooksUpItsOwnSecretKeepsItsPassword(t *testing.T) {
	forBothSDKs(t, func(ns *namespace, sdk string) {
		ns.publishChart(revert+greetingParameter, sdk+valuesTemplate(greetingValues)+ns.servedChart(chartFiles{
			"templates/web.yaml": configMap("web", "{{ .Values.greeting | quote }}") + manifest("Secret", "name: login",
				`data: {password: '{{ dig "data" "password" (randAlphaNum 24 | b64enc) (lookup "v1" "Secret" .Release.Namespace "login") }}'}`) +
				`{{ if eq .Values.greeting "leak" }}{{ (lookup "v1" "Secret" .Release.Namespace "login").data.password | b64dec | fail }}{{ end }}`,
		}))
		ns.instantiate("app", "").ready()
		password := ns.object("Secret", "login").field(".data.password")

		ns.instantiate("app", greet("upgraded")).ready()
		assert.Equal(ns.t, "upgraded", ns.configMap("web").field(".data.key"))
		assert.Equal(ns.t, password, ns.object("Secret", "login").field(".data.password"))

		status := ns.instantiate("app", greet("leak")).reaches("Rendered=False/TemplateExecutionFailed", "web.yaml")
		plain, err := base64.StdEncoding.DecodeString(password)
		require.NoError(ns.t, err)
		assert.NotContains(ns.t, message(status.Conditions, "Rendered"), string(plain))
	})
}

func TestLookupReadsTheInstancesNamespaceOrAsItsAccount(t *testing.T) {
	ns := parallel(t)
	other := ns.sibling("other")
	ns.apply(configMap("near", "near") + manifest("ServiceAccount", "name: reader", ""))
	other.apply(configMap("far", "far"))
	ns.apply(manifest("Role", "name: impersonate", `rules: [{apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate]}]`) +
		manifest("RoleBinding", "name: impersonate", "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: impersonate}\n"+
			"subjects: [{kind: User, name: '"+controlplane.OperatorUser+"'}]"))
	tpl := ns.publishChart(revert, ns.servedChart(chartFiles{"templates/web.yaml": configMap("{{ .Release.Name }}",
		`'{{ dig "data" "key" "-" (lookup "v1" "ConfigMap" "$NS" "near") }} {{ dig "data" "key" "-" (lookup "v1" "ConfigMap" "$NS-other" "far") }}'`) +
		`{{ if and (eq .Release.Name "dry-run") (lookup "v1" "ConfigMap" "$NS" "near") }}{{ fail "the dry run can read" }}{{ end }}`}))
	tpl.reaches("DryRunRendered=True/RenderSucceeded")

	ns.instantiate("plain", "").ready()
	assert.Equal(t, "near -", ns.configMap("plain").field(".data.key"))

	app := ns.instantiate("account", "serviceAccountRef: {name: reader}")
	app.reaches("Rendered=False/TemplateExecutionFailed", "system:serviceaccount:$NS:reader", `resources: ["configmaps"]`)
	for _, place := range []*namespace{ns, other} {
		place.apply(manifest("Role", "name: reader", `rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]`) +
			manifest("RoleBinding", "name: reader", "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}\n"+
				"subjects: [{kind: ServiceAccount, name: reader, namespace: $NS}]"))
	}
	ns.configMap("account").await(".data.key", "near far")
}

func TestALookupsListIsWholeUpToTheSizeLimit(t *testing.T) {
	ns := parallel(t)
	for i := range 40 {
		ns.apply(manifest("Secret", fmt.Sprintf("name: s-%02d", i), ""))
	}
	ns.publishChart(revert, ns.servedChart(chartFiles{"templates/web.yaml": `{{ $all := lookup "v1" "Secret" "$NS" "" }}` + "\n" +
		configMap("{{ .Release.Name }}", `'{{ $all.kind }} {{ len $all.items }} {{ (last $all.items).kind }} {{ (last $all.items).metadata.name }}'`)}))
	ns.instantiate("few", "").ready()
	assert.Equal(t, "SecretList 40 Secret s-39", ns.configMap("few").field(".data.key"))

	ns.apply(manifest("Secret", "name: tall", "stringData: {text: "+strings.Repeat("x", 900<<10)+"}"))
	ns.instantiate("many", "").reaches("Rendered=False/TemplateExecutionFailed", "the list of secrets", "1 MiB", "--max-rendered-size")
}

func TestCapabilitiesFollowDiscovery(t *testing.T) {
	ns := parallel(t)
	ns.publishChart(revert, ns.servedChart(chartFiles{"templates/web.yaml": configMap("web",
		`'{{ .Capabilities.APIVersions.Has "$NS.example.com/v1" }} {{ .Capabilities.APIVersions.Has "$NS.example.com/v1/Widget" }}'`) +
		configMap("version", "{{ .Capabilities.KubeVersion.Version }}")}))
	ns.instantiate("app", "").ready()
	assert.Equal(t, "false false", ns.configMap("web").field(".data.key"))
	assert.Contains(t, ns.kubectl("version"), "Server Version: "+ns.configMap("version").field(".data.key"))

	ns.installWidgets()
	ns.configMap("web").await(".data.key", "true true")
}

func TestChartsCRDsAreCreatedSharedAndLeft(t *testing.T) {
	ns := parallel(t)
	ns.grant("apiextensions.k8s.io", "customresourcedefinitions")
	ns.grant(widgetGroup, "widgets")
	ns.publishChart(revert, ns.servedChart(chartFiles{
		"crds/widget.yaml":   crd("Widget", ""),
		"templates/web.yaml": manifest("Widget", "name: '{{ .Release.Name }}'", ""),
	}))
	first, second := ns.instantiate("first", ""), ns.instantiate("second", "")
	assert.Equal(t, []string{"Widget/first"}, listedResources(first.ready()))
	second.ready()
	definition := ns.object("CustomResourceDefinition", widgetCRD)
	assert.Empty(t, definition.get().GetLabels())
	assert.Empty(t, definition.get().GetFinalizers())

	// With the chart's inputs unchanged, its CRD still comes back.
	deleted := definition.uid()
	definition.delete()
	definition.awaitReplaced(deleted)
	ns.object("Widget", "first").await(".metadata.name", "first")

	first.remove()
	second.remove()
	definition.assertAlive()
}
