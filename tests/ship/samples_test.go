package ship

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

// applySample makes the given replacements in a sample and applies it. When the test ends, its
// instance is deleted with the sample's own rights, and then those are revoked.
func (in *installation) applySample(t *testing.T, name string, replacements ...string) {
	t.Helper()
	folder := "config/samples/" + name
	in.pipe(t, strings.NewReplacer(replacements...).Replace(in.kubectl(t, "kustomize "+folder)), "apply -f -")
	t.Cleanup(func() {
		in.kubectl(t, "delete -f "+folder+"/instance.yaml --timeout="+patience.String())
		in.revokeExtras(t)
	})
}

func (in *installation) onboardingSample(t *testing.T) {
	in.applySample(t, "onboarding")
	in.ready(t, "tenants", "payments")

	const member = " --as=developer --as-group=payments-developers"
	in.await(t, "yes", "auth can-i create deployments -n team-payments"+member)
	in.await(t, "no", "auth can-i create deployments -n tenants"+member)
	assert.Equal(t, "16", in.kubectl(t, `get quota compute -n team-payments -o jsonpath={.spec.hard.requests\.cpu}`))
	in.await(t, "SyncActive", `get ti payments -n tenants -o jsonpath={.status.conditions[?(@.type=="Synced")].reason}`)
	refusal, err := in.try("", strings.Fields("delete networkpolicy same-namespace-only -n team-payments"+member)...)
	assert.Error(t, err)
	assert.Contains(t, refusal, "denied the request", "the strict guard is reached through the Service")
}

func (in *installation) webAppSample(t *testing.T) {
	in.applySample(t, "web-app")
	in.ready(t, "storefront", "shop")

	address := in.kubectl(t, "get service shop -n storefront -o jsonpath={.spec.clusterIP}")
	in.await(t, address+",shop.storefront.apps.example.com",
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
	repository, err := chartserver.NewRepository(chartserver.Options{TLS: true, Username: "reader", Password: "letmein"})
	require.NoError(t, err)
	t.Cleanup(repository.Stop)
	archive, err := chartserver.Pack("queue", "2.4.1", queueChart)
	require.NoError(t, err)
	repository.Add("queue", "2.4.1", archive)

	const placeholder = "https://charts.example.com"
	require.Contains(t, read(t, "config/samples/private-chart/template.yaml"), "url: "+placeholder+"\n")
	in.applySample(t, "private-chart", placeholder, repository.URL())
	require.NoError(t, in.Client.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "charts", Name: "chart-login"}, Data: repository.SecretData(),
	}))

	in.ready(t, "orders", "events")
	assert.Equal(t, "3x5Gi", in.kubectl(t, "get configmap events -n orders -o jsonpath={.data.layout}"))
	assert.Equal(t, "1000", in.kubectl(t, "get priorityclass orders-events -o jsonpath={.value}"))
}

func (in *installation) fanOutSample(t *testing.T) {
	const covered = "get networkpolicies -A --field-selector=metadata.name=deny-ingress -o jsonpath={.items[*].metadata.namespace}"
	in.applySample(t, "fan-out")
	in.ready(t, "fleet", "baseline-everywhere")
	in.await(t, "billing search", covered)

	in.kubectl(t, "label namespace search example.com/baseline-")
	in.await(t, "billing", covered)
}
