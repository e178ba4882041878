package packaging

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

// applySample makes the given replacements in a sample and applies it. When the test ends, the instance or set
// in the file owner is deleted with the sample's own rights, and then those are revoked.
func (in *installation) applySample(t *testing.T, name, owner string, replacements ...string) {
	t.Helper()
	folder := "config/samples/" + name
	in.KubectlWithInput(t, strings.NewReplacer(replacements...).Replace(in.Kubectl(t, "kustomize "+folder)), "apply -f -")
	t.Cleanup(func() {
		in.Kubectl(t, "delete --ignore-not-found -f "+folder+"/"+owner+" --timeout="+framework.Timeout.String())
		in.revokeExtras(t)
	})
}

// awaitRefusal repeats a command as a dry run, until a webhook refuses it with a message that holds the fragment.
func (in *installation) awaitRefusal(t *testing.T, stdin, command, fragment string) {
	t.Helper()
	framework.Eventually(t, func() error {
		output, err := in.TryKubectl(stdin, strings.Fields(command+" --dry-run=server")...)
		if err == nil || !strings.Contains(output, "denied the request") || !strings.Contains(output, fragment) {
			return fmt.Errorf("kubectl %s is not refused with %q: %s", command, fragment, output)
		}
		return nil
	})
}

func (in *installation) onboardingSample(t *testing.T) {
	in.applySample(t, "onboarding", "team.yaml")
	in.ready(t, "tenants", "payments")
	const member = " --as=developer --as-group=payments-developers"
	in.AwaitKubectl(t, "yes", "auth can-i create deployments -n team-payments"+member)
	in.AwaitKubectl(t, "no", "auth can-i create deployments -n tenants"+member)

	const quotas = `get quota -A --field-selector=metadata.name=compute -o go-template={{range.items}}{{.metadata.namespace}}{{range.spec.hard}},{{.}}{{end}};{{end}}`
	const everyQuota = "analytics,16,256Gi;storage,4,16Gi;team-payments,16,64Gi;"
	in.AwaitKubectl(t, everyQuota, quotas)
	in.AwaitKubectl(t, `{"example.com/team":"payments"}`, "get networkpolicy same-team-only -n team-payments -o jsonpath={.spec.ingress..matchLabels}")
	// These also show that the webhooks are reached through the Service.
	in.awaitRefusal(t, "", "delete networkpolicy same-team-only -n team-payments"+member, "guard-rails")
	in.awaitRefusal(t, "", "delete ti guard-rails -n team-payments"+member, "TemplateInstanceSet tenants/guard-rails")
	in.awaitRefusal(t, framework.Manifest("TemplateInstance", "name: mine", "spec: {templateRef: {name: guard-rails, namespace: tenants}}"),
		"create -n team-payments -f -"+member, "NotInstantiable")

	in.Kubectl(t, `patch tis guard-rails -n tenants --type=merge -p {"spec":{"namespaceSelector":{"matchLabels":{"mistyped":"true"}}}}`)
	in.AwaitKubectl(t, "PruneBlocked", `get tis guard-rails -n tenants -o jsonpath={.status.conditions[?(@.type=="Ready")].reason}`)
	assert.Equal(t, everyQuota, in.Kubectl(t, quotas))
	in.Kubectl(t, "delete -f config/samples/onboarding/set.yaml --timeout="+framework.Timeout.String())
	in.AwaitKubectl(t, "", quotas)
}

func (in *installation) webAppSample(t *testing.T) {
	in.applySample(t, "web-app", "instance.yaml")
	in.ready(t, "storefront", "shop")

	assert.NotEmpty(t, in.Kubectl(t, "get secret shop -n storefront -o jsonpath={.data.SESSION_KEY}"))
	address := in.Kubectl(t, "get service shop -n storefront -o jsonpath={.spec.clusterIP}")
	in.AwaitKubectl(t, address+",shop.storefront.apps.example.com",
		"get ti shop -n storefront -o jsonpath={.status.outputs.clusterIP.shop},{.status.outputs.host.shop}")
}

