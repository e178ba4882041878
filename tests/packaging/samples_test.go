package packaging

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

// applySample makes the given replacements in a sample and applies it. When the test ends, its
// instance is deleted with the sample's own rights, and then those are revoked.
func (in *installation) applySample(t *testing.T, name string, replacements ...string) {
	t.Helper()
	folder := "config/samples/" + name
	in.KubectlWithInput(t, strings.NewReplacer(replacements...).Replace(in.Kubectl(t, "kustomize "+folder)), "apply -f -")
	t.Cleanup(func() {
		in.Kubectl(t, "delete -f "+folder+"/instance.yaml --timeout="+framework.Timeout.String())
		in.revokeExtras(t)
	})
}

func (in *installation) onboardingSample(t *testing.T) {
	in.applySample(t, "onboarding")
	in.ready(t, "tenants", "payments")

	const member = " --as=developer --as-group=payments-developers"
	in.AwaitKubectl(t, "yes", "auth can-i create deployments -n team-payments"+member)
	in.AwaitKubectl(t, "no", "auth can-i create deployments -n tenants"+member)
	assert.Equal(t, "16", in.Kubectl(t, `get quota compute -n team-payments -o jsonpath={.spec.hard.requests\.cpu}`))
	in.AwaitKubectl(t, "SyncActive", `get ti payments -n tenants -o jsonpath={.status.conditions[?(@.type=="Synced")].reason}`)
	refusal, err := in.TryKubectl("", strings.Fields("delete networkpolicy same-namespace-only -n team-payments"+member)...)
	assert.Error(t, err)
	assert.Contains(t, refusal, "denied the request", "the strict webhook is reached through the Service")
}

func (in *installation) webAppSample(t *testing.T) {
	in.applySample(t, "web-app")
	in.ready(t, "storefront", "shop")

	assert.NotEmpty(t, in.Kubectl(t, "get secret shop -n storefront -o jsonpath={.data.SESSION_KEY}"))
	address := in.Kubectl(t, "get service shop -n storefront -o jsonpath={.spec.clusterIP}")
	in.AwaitKubectl(t, address+",shop.storefront.apps.example.com",
		"get ti shop -n storefront -o jsonpath={.status.outputs.clusterIP.shop},{.status.outputs.host.shop}")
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
	in.applySample(t, "private-chart", placeholder, repository.URL())
	require.NoError(t, in.Client.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "charts", Name: "chart-login"}, Data: repository.SecretData(),
	}))

	in.ready(t, "orders", "events")
	assert.Equal(t, "3x5Gi", in.Kubectl(t, "get configmap events -n orders -o jsonpath={.data.layout}"))
	assert.Equal(t, "1000", in.Kubectl(t, "get priorityclass orders-events -o jsonpath={.value}"))
}

func (in *installation) fanOutSample(t *testing.T) {
	const covered = "get networkpolicies -A --field-selector=metadata.name=deny-ingress -o jsonpath={.items[*].metadata.namespace}"
	in.applySample(t, "fan-out")
	in.ready(t, "fleet", "baseline-everywhere")
	in.AwaitKubectl(t, "billing search", covered)

	in.Kubectl(t, "label namespace search example.com/baseline-")
	in.AwaitKubectl(t, "billing", covered)
}
