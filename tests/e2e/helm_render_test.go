package e2e

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

func TestChartGetsParametersDriftRepairAndPruning(t *testing.T) {
	framework.ForBothSDKs(t, func(ns *framework.Namespace, sdk string) {
		repository := ns.ChartRepository(chartserver.Options{}, framework.ChartFiles{
			"values.yaml":         "greeting: hello\nextra: true",
			"templates/NOTES.txt": "kind: NotAnObject",
			"templates/web.yaml": framework.ConfigMap("web", `"{{ .Values.greeting }} {{ .Release.Name }} {{ .Release.IsInstall }} {{ .Release.Revision }}"`) +
				"{{ if .Values.extra }}\n" + framework.ConfigMaps("extra") + "{{ end }}",
		})
		helm := sdk + framework.ChartAt(repository.URL(), "1.0.0", "")
		ns.PublishChart(framework.Revert+framework.GreetingParameter, helm+framework.ValuesTemplate(framework.GreetingValues)).Reaches("DryRunRendered=True/RenderSucceeded")
		app := ns.Instantiate("shop", framework.Greet("hi"))
		assert.Equal(ns.T, []string{"ConfigMap/extra", "ConfigMap/web"}, framework.ListedResources(app.Ready()))
		ns.ConfigMap("web").Await(".data.key", "hi shop true 1")

		repository.Stop()
		ns.ConfigMap("web").Patch("data: {key: drifted}")
		ns.ConfigMap("web").Await(".data.key", "hi shop true 1")

		ns.PublishChart(framework.Revert+framework.GreetingParameter, helm+"releaseName: fixed\n"+framework.ValuesTemplate("extra: false"))
		ns.ConfigMap("web").Await(".data.key", "hello fixed false 2")
		ns.ConfigMap("extra").AwaitGone()

		app.Remove()
		ns.ConfigMap("web").AssertAbsent()
	})
}

func TestChartFreezesUnderOff(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishChart(framework.GreetingParameter, ns.ServedChart(framework.GreetingChart)+framework.ValuesTemplate(framework.GreetingValues))
	ns.Instantiate("app", framework.Greet("first")).Reaches("Synced=False/Frozen")

	ns.Instantiate("app", framework.Greet("second")).Reaches("Synced=False/Frozen", "changes are waiting")
	assert.Equal(t, "first", ns.ConfigMap("web").Field(".data.key"))
}

func TestBrokenChartIsInvalidWithItsLine(t *testing.T) {
	framework.ForBothSDKs(t, func(ns *framework.Namespace, sdk string) {
		tpl := ns.PublishChart(framework.Revert, sdk+ns.ServedChart(framework.ChartFiles{"templates/web.yaml": "\n{{ .Values.missing.key }}"}))
		status := tpl.Reaches("Valid=False/ValidationFailed", "templates/web.yaml:2")
		assert.EqualValues(ns.T, "Invalid", status.Phase)
		assert.Contains(ns.T, framework.Summaries(status.Conditions), "SourceAccessible=True/RepositoryReachable")
		ns.Instantiate("app", "").Reaches("Rendered=False/TemplateExecutionFailed", "templates/web.yaml:2")
	})
}

func TestChartParameterMayHoldATemplateOnlyIfRaw(t *testing.T) {
	ns := framework.Parallel(t)
	helm := ns.ServedChart(framework.ChartFiles{"templates/web.yaml": framework.ConfigMap("web", "{{ tpl .Values.greeting . | quote }}")}) + framework.ValuesTemplate(framework.GreetingValues)
	ns.PublishChart(framework.Revert+framework.GreetingParameter, helm)
	app := ns.Instantiate("app", framework.Greet("{{ .Release.Name }}"))
	app.Reaches("ParametersValid=False/InvalidParameter", "greeting", "raw")
	ns.ConfigMap("web").AssertAbsent()

	ns.PublishChart(framework.Revert+"parameters: [{name: greeting, value: hello, raw: true}]", helm)
	ns.ConfigMap("web").Await(".data.key", "app")
}

func TestDuplicateEnvNameKeepsTheLastWithAWarning(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishChart(framework.Revert, ns.ServedChart(framework.ChartFiles{
		"templates/web.yaml": framework.Deployment("name: web", "web", 1, "[{name: web, image: web, env: [{name: MODE, value: a}, {name: MODE, value: b}]}]"),
	}))
	app := ns.Instantiate("app", "")
	app.Ready()
	app.Reaches("Rendered=True/Success", "MODE")
	app.AwaitEvents("Normal/Applied", "Warning/ChartWarning")
	assert.Equal(t, "b", ns.Object("Deployment", "web").Field(".spec.template.spec.containers[0].env[*].value"))
}

