package e2e

import (
	"strings"
	"testing"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
)

const webAppSpec = framework.Revert + `
parameters:
  - {name: image, type: string, required: true}
  - {name: replicas, type: number, value: 2, schema: {type: integer, minimum: 1}}
outputs: [{name: config, fromAll: {apiVersion: v1, kind: ConfigMap}, keyTemplate: "{.metadata.name}", fields: [{name: image, jsonPath: "{.data.image}"}]}]
status:
  fields:
    - {path: phase, value: Running}
    - {path: url, value: "https://{{ .metadata.name }}.example.com"}
    - {path: scale.replicas, type: int, value: "{{ .spec.replicas }}"}
`

const webAppBody = `
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .instance.name }}}
data: {image: "{{ .parameters.image }}", replicas: "{{ .parameters.replicas }}", team: "{{ index .instance.labels "team" }}"}
---
apiVersion: v1
kind: Secret
metadata: {name: {{ .instance.name }}}
stringData: {password: "{{ randAlphaNum 16 }}"}
`

func TestATypedObjectFrontsAnOrdinaryInstance(t *testing.T) {
	ns := framework.Parallel(t)
	ns.GrantKind("WebApp")
	template := ns.Publish("api: {group: "+framework.KindGroup+", kind: WebApp, columns: [{name: URL, field: url}]}\n"+webAppSpec, webAppBody)
	template.Reaches("APIPublished=True/Published", "WebApp of $NS.example.com/v1")
	template.AwaitKstatus(kstatus.CurrentStatus)
	ns.Object("CustomResourceDefinition", framework.WebAppCRD).AssertField(framework.Annotation("template-ref"), "$NS/app")

	ns.ApplyWebApp("other", "image: other")
	shop := framework.Typed{Object: ns.CreateUnobserved(framework.TypedManifest("WebApp", "shop", "image: 'shop:1', replicas: 3"))}
	ns.Kubectl("wait", "--for=condition=Healthy", "--timeout="+framework.Timeout.String(), ns.Expand(framework.WebAppCRD)+"/shop")
	shop.AwaitKstatus(kstatus.CurrentStatus)
	shop.Reaches("StatusFieldsResolved=True/Success")
	status, _ := shop.Get().Object["status"].(map[string]any)
	delete(status, "conditions")
	assert.Equal(t, map[string]any{
		"observedGeneration": int64(1), "phase": "Running", "url": "https://shop.example.com", "scale": map[string]any{"replicas": int64(3)},
		"outputs": map[string]any{"image": map[string]any{"shop": "shop:1"}},
	}, status)
	assert.Regexp(t, `NAME +READY +HEALTHY +REASON +URL +AGE\nshop +True +True +Reconciled +https://shop.example.com`,
		ns.Kubectl("get", ns.Expand(framework.WebAppCRD), "shop"))
	assert.Equal(t, "webapp-shop", shop.Instance().Name)
	shop.Instance().AssertField(".spec.parameters", `[{"name":"image","value":"shop:1"},{"name":"replicas","value":3}]`)

	// The labels reach the template, but not the instance, which a GitOps tool would then take for its own.
	shop.Patch("{metadata: {labels: {team: sales}}, spec: {replicas: null}}")
	ns.ConfigMap("shop").Await(".data", `{"image":"shop:1","replicas":"2","team":"sales"}`)
	shop.Await(".status.scale.replicas", "2")
	assert.NotContains(t, shop.Instance().Get().GetLabels(), "team")

	secret := ns.Object("Secret", "shop")
	password := secret.Field(".data.password")
	shop.Patch("metadata: {annotations: {$P/regenerate: now}}")
	secret.AwaitChange(".data.password", password)

	shop.Patch("spec: {image: 'shop:2', instance: {suspend: true}}")
	shop.Reaches("Synced=False/Suspended")
	ns.ConfigMap("shop").AssertField(".data.image", "shop:1")

	shop.Remove()
	shop.Instance().AssertAbsent()
	ns.ConfigMap("shop").AssertAbsent()
	ns.Typed("WebApp", "other").Ready()
}

