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
		in.Kubectl(t, "delete -f "+folder+"/"+owner+" --timeout="+framework.Timeout.String())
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
