package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

// widgetCRD defines the kind Widget, with these properties in its spec.
func widgetCRD(properties string) string {
	return framework.Manifest("CustomResourceDefinition", "name: "+framework.WidgetCRD, `spec:
  group: `+framework.WidgetGroup+`
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: { `+properties+` }}}}}`)
}

const objectsWithNulls = `
apiVersion: v1
kind: ResourceQuota
metadata: {name: quota, labels: {empty: , blank: ""}, annotations: {empty: }}
spec: {hard: {pods: , services: "5"}}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
data: {empty: , both: eA==}
stringData: {plain: , both: , blank: ""}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, finalizers: [null]}
spec:
  replicas:
  selector: {matchLabels: {app: web, empty: }}
  template:
    metadata: {labels: {app: web, empty: }}
    spec:
      misspelt:
      containers:
        - null
        - {name: web, image: web, args: [a, null], ports: [null, {containerPort: 80, protocol: }], resources: {limits: {cpu: , memory: 1Gi}}}
`

func assertNullsAreAbsent(ns *framework.Namespace) {
	ns.T.Helper()
	quota := ns.ObjectOf("v1", "ResourceQuota", "quota")
	quota.AssertField(".spec.hard", `{"services":"5"}`)
	assert.NotContains(ns.T, quota.Get().GetLabels(), "empty")
	assert.Contains(ns.T, quota.Get().GetLabels(), "blank")
	assert.NotContains(ns.T, quota.Get().GetAnnotations(), "empty")
	ns.Object("Secret", "login").AssertField(".data", `{"blank":"","both":"eA=="}`)
	web := ns.Object("Deployment", "web")
	web.AssertField(".spec.selector.matchLabels", `{"app":"web"}`)
	web.AssertField(".spec.template.spec.containers[*].args", `["a"]`)
	web.AssertField(".spec.template.spec.containers[*].ports", `[{"containerPort":80,"protocol":"TCP"}]`)
	web.AssertField(".spec.template.spec.containers[*].resources", `{"limits":{"memory":"1Gi"}}`)
}

func TestNullIsAbsentInBuiltInKinds(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Deploy(framework.Revert, objectsWithNulls)
	assertNullsAreAbsent(ns)

	web := ns.Object("Deployment", "web")
	web.JSONPatch(`[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "edited"}]`)
	web.Await(".spec.template.spec.containers[0].image", "web")
	assertNullsAreAbsent(ns)
}

func TestNullIsKeptInARawExtension(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant("apps", "controllerrevisions")
	ns.Deploy(framework.Revert, "{apiVersion: apps/v1, kind: ControllerRevision, metadata: {name: raw}, revision: 1, data: {kept: , list: [null]}}")
	assert.JSONEq(t, `{"kept": null, "list": [null]}`, ns.ObjectOf("apps/v1", "ControllerRevision", "raw").Field(".data"))
}

func TestNullIsAbsentInAChartItsHooksAndItsCRDs(t *testing.T) {
	framework.ForBothSDKs(t, func(ns *framework.Namespace, sdk string) {
		ns.Grant("apiextensions.k8s.io", "customresourcedefinitions")
		ns.PublishChart(framework.Revert, sdk+ns.ServedChart(framework.ChartFiles{
			"templates/all.yaml":  objectsWithNulls,
			"templates/hook.yaml": framework.Manifest("ConfigMap", "name: hook, annotations: {helm.sh/hook: pre-install, empty: }", "data: {empty: , key: x}"),
			"crds/widget.yaml":    widgetCRD("size: {type: integer}, empty: "),
			"crds/shared.yaml":    framework.Manifest("ConfigMap", "name: shared, labels: {empty: }", "data: {empty: , key: x}"),
		}))
		ns.Instantiate("app", "").Ready()
		assertNullsAreAbsent(ns)
		ns.ConfigMap("hook").AssertField(".data", `{"key":"x"}`)
		assert.NotContains(ns.T, ns.ConfigMap("hook").Get().GetAnnotations(), "empty")
		ns.ConfigMap("shared").AssertField(".data", `{"key":"x"}`)
		assert.Empty(ns.T, ns.ConfigMap("shared").Get().GetLabels())
	})
}

