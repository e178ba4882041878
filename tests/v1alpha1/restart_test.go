package v1alpha1

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// generatedRecords returns the Secrets that hold the test's generated values, in the operator's namespace.
func generatedRecords(ns *framework.Namespace) []corev1.Secret {
	ns.T.Helper()
	secrets := &corev1.SecretList{}
	require.NoError(ns.T, framework.Cluster.Client.List(ns.T.Context(), secrets, client.InNamespace(controlplane.OperatorNamespace)))
	return slices.DeleteFunc(secrets.Items, func(secret corev1.Secret) bool {
		return !strings.Contains(secret.Annotations["templates.v2.stakater.com/generated-for"], ns.Home)
	})
}

func TestARestartWritesNothingAndCatchesUpOnWhatItMissed(t *testing.T) {
	quiet := framework.Serial(t)
	quiet.Sibling("sources").Apply(configMap("source", "x"))
	publish(quiet, randomSecret+sourceMapping+"  manifests: ["+configMap("web", "${TENANT}")+"]")
	member(quiet, "failing")
	ignoring := member(quiet, "a", "stakater.com/tenant: blue")
	instantiateInCluster(quiet, "sync: true").Await(".status.deployedNamespaces", `{"$NS-a":{"status":"Deployed"},"$NS-failing":{"status":"Failed"}}`)
	ignoring.ConfigMap("web").Patch(ignoreUpdates)
	quiet.Apply(header("Template", "$NS-shared") + randomSecret + "  manifests: [" + clusterRole("$NS", "${NAMESPACE}") + "]")
	for _, in := range []*framework.Namespace{quiet.Sibling("z"), quiet.Sibling("y")} {
		in.Apply(header("TemplateInstance", "app") + "spec: {template: $NS-shared, sync: true}")
		awaitDeployed(instance(in, "app"))
	}

	busy := framework.Serial(t)
	first := member(busy, "first")
	publish(busy, randomSecret+"  manifests: ["+clusterRole("$NS-for-all", "x")+", "+clusterRole("${NAMESPACE}", "x")+"]")
	clusterApp := instantiateInCluster(busy, "")
	awaitFleet(clusterApp, 1)
	member(busy, "second")
	awaitFleet(clusterApp, 2)
	busy.Apply(header("Template", "$NS-own") + randomSecret)
	drifting, deleted := busy.Sibling("drifting"), busy.Sibling("deleted")
	for _, in := range []*framework.Namespace{drifting, deleted} {
		in.Apply(header("TemplateInstance", "app") + "spec: {template: $NS-own, sync: true}")
		awaitDeployed(instance(in, "app"))
	}
	password := drifting.Object("Secret", "random").Field(".data.key")
	require.Len(t, generatedRecords(busy), 4)

	restored := framework.NewNamespace(t)
	publish(restored, secretFrom("", token))
	awaitDeployed(instantiate(restored, "sync: true"))
	restoredPassword, record := restored.Object("Secret", "random").Field(".data.key"), generatedRecords(restored)[0]
	instance(restored, "app").DeleteWith(metav1.DeletePropagationForeground)
	instance(restored, "app").AwaitGone()
	quiet.Settle()
	record.UID, record.ResourceVersion = "", ""

	writes := recordRequests(quiet, controlplane.Request.Writes)
	restart(quiet, func() {
		first.Self().Patch("metadata: {labels: {fleet: null}}")
		drifting.Object("Secret", "random").Patch("stringData: {key: drifted}")
		instance(deleted, "app").Delete()
		require.NoError(t, framework.Cluster.Client.Create(t.Context(), &record))
	})
	first.Object("Secret", "random").AwaitGone()
	busy.Object("ClusterRole", "$NS-first").AwaitGone()
	drifting.Object("Secret", "random").Await(".data.key", password)
	framework.Eventually(t, func() error {
		if count := len(generatedRecords(busy)); count != 2 {
			return fmt.Errorf("%d Secrets hold generated values, not 2", count)
		}
		return nil
	})
	quiet.Settle()
	busy.Object("ClusterRole", "$NS-for-all").AssertField(".kind", "ClusterRole")
	assert.Empty(t, writes())

	// A record that was restored waits for its instance.
	awaitDeployed(instantiate(restored, "sync: true"))
	restored.Object("Secret", "random").AssertField(".data.key", restoredPassword)
}