func TestChartsRandomValuesAreStableUntilItsInputsChange(t *testing.T) {
	ns := framework.Serial(t)
	chart := ns.ServedChart(framework.ChartFiles{
		"templates/web.yaml": framework.ConfigMap("web", "{{ .Values.greeting | quote }}") +
			framework.Manifest("Secret", "name: login", "stringData: {password: '{{ randAlphaNum 24 }}'}"),
	}) + framework.ValuesTemplate(framework.GreetingValues)
	secrets, passwords := map[string]framework.Object{}, map[string]string{}
	for _, sdk := range []string{"v3", "v4"} {
		tenant := framework.NewNamespace(t)
		tenant.PublishChart(framework.Revert+framework.GreetingParameter, "version: "+sdk+"\n"+chart)
		tenant.Instantiate("app", "").Ready()
		secrets[sdk] = tenant.Object("Secret", "login")
		passwords[sdk] = secrets[sdk].Field(".data.password")
	}

	ns.CrashManager()
	ns.InstallWidgets()
	for _, secret := range secrets {
		secret.Patch("stringData: {password: drifted}")
	}
	ns.StartManager()

	for sdk, secret := range secrets {
		secret.Await(".data.password", passwords[sdk])
		secret.NS.Instantiate("app", framework.Greet("changed")).Ready()
		second := secret.Field(".data.password")
		assert.NotEqual(t, passwords[sdk], second, "new values are a helm upgrade")

		secret.NS.Instance("app").Patch("metadata: {annotations: {$P/regenerate: once}}")
		framework.Eventually(t, func() error {
			if secret.Field(".data.password") == second {
				return errors.New("the password is not rotated")
			}
			return nil
		})
	}
}

func TestChartThatLooksUpItsOwnSecretKeepsItsPassword(t *testing.T) {
	framework.ForBothSDKs(t, func(ns *framework.Namespace, sdk string) {
		ns.PublishChart(framework.Revert+framework.GreetingParameter, sdk+framework.ValuesTemplate(framework.GreetingValues)+ns.ServedChart(framework.ChartFiles{
			"templates/web.yaml": framework.ConfigMap("web", "{{ .Values.greeting | quote }}") + framework.Manifest("Secret", "name: login",
				`data: {password: '{{ dig "data" "password" (randAlphaNum 24 | b64enc) (lookup "v1" "Secret" .Release.Namespace "login") }}'}`) +
				`{{ if eq .Values.greeting "leak" }}{{ (lookup "v1" "Secret" .Release.Namespace "login").data.password | b64dec | fail }}{{ end }}`,
		}))
		ns.Instantiate("app", "").Ready()
		password := ns.Object("Secret", "login").Field(".data.password")

		ns.Instantiate("app", framework.Greet("upgraded")).Ready()
		assert.Equal(ns.T, "upgraded", ns.ConfigMap("web").Field(".data.key"))
		assert.Equal(ns.T, password, ns.Object("Secret", "login").Field(".data.password"))

		status := ns.Instantiate("app", framework.Greet("leak")).Reaches("Rendered=False/TemplateExecutionFailed", "web.yaml")
		plain, err := base64.StdEncoding.DecodeString(password)
		require.NoError(ns.T, err)
		assert.NotContains(ns.T, framework.Message(status.Conditions, "Rendered"), string(plain))
	})
}

