package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/controlplane"
)

func TestTenantsHeldRevisionNeverGetsTheOperatorsRights(t *testing.T) {
	ns := parallel(t)
	other, tenant, account := ns.sibling("b"), ns.editor("$NS-tenant"), ns.editingAccount()
	paused, reaching := staged("paused: true"), configMaps("far, namespace: $NS-b")
	require.NoError(t, tenant.apply(templateManifest("app", paused+appliedAsOwn, reaching)+instanceManifest("app", asDeployer)))
	app := ns.instance("app")
	app.reaches("Applied=False/ApplyFailed", account.name)

	// A publisher replaces the body, and so vouches for the new one alone.
	const asOperator = "applyAs: Operator\n"
	ns.publish(paused+asOperator, configMaps("near"))
	app.reaches(rolloutPending)
	ns.settle()
	other.configMap("far").assertAbsent()

	ns.publish(paused+asOperator, reaching)
	other.configMap("far").await(".data.key", "rendered")
	eventually(t, func() error {
		var stored corev1.SecretList
		require.NoError(t, cluster.Client.List(t.Context(), &stored, client.InNamespace(controlplane.OperatorNamespace)))
		var verdicts []string
		for _, secret := range stored.Items {
			if secret.Annotations[prefix+"revision-of"] == app.ref() {
				verdicts = append(verdicts, secret.Annotations[prefix+"applied-as-account"])
			}
		}
		if !slices.Equal(verdicts, []string{"false"}) {
			return fmt.Errorf("a restart would find applied-as-account %v, not that the publisher has vouched", verdicts)
		}
		return nil
	})
}