func TestNullInACustomResourceFollowsItsCurrentSchema(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant(framework.WidgetGroup, "widgets")
	ns.Grant("apiextensions.k8s.io", "customresourcedefinitions")
	render := func(nullable bool, size int) string {
		return widgetCRD(fmt.Sprintf(`size: {type: integer}, note: {type: string, nullable: %t}, mode: {type: string, default: fast},
        tags: {type: array, items: {type: string}}, limits: {type: object, additionalProperties: {x-kubernetes-int-or-string: true}},
        values: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {typed: {type: string}}},
        preset: {type: object, x-kubernetes-preserve-unknown-fields: true, default: {kept: }},
        inner: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}`, nullable)) +
			framework.Manifest("Widget", "name: one", fmt.Sprintf(`spec: {size: %d, note: , mode: , tags: [a, null], limits: {cpu: },
  values: {typed: , free: {kept: , list: [null]}}, inner: {apiVersion: v1, kind: Pod, metadata: {labels: {a: b, empty: }}, kept: }}`, size))
	}
	const rest = `"mode": "fast", "tags": ["a"], "limits": {}, "values": {"free": {"kept": null, "list": [null]}}, "preset": {"kept": null},
		"inner": {"apiVersion": "v1", "kind": "Pod", "metadata": {"labels": {"a": "b"}}, "kept": null}`
	app, widget := ns.Deploy(framework.Revert, render(false, 1)), ns.Object("Widget", "one")
	assert.JSONEq(t, `{"size": 1, `+rest+`}`, widget.Field(".spec"))

	ns.Publish(framework.Revert, render(true, 2))
	widget.Await(".spec.size", "2")
	app.Ready()
	assert.JSONEq(t, `{"size": 2, "note": null, `+rest+`}`, widget.Field(".spec"))
}

// Earlier releases sent each null, and the server stored "" for it.
func TestNullThatWasStoredInAnImmutableFieldBlocksNoEdit(t *testing.T) {
	ns := framework.Parallel(t)
	render := func(version, image string) string {
		return framework.Deployment("name: web", "web, version: "+version, 1, "[{name: web, image: "+image+"}]")
	}
	app := ns.Deploy(framework.Revert, render(`""`, "old"))

	ns.Publish(framework.Revert, render("null", "new"))
	ns.Object("Deployment", "web").Await(".spec.template.spec.containers[0].image", "new")
	app.Ready()
}

func TestSchemaIsReadOnlyForANullAndOnlyOnce(t *testing.T) {
	ns := framework.Parallel(t)
	ns.InstallWidgets()
	ns.Grant(framework.WidgetGroup, "widgets")
	sent := ns.RecordRequests()
	ns.Publish(framework.Revert+"parameters: [{name: note, value: text}]",
		framework.Manifest("Widget", "name: '{{ .instance.name }}'", "spec: {note: {{ .parameters.note }} }"))
	const withNull = "parameters: [{name: note, value: ''}]"

	ns.Instantiate("plain", "").Ready()
	assert.Empty(t, sent().To("customresourcedefinitions").Lines())
	ns.Instantiate("first", withNull).Ready()
	assert.Len(t, sent().To("customresourcedefinitions"), 2, "the CRD's generation, and then its schema")
	ns.Instantiate("second", withNull).Ready()
	assert.Len(t, sent().To("customresourcedefinitions"), 3, "only its generation again")
	assert.Len(t, sent().Writes().To("widgets"), 3, "one apply for each")
}

func TestAnEditThatEmptiesAFieldOfACustomResourceLands(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant(framework.WidgetGroup, "widgets")
	ns.Apply(widgetCRD(`limits: {type: object, properties: {cpu: {type: string}}}, tags: {type: array, items: {type: string}, x-kubernetes-list-type: set},
        outer: {type: object, properties: {inner: {type: object, additionalProperties: {type: string}}}}`))
	app := ns.Deploy(framework.Revert, framework.Manifest("Widget", "name: one", "spec: {limits: {cpu: a}, tags: [a], outer: {inner: {a: b}}}"))

	ns.Publish(framework.Revert, framework.Manifest("Widget", "name: one", "spec: {limits: {cpu: }, tags: [], outer: {inner: {}}}"))
	ns.Object("Widget", "one").Await(".spec", `{"limits":{},"outer":{"inner":{}},"tags":[]}`)
	app.Ready()
}
