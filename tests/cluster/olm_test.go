//go:build cluster

package cluster

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

const olmPage = "install-olm.md"

// The first block of commands under each heading publishes, which the test does to a registry of its own.
func TestOLM(t *testing.T) {
	term, registry := openTerminal(t), testRegistry(t)
	require.Contains(t, kubectl(t, "get crds -o name"), "/subscriptions.operators.coreos.com", "install OLM on the cluster first")

	term.publish(registry, "0.1.0")
	term.run(term.documented(olmPage, "Install")[1])
	awaitOnlyVersion(t, "0.1.0")
	awaitRestricted(t)
	awaitWebhook(t)
	assertCatalogHasNoRights(t)
	app := deployApplication(t)

	term.publish(registry, "0.2.0")
	const certificate = "get secret template-operator-service-cert -o jsonpath={.metadata.uid} -n " + system
	issued := kubectl(t, certificate)
	failures := callWebhooksDuring(app, func() {
		term.run(term.documented(olmPage, "Upgrade")[1])
		awaitOnlyVersion(t, "0.2.0")
		// The garbage collector is done with the old version once its webhook and its pods are gone.
		framework.Cluster.AwaitKubectl(t, "", "get validatingwebhookconfigurations -o name -l olm.owner=template-operator.v0.1.0")
		// OLM notices a lost certificate only when it next looks at the CSV.
		kubectl(t, "annotate csv template-operator.v0.2.0 example.com/look=again -n "+system)
		app.assertManaged()
		awaitOnlyVersion(t, "0.2.0")
		for _, pod := range awaitReplicas(t, 2) {
			assert.Equal(t, registry+"/template-operator:0.2.0", pod.Spec.Containers[0].Image)
		}
	})
	assert.Empty(t, failures)
	assert.Equal(t, issued, kubectl(t, certificate), "OLM issued another certificate")

	term.run(term.documented(olmPage, "Uninstall")[0])
	awaitNothingLeft(t)
	app.assertReleased()
}

func awaitOnlyVersion(t *testing.T, version string) {
	t.Helper()
	framework.Cluster.AwaitKubectl(t, version+"=Succeeded", "get csv -n "+system+
		" -l operators.coreos.com/template-operator."+system+" -o jsonpath={.items[*].spec.version}={.items[*].status.phase}")
}

func assertCatalogHasNoRights(t *testing.T) {
	t.Helper()
	accounts := strings.Fields(kubectl(t, "get pods -l olm.catalogSource -o jsonpath={..serviceAccountName} -n "+system))
	require.NotEmpty(t, accounts)
	for _, account := range accounts {
		answer, _ := framework.Cluster.TryKubectl("", "auth", "can-i", "get", "secrets", "-A", "--as=system:serviceaccount:"+system+":"+account) // "No" exits with 1.
		assert.Regexp(t, `^no\b`, answer, account)
	}
}
