package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	helm3 = "version: v3\n"
	// sloppyDeployment is one that Helm 3 installs, and server-side apply refuses.
	sloppyDeployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, owner: me, finalizers: [example.com/a, example.com/a]}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      imagePullSecrets: [{name: a}, {name: b}, {name: a}]
      volumes: [{name: v, emptyDir: {}}, {name: v, emptyDir: {}}]
      containers:
        - name: web
          image: web
          securityContext: {enabled: true, runAsUser: 1}
          volumeMounts: [{name: v, mountPath: /v}, {name: v, mountPath: /v}]
          ports: [{containerPort: 80}, {containerPort: 80, protocol: UDP}, {containerPort: 80, protocol: TCP, name: http}]
`
	unknownFieldWarning = "dropped the unknown field .spec.template.spec.containers[0].securityContext.enabled"
)

func TestHelm3ChartLosesUnknownFieldsAndRepeatedEntries(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant(framework.WidgetGroup, "widgets")
	ns.Apply(widgetCRD("size: {type: integer}"))
	ns.PublishChart(framework.Revert, helm3+ns.ServedChart(framework.ChartFiles{
		"templates/web.yaml":    sloppyDeployment,
		"templates/widget.yaml": framework.Manifest("Widget", "name: one, owner: me", "spec: {size: 1, colour: red}"),
		"templates/hook.yaml":   framework.Manifest("ConfigMap", "name: hook, annotations: {helm.sh/hook: pre-install}", "type: Opaque\ndata: {key: x}"),
	}))
	ns.Instantiate("app", "").Ready()

	web := ns.Object("Deployment", "web")
	web.AssertField(".metadata.finalizers", `["example.com/a","$P/template-instance-resource"]`)
	for path, want := range map[string]string{
		"imagePullSecrets":              `[{"name":"a"},{"name":"b"}]`,
		"volumes[*].name":               "v",
		"containers[0].securityContext": `{"runAsUser":1}`,
		"containers[0].volumeMounts":    `[{"mountPath":"/v","name":"v"}]`,
		"containers[0].ports":           `[{"containerPort":80,"name":"http","protocol":"TCP"},{"containerPort":80,"protocol":"UDP"}]`,
	} {
		web.AssertField(".spec.template.spec."+path, want)
	}
	ns.Object("Widget", "one").AssertField(".spec", `{"size":1}`)
	ns.ConfigMap("hook").AssertField(".data.key", "x")

	web.JSONPatch(`[{"op": "replace", "path": "/spec/template/spec/containers/0/securityContext/runAsUser", "value": 2}]`)
	web.Await(".spec.template.spec.containers[0].securityContext.runAsUser", "1")
}

func TestRepeatedEntriesThatDifferAreRefused(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishChart(framework.Revert, helm3+ns.ServedChart(framework.ChartFiles{
		"templates/web.yaml": framework.Deployment("name: web", "web", 1,
			"[{name: web, image: web, ports: [{name: http, containerPort: 80}, {name: metrics, containerPort: 80}]}]"),
	}))
	ns.Instantiate("app", "").Reaches("Applied=False/ApplyFailed", "Deployment $NS/web",
		".spec.template.spec.containers[0].ports[1] has the containerPort and protocol of an earlier entry, and differs from it")
	ns.Object("Deployment", "web").AssertAbsent()
}

func TestUnknownFieldIsAnErrorButUnderHelm3(t *testing.T) {
	t.Parallel()
	misspelt := framework.Manifest("ConfigMap", "name: web", "date: {key: x}\ndata: {empty: }")
	for name, publish := range map[string]func(*framework.Namespace){
		"a Go template": func(ns *framework.Namespace) { ns.Publish(framework.Revert, misspelt) },
		"Helm 4": func(ns *framework.Namespace) {
			ns.PublishChart(framework.Revert, "version: v4\n"+ns.ServedChart(framework.ChartFiles{"templates/web.yaml": misspelt}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			publish(ns)
			ns.Instantiate("app", "").Reaches("Applied=False/ApplyFailed", ".date: field not declared in schema")
			ns.ConfigMap("web").AssertAbsent()
		})
	}
}

func TestDroppedEnvEntryKeepsItsMeaning(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishChart(framework.Revert, helm3+ns.ServedChart(framework.ChartFiles{
		"templates/web.yaml": framework.Deployment("name: web", "web", 1,
			`[{name: web, image: web, env: [{name: A, value: "1"}, {name: B, value: $(A)}, {name: A, value: "2"}]}]`),
	}))
	ns.Instantiate("app", "").Ready()
	assert.JSONEq(t, `[{"name": "B", "value": "1"}, {"name": "A", "value": "2"}]`,
		ns.Object("Deployment", "web").Field(".spec.template.spec.containers[0].env"))
}

func TestFittedObjectsAreQuietAndKeepTheirWarningAcrossARestart(t *testing.T) {
	ns := framework.Serial(t)
	ns.PublishChart(framework.Revert, helm3+ns.ServedChart(framework.ChartFiles{"templates/web.yaml": sloppyDeployment}))
	app := ns.Instantiate("app", "")
	app.Reaches("Applied=True/Success", "Deployment $NS/web", unknownFieldWarning, "dropped the repeated entry .metadata.finalizers[1]")
	app.AwaitEvents("Normal/Applied", "Warning/ChartWarning")
	other := framework.NewNamespace(t)
	other.Deploy(framework.Revert, objectsWithNulls)
	ns.Settle()

	ns.StopManager()
	sent, sentForOther := ns.RecordRequests(), other.RecordRequests()
	ns.StartManager()
	ns.Settle()
	ns.Object("Deployment", "web").Touch()
	other.Object("Deployment", "web").Touch()
	ns.Settle()
	assert.Empty(t, sent().Writes().To("deployments").Lines())
	assert.Empty(t, sent().Writes().To("templateinstances/status").Lines())
	for _, resource := range []string{"deployments", "secrets", "resourcequotas"} {
		assert.Empty(t, sentForOther().Writes().To(resource).Lines())
	}
	app.Reaches("Applied=True/Success", unknownFieldWarning)
}

func TestDiffShowsWhatWouldBeDroppedAndAMendedChartHasNoWarning(t *testing.T) {
	ns := framework.Parallel(t)
	chart := helm3 + ns.ServedChart(framework.ChartFiles{
		"templates/web.yaml": framework.Manifest("ConfigMap", "name: web", "{{ .Values.field }}: {key: x}"),
	})
	sloppy := chart + framework.ValuesTemplate("field: date")
	ns.PublishChart(framework.Revert, chart+framework.ValuesTemplate("field: data"))
	app := ns.Instantiate("app", "")
	clean := framework.Message(app.Ready().Conditions, "Applied")

	proposed := framework.Manifest("Template", "name: app", "spec:\n"+framework.Indent(framework.Revert+"helm:\n"+framework.Indent(sloppy)))
	ns.CLI(proposed, "diff -n $NS -f -").Exits(1, "dropped the unknown field .date")

	ns.PublishChart(framework.Revert, sloppy)
	app.Reaches("Applied=True/Success", "dropped the unknown field .date")
	ns.PublishChart(framework.Revert, chart+framework.ValuesTemplate("field: data"))
	ns.ConfigMap("web").Await(".data.key", "x")
	assert.Equal(t, clean, framework.Message(app.Ready().Conditions, "Applied"))
}

func TestHandEditOfARepeatedEntryIsUndone(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishChart(framework.Revert, helm3+ns.ServedChart(framework.ChartFiles{"templates/web.yaml": sloppyDeployment}))
	app, web := ns.Instantiate("app", ""), ns.Object("Deployment", "web")
	app.Ready()

	web.JSONPatch(`[{"op": "replace", "path": "/spec/template/spec/containers/0/volumeMounts/0/mountPath", "value": "/edited"}]`)
	web.Await(".spec.template.spec.containers[0].volumeMounts", `[{"mountPath":"/v","name":"v"}]`)
	app.Ready()
}

func TestAnEditThatRepeatsAnEntryAndRemovesTheAccountLands(t *testing.T) {
	ns := framework.Parallel(t)
	publishHooks(ns, framework.Revert, helm3, `{{ $first := eq .Values.greeting "first" }}`+"\n"+framework.Manifest("Deployment", "name: web", `spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      {{ if $first }}serviceAccountName: web{{ end }}
      containers: [{name: web, image: web}]
      volumes: [{name: v} {{ if not $first }}, {name: v}{{ end }}]`))
	upgradeTo(ns, "first")
	upgradeTo(ns, "second")
	ns.Object("Deployment", "web").AssertField(".spec.template.spec.serviceAccountName", "")
}

func TestRepeatedHostAliasesAreMergedAndARepeatedStatusEntryIsIgnored(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishChart(framework.Revert, helm3+ns.ServedChart(framework.ChartFiles{"templates/web.yaml": framework.Manifest("Deployment", "name: web", `spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: web}]
      hostAliases: [{ip: 10.0.0.1, hostnames: [a, b]}, {ip: 10.0.0.1, hostnames: [b, c]}]
status:
  conditions: [{type: Available, status: "True"}, {type: Available, status: "False"}]`)}))
	ns.Instantiate("app", "").Reaches("Applied=True/Success", "merged the repeated entry .spec.template.spec.hostAliases[1]")
	const merged = `[{"hostnames":["a","b","c"],"ip":"10.0.0.1"}]`
	web := ns.Object("Deployment", "web")
	web.AssertField(".spec.template.spec.hostAliases", merged)

	web.JSONPatch(`[{"op": "remove", "path": "/spec/template/spec/hostAliases/0/hostnames/2"}]`)
	web.Await(".spec.template.spec.hostAliases", merged)
}
