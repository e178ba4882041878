//go:build cluster

package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
)

// Two namespaces keep all four workers busy, since one may use all but one.
func oversizedRenders(t *testing.T) {
	ns := newTenant(t)
	ns.Publish(framework.Anywhere+"parameters: [{name: seed, required: true}]",
		`{{ $s := .parameters.seed }}{{ range 40 }}{{ $s = print $s $s }}{{ end }}`)
	other := newTenant(t)
	other.Home = ns.Home
	var greedy []framework.Instance
	for i, tenant := range []*framework.Namespace{ns, other, ns, other} {
		greedy = append(greedy, tenant.Instantiate(fmt.Sprint("greedy-", i), fmt.Sprintf("parameters: [{name: seed, value: x%d}]", i)))
	}
	for _, instance := range greedy {
		// A worker that the kernel kills, at the pod's limit, gives another message.
		instance.Reaches("Rendered=False/TemplateExecutionFailed", "exceeded the memory limit of 512 MiB")
	}
	ns.Deploy(framework.Revert, framework.ConfigMaps("modest"))
	assertNoRestarts(t)
}

func deletedLeader(t *testing.T) {
	app := deployApplication(t)
	before := leader(t)
	failures := callWebhooksDuring(app, func() {
		kubectl(t, "delete pod "+before+" -n "+system)
		assertNoRestarts(t)
	})
	assert.Empty(t, failures)
	app.assertManaged()
	assert.NotContains(t, []string{"", before}, leader(t))
}

func rollingRestart(t *testing.T) {
	app := deployApplication(t)
	before := awaitReplicas(t, 2)
	failures := callWebhooksDuring(app, func() {
		kubectl(t, "rollout restart deployment/template-operator -n "+system)
		for _, pod := range awaitReplicas(t, 2) {
			require.NotContains(t, []string{before[0].Name, before[1].Name}, pod.Name)
		}
	})
	assert.Empty(t, failures)
	app.assertManaged()
	assertNoRestarts(t)
}

// callWebhooksDuring keeps sending a request that the webhooks allow and one that they refuse, and returns each other outcome.
func callWebhooksDuring(app *application, disturb func()) (failures []error) {
	t := app.NS.T
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	rounds := make(chan int, 1)
	go func() {
		count := 0
		for ; ctx.Err() == nil; count++ {
			probe := &v2alpha1.TemplateInstance{}
			probe.Namespace, probe.Name, probe.Spec.TemplateRef.Name = app.NS.Name, "probe", "app"
			if err := framework.Cluster.Client.Create(t.Context(), probe, client.DryRunAll); err != nil {
				failures = append(failures, fmt.Errorf("%s: creating an instance: %w", time.Now().Format(time.StampMilli), err))
			}
			if err := app.admin.TryDelete(app.secret); err == nil || !strings.Contains(err.Error(), "which is in strict mode") {
				failures = append(failures, errors.Join(fmt.Errorf("%s: deleting a strict object was not refused", time.Now().Format(time.StampMilli)), err))
			}
			time.Sleep(50 * time.Millisecond)
		}
		rounds <- count
	}()
	disturb()
	stop()
	require.Positive(t, <-rounds)
	return failures
}

// Every cluster has one server with a private CA: its API server, which refuses the download once TLS is past.
func mountedCABundle(t *testing.T) {
	ns := newTenant(t)
	template := ns.PublishChart("", framework.ChartAt("https://kubernetes.default.svc/charts", "1.0.0", ""))
	template.Reaches("SourceAccessible=False/RepositoryUnreachable", "certificate")

	framework.Cluster.KubectlWithInput(t, `
spec:
  template:
    spec:
      volumes: [{name: trusted-ca, configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: tls-ca-bundle.pem}]}}]
      containers: [{name: manager, volumeMounts: [{name: trusted-ca, mountPath: /etc/pki/ca-trust/extracted/pem}]}]`,
		"patch deployment template-operator --patch-file /dev/stdin -n "+system)
	awaitReplicas(t, 2)
	template.Reaches("SourceAccessible=False/RepositoryUnreachable", "a login is required")
}

func webhooksOffAndOn(t *testing.T) {
	app := deployApplication(t)
	const setEnv = "set env deployment/template-operator -n " + system + " TEMPLATE_OPERATOR_ENABLE_WEBHOOKS"
	kubectl(t, setEnv+"=false")
	awaitReplicas(t, 2)
	app.NS.Template("app").Reaches("EnforcementActive=False/WebhooksDisabled")
	app.NS.Object("ValidatingWebhookConfiguration", "template-operator-strict").AwaitGone()
	framework.Eventually(t, func() error { return app.admin.TryDelete(app.secret) })
	assert.NoError(t, framework.Cluster.DryRunExamples())

	kubectl(t, setEnv+"-")
	awaitReplicas(t, 2)
	app.assertManaged()
}
