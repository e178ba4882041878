package e2e

import (
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// awaitEnforced waits until the Template "app" and its instance say that edits are refused, and they are.
func awaitEnforced(ns *framework.Namespace, tenant framework.Actor, web framework.Object) {
	ns.T.Helper()
	ns.Template("app").Reaches("EnforcementActive=True/WebhookActive")
	ns.Instance("app").Reaches("Synced=True/SyncActive", "refused")
	tenant.AwaitProtected(web)
}

// awaitNotEnforced waits until they say that strict mode acts as revert, and an edit is admitted.
func awaitNotEnforced(ns *framework.Namespace, tenant framework.Actor, web framework.Object) {
	ns.T.Helper()
	ns.Template("app").Reaches("EnforcementActive=False/WebhookUnavailable", "acts as revert")
	ns.Instance("app").Reaches("Synced=False/WebhookUnavailable", "acts as revert")
	framework.Eventually(ns.T, func() error { return tenant.TryPatch(web, editsKey) })
}

func TestStatusFollowsTheDeletionOfAnInstallersWebhookConfiguration(t *testing.T) {
	ns := framework.Serial(t)
	web, tenant := protectedConfigMap(ns, framework.StrictMode)
	ns.StopManager()
	port := freePort(ns)
	installed := installWebhook(ns, port)
	startReplica(ns, port)
	awaitEnforced(ns, tenant, web)

	installed.Remove()
	awaitNotEnforced(ns, tenant, web)

	installWebhook(ns, port)
	awaitEnforced(ns, tenant, web)
}

// With --webhook-url the manager creates a deleted configuration again, so it stays away only if that is refused.
func TestStatusFollowsTheDeletionOfTheManagersOwnWebhookConfiguration(t *testing.T) {
	ns := framework.Serial(t)
	web, tenant := protectedConfigMap(ns, framework.StrictMode)
	awaitEnforced(ns, tenant, web)
	for _, configuration := range []framework.Object{webhookConfiguration(ns, "template-operator"), strictConfiguration(ns)} {
		deleted := configuration.UID()
		configuration.Delete()
		configuration.AwaitReplaced(deleted)
		awaitEnforced(ns, tenant, web)
	}

	restore := sync.OnceFunc(forbidWritingWebhookConfigurations(ns))
	defer restore()
	strictConfiguration(ns).Remove()
	awaitNotEnforced(ns, tenant, web)

	restore()
	awaitEnforced(ns, tenant, web)
}

// forbidWritingWebhookConfigurations takes that rule out of the operator's role, until the returned function runs.
func forbidWritingWebhookConfigurations(ns *framework.Namespace) (restore func()) {
	ns.T.Helper()
	var role rbacv1.ClusterRole
	require.NoError(ns.T, ns.Object("ClusterRole", "template-operator-manager").Read(&role))
	i := slices.IndexFunc(role.Rules, func(rule rbacv1.PolicyRule) bool {
		return slices.Contains(rule.ResourceNames, "template-operator-strict")
	})
	require.NotEqual(ns.T, -1, i, "the role has a rule for the webhook configurations")
	setVerbs := func(verbs []string, mayPatch bool) {
		role.Rules[i].Verbs = verbs
		require.NoError(ns.T, framework.Cluster.Client.Update(ns.T.Context(), &role))
		ns.AwaitAccess(controlplane.OperatorUser, authorizationv1.ResourceAttributes{
			Verb: "patch", Group: "admissionregistration.k8s.io", Resource: "validatingwebhookconfigurations", Name: "template-operator-strict",
		}, mayPatch)
	}
	shipped := slices.Clone(role.Rules[i].Verbs)
	setVerbs([]string{"get"}, false)
	return func() { setVerbs(shipped, true) }
}