func TestLookupReadsTheInstancesNamespaceOrAsItsAccount(t *testing.T) {
	ns := framework.Parallel(t)
	other := ns.Sibling("other")
	ns.Apply(framework.ConfigMap("near", "near") + framework.Manifest("ServiceAccount", "name: reader", ""))
	other.Apply(framework.ConfigMap("far", "far"))
	ns.Apply(framework.Manifest("Role", "name: impersonate", `rules: [{apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate]}]`) +
		framework.Manifest("RoleBinding", "name: impersonate", "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: impersonate}\n"+
			"subjects: [{kind: User, name: '"+controlplane.OperatorUser+"'}]"))
	tpl := ns.PublishChart(framework.Revert, ns.ServedChart(framework.ChartFiles{"templates/web.yaml": framework.ConfigMap("{{ .Release.Name }}",
		`'{{ dig "data" "key" "-" (lookup "v1" "ConfigMap" "$NS" "near") }} {{ dig "data" "key" "-" (lookup "v1" "ConfigMap" "$NS-other" "far") }}'`) +
		`{{ if and (eq .Release.Name "dry-run") (lookup "v1" "ConfigMap" "$NS" "near") }}{{ fail "the dry run can read" }}{{ end }}`}))
	tpl.Reaches("DryRunRendered=True/RenderSucceeded")

	ns.Instantiate("plain", "").Ready()
	assert.Equal(t, "near -", ns.ConfigMap("plain").Field(".data.key"))

	app := ns.Instantiate("account", "serviceAccountRef: {name: reader}")
	app.Reaches("Rendered=False/TemplateExecutionFailed", "system:serviceaccount:$NS:reader", `resources: ["configmaps"]`)
	for _, place := range []*framework.Namespace{ns, other} {
		place.Apply(framework.Manifest("Role", "name: reader", `rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]`) +
			framework.Manifest("RoleBinding", "name: reader", "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}\n"+
				"subjects: [{kind: ServiceAccount, name: reader, namespace: $NS}]"))
	}
	ns.ConfigMap("account").Await(".data.key", "near far")
}

func TestALookupsListIsWholeUpToTheSizeLimit(t *testing.T) {
	ns := framework.Parallel(t)
	for i := range 40 {
		ns.Apply(framework.Manifest("Secret", fmt.Sprintf("name: s-%02d", i), ""))
	}
	ns.PublishChart(framework.Revert, ns.ServedChart(framework.ChartFiles{"templates/web.yaml": `{{ $all := lookup "v1" "Secret" "$NS" "" }}` + "\n" +
		framework.ConfigMap("{{ .Release.Name }}", `'{{ $all.kind }} {{ len $all.items }} {{ (last $all.items).kind }} {{ (last $all.items).metadata.name }}'`)}))
	ns.Instantiate("few", "").Ready()
	assert.Equal(t, "SecretList 40 Secret s-39", ns.ConfigMap("few").Field(".data.key"))

	ns.Apply(framework.Manifest("Secret", "name: tall", "stringData: {text: "+strings.Repeat("x", 900<<10)+"}"))
	ns.Instantiate("many", "").Reaches("Rendered=False/TemplateExecutionFailed", "the list of secrets", "1 MiB", "--max-rendered-size")
}

func TestCapabilitiesFollowDiscovery(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishChart(framework.Revert, ns.ServedChart(framework.ChartFiles{"templates/web.yaml": framework.ConfigMap("web",
		`'{{ .Capabilities.APIVersions.Has "$NS.example.com/v1" }} {{ .Capabilities.APIVersions.Has "$NS.example.com/v1/Widget" }}'`) +
		framework.ConfigMap("version", "{{ .Capabilities.KubeVersion.Version }}")}))
	ns.Instantiate("app", "").Ready()
	assert.Equal(t, "false false", ns.ConfigMap("web").Field(".data.key"))
	assert.Contains(t, ns.Kubectl("version"), "Server Version: "+ns.ConfigMap("version").Field(".data.key"))

	ns.InstallWidgets()
	ns.ConfigMap("web").Await(".data.key", "true true")
}

func TestChartsCRDsAreCreatedSharedAndLeft(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant("apiextensions.k8s.io", "customresourcedefinitions")
	ns.Grant(framework.WidgetGroup, "widgets")
	ns.PublishChart(framework.Revert, ns.ServedChart(framework.ChartFiles{
		"crds/widget.yaml":   framework.CRD("Widget", ""),
		"templates/web.yaml": framework.Manifest("Widget", "name: '{{ .Release.Name }}'", ""),
	}))
	first, second := ns.Instantiate("first", ""), ns.Instantiate("second", "")
	assert.Equal(t, []string{"Widget/first"}, framework.ListedResources(first.Ready()))
	second.Ready()
	definition := ns.Object("CustomResourceDefinition", framework.WidgetCRD)
	assert.Empty(t, definition.Get().GetLabels())
	assert.Empty(t, definition.Get().GetFinalizers())

	// With the chart's inputs unchanged, its CRD still comes back.
	deleted := definition.UID()
	definition.Delete()
	definition.AwaitReplaced(deleted)
	ns.Object("Widget", "first").Await(".metadata.name", "first")

	first.Remove()
	second.Remove()
	definition.AssertAlive()
}