func TestAClusterInstanceWithoutSyncKnowsWhatHappenedWhileTheManagerWasDown(t *testing.T) {
	ns := framework.Serial(t)
	reborn := member(ns, "reborn")
	publish(ns, manifests(configMap("web", "x")))
	awaitFleet(instantiateInCluster(ns, ""), 1)

	vendor := framework.Serial(t)
	member(vendor, "old")
	publish(vendor, manifests(clusterRole("$NS", "x")))
	taken, role := vendor.ObjectOf(v1alpha1API, "ClusterTemplateInstance", "$NS"), vendor.Object("ClusterRole", "$NS")
	restart(ns, func() {
		reborn.ConfigMap("web").Delete()
		deleteAtOnce(reborn)
		member(ns, "reborn")

		// The vendor's operator leaves a status without receipts, and objects without labels.
		removeWebhooks(ns)
		instantiateInCluster(vendor, "")
		vendor.Apply(clusterRole("$NS", "x"))
		role.Patch("metadata: {ownerReferences: [" + asController(taken) + "]}")
		taken.PatchStatus("status: {deployedNamespaces: {$NS-old: {status: Deployed}}}")
	})
	reborn.ConfigMap("web").Await(".data.key", "x")

	visitor := member(vendor, "visitor")
	taken.Await(".status.deployedNamespaces.$NS-visitor.status", "Deployed")
	visitor.Self().Patch("metadata: {labels: {fleet: null}}")
	taken.Await(".status.deployedNamespaces", `{"$NS-old":{"status":"Deployed"}}`)
	ns.Settle()
	role.AssertField(".kind", "ClusterRole")
}

// deleteAtOnce deletes the namespace without the namespace controller, which would take five seconds.
func deleteAtOnce(ns *framework.Namespace) {
	ns.T.Helper()
	ns.Self().Delete()
	finalized := &corev1.Namespace{}
	require.NoError(ns.T, framework.Cluster.Client.Get(ns.T.Context(), client.ObjectKey{Name: ns.Name}, finalized))
	finalized.Spec.Finalizers = nil
	require.NoError(ns.T, framework.Cluster.Client.SubResource("finalize").Update(ns.T.Context(), finalized))
	ns.Self().AwaitGone()
}

// removeWebhooks lets instances be written while the manager is stopped.
func removeWebhooks(ns *framework.Namespace) {
	ns.T.Helper()
	ns.ObjectOf("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "template-operator-strict").Delete()
	awaitWebhooks(ns, false)
}

func TestWithoutTheFlagV1alpha1IsLeftAlone(t *testing.T) {
	ns := framework.Serial(t)
	var app, clusterApp framework.Object
	restart(ns, func() {
		flags := framework.Cluster.Flags
		framework.Cluster.Flags = nil
		plain, err := framework.Cluster.StartManager(t.Context())
		framework.Cluster.Flags = flags
		require.NoError(t, err)
		defer plain.Kill()
		awaitWebhooks(ns, false)
		app, clusterApp = instantiate(ns, ""), instantiateInCluster(ns, "")
		plain.AwaitIdle(t)
		app.AssertField(".status", `{"observedGeneration":-1}`)
	})
	awaitFailure(app, "TemplateNotFound", `Template "$NS" does not exist`)
	clusterApp.Await(ready+".reason", "TemplateNotFound")
	assert.ErrorContains(t, app.TryPatch("spec: {sync: true}"), "does not exist")

	publish(ns, manifests(configMap("web", "x")))
	awaitDeployed(app)
	clusterApp.Await(ready+".status", "True")
}

func TestWithoutItsCRDsTheFlagSaysWhatToInstall(t *testing.T) {
	t.Parallel()
	bare := framework.NewEnvironment(t, framework.Config{Binary: framework.Cluster.Binary, NoManager: true})
	_, err := bare.StartManager(t.Context(), "--enable-v1alpha1")
	assert.ErrorContains(t, err, "kubectl apply --server-side -f config/crd/v1alpha1")
}