// webAppKindSample follows docs/kinds.md.
func (in *installation) webAppKindSample(t *testing.T) {
	const folder, tenant = "config/samples/web-app-kind/", " -n team-web --as=developer --as-group=web-developers"
	timeout := " --timeout=" + framework.Timeout.String()
	printed := run(t, root, in.Binary, "render", "--rbac", "-f", folder+"template.yaml", "-f", folder+"webapp.yaml")
	assert.Equal(t, objectsIn(t, printed), objectsIn(t, read(t, folder+"rbac.yaml")))

	in.applySample(t, "web-app-kind", "template.yaml")
	in.Kubectl(t, "wait tpl/web-app-kind -n web-platform --for=condition=APIPublished"+timeout)
	in.AwaitKubectl(t, "webapp.platform.example.com/shop", "apply -o name -f "+folder+"webapp.yaml"+tenant)
	in.Kubectl(t, "wait webapp/shop --for=condition=Ready"+timeout+tenant)
	in.AwaitKubectl(t, "http://shop.team-web.apps.example.com,Starting,0", "get webapp shop -o jsonpath={.status.url},{.status.phase},{.status.readyReplicas}"+tenant)
	assert.Equal(t, "3", in.Kubectl(t, "get deployment shop -n team-web -o jsonpath={.spec.replicas}"))
	// With no kubelet, Argo CD's check for instances must find that the Deployment is on its way.
	health, message := argoHealth(t, strings.Replace(in.Kubectl(t, "get webapp shop -o yaml"+tenant), "\nkind: WebApp", "\nkind: TemplateInstance", 1))
	assert.Equal(t, "Progressing", health)
	assert.Contains(t, message, "Deployment")
	framework.Eventually(t, func() error {
		output, err := in.TryKubectl("", "explain", "webapp.spec.replicas")
		if err != nil || !strings.Contains(output, "How many pods") {
			return fmt.Errorf("kubectl explain says: %s", output)
		}
		return nil
	})
	output, err := in.TryKubectl("", strings.Fields(`patch webapp shop --type=merge -p {"spec":{"replicas":0}}`+tenant)...)
	require.Error(t, err)
	assert.Contains(t, output, "spec.replicas in body should be greater than or equal to 1")

	in.Kubectl(t, "delete webapp shop"+timeout+tenant)
	assert.Empty(t, in.Kubectl(t, "get ti,deployments -n team-web -o name"))
	// The operator would make the CRD again for as long as the Template exists.
	in.Kubectl(t, "delete tpl web-app-kind -n web-platform"+timeout)
	in.Kubectl(t, "delete crd webapps.platform.example.com"+timeout)
}

// queueChart stands in for the user's own.
var queueChart = map[string]string{
	"values.yaml": "replicaCount: 1\npersistence: {size: 1Gi}",
	"templates/queue.yaml": `
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ .Release.Namespace }}-{{ .Release.Name }}
value: 1000
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  layout: {{ .Values.replicaCount }}x{{ .Values.persistence.size }}
`,
}

func (in *installation) privateChartSample(t *testing.T) {
	repository := framework.ServeChart(t, chartserver.Options{TLS: true, Username: "reader", Password: "letmein"}, "queue", "2.4.1", queueChart)

	const placeholder = "https://charts.example.com"
	require.Contains(t, read(t, "config/samples/private-chart/template.yaml"), "url: "+placeholder+"\n")
	in.applySample(t, "private-chart", "instance.yaml", placeholder, repository.URL())
	require.NoError(t, in.Client.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "charts", Name: "chart-login"}, Data: repository.SecretData(),
	}))

	in.ready(t, "orders", "events")
	assert.Equal(t, "3x5Gi", in.Kubectl(t, "get configmap events -n orders -o jsonpath={.data.layout}"))
	assert.Equal(t, "1000", in.Kubectl(t, "get priorityclass orders-events -o jsonpath={.value}"))
}

func (in *installation) fanOutSample(t *testing.T) {
	const logins = `get secrets -A --field-selector=metadata.name=registry -o ` +
		`go-template={{range.items}}{{.metadata.namespace}}={{range.data}}{{.|base64decode}}{{end}};{{end}}`
	in.applySample(t, "fan-out", "set.yaml")
	in.ready(t, "search", "pull-secret")
	assert.Contains(t, in.Kubectl(t, "get secret registry -n search -o go-template={{range.data}}{{.|base64decode}}{{end}}"), "change-me")

	in.Kubectl(t, `patch secret registry -n fleet -p {"stringData":{".dockerconfigjson":"{}"}}`)
	in.AwaitKubectl(t, "billing={};fleet={};search={};", logins)
	in.Kubectl(t, "label namespace search example.com/pull-secret-")
	in.AwaitKubectl(t, "billing={};fleet={};", logins)
	in.awaitRefusal(t, framework.Manifest("TemplateInstance", "name: mine", "spec: {templateRef: {name: pull-secret, namespace: fleet}}"),
		"create -n search -f -", "NotInstantiable")
}