func TestATypedObjectWaitsForWhatItDependsOn(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishKind("", framework.ConfigMaps("'c-{{ .instance.name | sha1sum }}'"))
	// The name of its instance has to be cut.
	long := strings.Repeat("a.b", 84)
	web := ns.ApplyWebApp("web", "instance: {dependsOn: [{kind: WebApp, name: "+long+"}, {name: plain}]}")
	web.Reaches("Ready=Unknown/Waiting", "$NS/webapp-a.b", "$NS/plain")
	first := ns.ApplyWebApp(long, "")
	first.Ready()
	ns.Instantiate("plain", "")
	web.Ready()
	first.Remove()
	first.Instance().AssertAbsent()
}

func TestATypedObjectIsNotReadyForAGenerationThatItsInstanceHasNotSeen(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishKind(webAppSpec, webAppBody)
	shop := ns.ApplyWebApp("shop", "image: one")
	shop.Ready()

	allow := ns.Refuse("apiGroups: [templates.v2.stakater.com], resources: [templateinstances/status], operations: [UPDATE]", func() error {
		return framework.Cluster.Client.Status().Update(t.Context(), shop.Instance().Get(), client.DryRunAll)
	})
	shop.Patch("spec: {image: two}")
	shop.Instance().Await(".metadata.generation", "2")
	ns.Settle()
	shop.AssertField(".status.observedGeneration", "1")
	shop.AssertField(`.status.conditions[?(@.type=="Ready")].observedGeneration`, "1")
	shop.AssertField(`.status.conditions[?(@.type=="Healthy")].observedGeneration`, "1")
	_, err := framework.Cluster.TryKubectl("", "-n", ns.Name, "wait", "--for=condition=Ready", "--timeout=0", ns.Expand(framework.WebAppCRD)+"/shop")
	require.Error(t, err)
	allow()
	shop.Ready()

	// What is said of the current generation is withdrawn when its instance goes.
	release := ns.ConfigMap("shop").Hold()
	require.NoError(t, ns.Actor("$NS-engineer", "system:masters", "on-call").Client.Delete(t.Context(), shop.Instance().Stub()))
	shop.Reaches("Healthy=Unknown/NotReached")
	release()
	shop.Ready()
}

func TestAnInstanceThatIsNotOursIsAConflict(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishKind(webAppSpec, webAppBody)
	foreign := ns.Instantiate("webapp-shop", "parameters: [{name: image, value: by-hand}]")
	foreign.Ready()
	foreign.Patch("metadata: {labels: {$P/kind: WebApp}}")
	foreign.Reaches("Ready=False/NotInstantiable")
	shop := ns.ApplyWebApp("shop", "image: typed")
	shop.Reaches("Ready=False/InstanceConflict", "TemplateInstance $NS/webapp-shop already exists")
	shop.Remove()
	foreign.AssertAlive()
	foreign.AssertField(".spec.parameters[0].value", "by-hand")

	ns.ApplyWebApp("shop", "image: typed").Reaches("Ready=False/InstanceConflict")
	// Once the name is free, the object reports whatever else keeps its instance from being made.
	allow := ns.Refuse("apiGroups: [templates.v2.stakater.com], resources: [templateinstances], operations: [CREATE]", func() error {
		probe := foreign.Stub()
		probe.SetName("probe")
		probe.Object["spec"] = map[string]any{"templateRef": map[string]any{"name": "app"}}
		return framework.Cluster.Client.Create(t.Context(), probe, client.DryRunAll)
	})
	foreign.Delete()
	shop.Reaches("Ready=False/InstanceWriteFailed", "TemplateInstance $NS/webapp-shop", "refused by policy")
	allow()
	shop.Ready()
	ns.ConfigMap("shop").AssertField(".data.image", "typed")
}
