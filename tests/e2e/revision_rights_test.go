package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

func TestTenantsHeldRevisionNeverGetsTheOperatorsRights(t *testing.T) {
	ns := framework.Parallel(t)
	other, tenant, account := ns.Sibling("b"), ns.Editor("$NS-tenant"), ns.EditingAccount()
	paused, reaching := framework.Staged("paused: true"), framework.ConfigMaps("far, namespace: $NS-b")
	require.NoError(t, tenant.Apply(framework.TemplateManifest("app", paused+framework.AppliedAsOwn, reaching)+framework.InstanceManifest("app", asDeployer)))
	app := ns.Instance("app")
	app.Reaches("Applied=False/ApplyFailed", account.Name)

	// A publisher replaces the body, and so vouches for the new one alone.
	const asOperator = "applyAs: Operator\n"
	ns.Publish(paused+asOperator, framework.ConfigMaps("near"))
	app.Reaches(framework.RolloutPending)
	ns.Settle()
	other.ConfigMap("far").AssertAbsent()

	ns.Publish(paused+asOperator, reaching)
	other.ConfigMap("far").Await(".data.key", "rendered")
	framework.Eventually(t, func() error {
		var stored corev1.SecretList
		require.NoError(t, framework.Cluster.Client.List(t.Context(), &stored, client.InNamespace(controlplane.OperatorNamespace)))
		var verdicts []string
		for _, secret := range stored.Items {
			if secret.Annotations[framework.Prefix+"revision-of"] == app.Ref() {
				verdicts = append(verdicts, secret.Annotations[framework.Prefix+"applied-as-account"])
			}
		}
		if !slices.Equal(verdicts, []string{"false"}) {
			return fmt.Errorf("a restart would find applied-as-account %v, not that the publisher has vouched", verdicts)
		}
		return nil
	})
}
