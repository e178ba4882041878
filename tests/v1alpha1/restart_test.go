package v1alpha1

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// records counts the test's generated values in the operator's namespace.
func (s *space) records(t require.TestingT) int {
	secrets := &corev1.SecretList{}
	require.NoError(t, cluster.Client.List(s.t.Context(), secrets, client.InNamespace(controlplane.OperatorNamespace)))
	return len(slices.DeleteFunc(secrets.Items, func(secret corev1.Secret) bool {
		return !strings.Contains(secret.Annotations["templates.v2.stakater.com/generated-for"], s.home)
	}))
}

func TestARestartWritesNothingAndCatchesUpOnWhatItMissed(t *testing.T) {
	quiet := alone(t)
	quiet.sibling("sources").apply(configMap("source", "x"))
	quiet.publish(randomSecret + sourceMapping + "  manifests: [" + configMap("web", "${TENANT}") + "]")
	quiet.member("failing")
	ignoring := quiet.member("a", "stakater.com/tenant: blue")
	quiet.spread("sync: true").await(".status.deployedNamespaces", `{"$NS-a":{"status":"Deployed"},"$NS-failing":{"status":"Failed"}}`)
	ignoring.configMap("web").patch(ignoreUpdates)
	quiet.apply(header("Template", "$NS-shared") + randomSecret + "  manifests: [" + clusterRole("$NS", "${NAMESPACE}") + "]")
	for _, in := range []*space{quiet.sibling("z"), quiet.sibling("y")} {
		in.apply(header("TemplateInstance", "app") + "spec: {template: $NS-shared, sync: true}")
		in.instance("app").deployed()
	}

	busy := alone(t)
	first := busy.member("first")
	busy.publish(randomSecret + "  manifests: [" + clusterRole("$NS-for-all", "x") + ", " + clusterRole("${NAMESPACE}", "x") + "]")
	fleet := busy.spread("")
	fleet.await(ready+".status", "True")
	busy.member("second")
	fleet.await(ready+".status} {.status.namespaceCount", "True 2")
	busy.apply(header("Template", "$NS-own") + randomSecret)
	drifting, deleted := busy.sibling("drifting"), busy.sibling("deleted")
	for _, in := range []*space{drifting, deleted} {
		in.apply(header("TemplateInstance", "app") + "spec: {template: $NS-own, sync: true}")
		in.instance("app").deployed()
	}
	password := drifting.secret("random").field(".data.key")
	require.Equal(t, 4, busy.records(t))
	quiet.settle()

	writes := quiet.record(controlplane.Request.Writes)
	quiet.restart(func() {
		first.namespace().patch("metadata: {labels: {fleet: null}}")
		drifting.secret("random").patch("stringData: {key: drifted}")
		deleted.instance("app").delete()
	})
	first.secret("random").gone()
	busy.clusterRole("$NS-first").gone()
	drifting.secret("random").await(".data.key", password)
	busy.eventually(func(c *assert.CollectT) { assert.Equal(c, 2, busy.records(c)) })
	quiet.settle()
	busy.clusterRole("$NS-for-all").is(".kind", "ClusterRole")
	assert.Empty(t, writes())
}

func TestAFleetWithoutSyncKnowsWhatHappenedWhileTheManagerWasDown(t *testing.T) {
	s := alone(t)
	reborn := s.member("reborn")
	s.publish(manifests(configMap("web", "x")))
	s.spread("").await(ready+".status", "True")

	vendor := alone(t)
	vendor.member("old")
	vendor.publish(manifests(clusterRole("$NS", "x")))
	taken, role := vendor.get(older, "ClusterTemplateInstance", "$NS"), vendor.clusterRole("$NS")
	s.restart(func() {
		reborn.configMap("web").delete()
		reborn.vanish()
		s.member("reborn")

		// The vendor's operator leaves a status without receipts, and objects without labels.
		s.removeWebhooks()
		vendor.spread("")
		vendor.apply(clusterRole("$NS", "x"))
		role.patch("metadata: {ownerReferences: [" + taken.asController() + "]}")
		status := vendor.expand(`{"status": {"deployedNamespaces": {"$NS-old": {"status": "Deployed"}}}}`)
		require.NoError(t, cluster.Client.Status().Patch(t.Context(), taken.stub(), client.RawPatch(types.MergePatchType, []byte(status))))
	})
	reborn.configMap("web").await(".data.key", "x")

	visitor := vendor.member("visitor")
	taken.await(".status.deployedNamespaces.$NS-visitor.status", "Deployed")
	visitor.namespace().patch("metadata: {labels: {fleet: null}}")
	taken.await(".status.deployedNamespaces", `{"$NS-old":{"status":"Deployed"}}`)
	s.settle()
	role.is(".kind", "ClusterRole")
}

// vanish deletes the namespace without the namespace controller, which would take five seconds.
func (s *space) vanish() {
	s.t.Helper()
	s.namespace().delete()
	finalized := &corev1.Namespace{}
	require.NoError(s.t, cluster.Client.Get(s.t.Context(), client.ObjectKey{Name: s.name}, finalized))
	finalized.Spec.Finalizers = nil
	require.NoError(s.t, cluster.Client.SubResource("finalize").Update(s.t.Context(), finalized))
	s.namespace().gone()
}

// removeWebhooks lets instances be written while the manager is stopped.
func (s *space) removeWebhooks() {
	s.t.Helper()
	s.get("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "template-operator-strict").delete()
	s.awaitWebhooks(false)
}

func TestWithoutTheFlagTheOlderAPIIsLeftAlone(t *testing.T) {
	s := alone(t)
	var app, fleet thing
	s.restart(func() {
		plain, err := cluster.StartManager(t.Context(), binary)
		require.NoError(t, err)
		defer plain.Kill()
		s.awaitWebhooks(false)
		app, fleet = s.instantiate(""), s.spread("")
		app.is(".status", "")
	})
	app.failed("TemplateNotFound", `Template "$NS" does not exist`)
	fleet.await(ready+".reason", "TemplateNotFound")
	assert.ErrorContains(t, app.tryPatch("spec: {sync: true}"), "does not exist")

	s.publish(manifests(configMap("web", "x")))
	app.deployed()
	fleet.await(ready+".status", "True")
}

func TestWithoutItsCRDsTheFlagSaysWhatToInstall(t *testing.T) {
	t.Parallel()
	bare, err := controlplane.Start(t.Context(), filepath.Join(t.TempDir(), "cluster"))
	require.NoError(t, err)
	defer bare.Stop()
	_, err = bare.StartManager(t.Context(), binary, "--enable-v1alpha1")
	assert.ErrorContains(t, err, "kubectl apply --server-side -f config/crd/v1alpha1")
}
