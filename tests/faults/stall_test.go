package faults

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/hanging"
)

// stallWorkers is the --workers of these tests. It is low, so that few instances are enough to hold every worker.
const stallWorkers = 3

func TestWhatHangsStallsNobodyElse(t *testing.T) {
	m := framework.Cluster.RunManager(t, fmt.Sprint("--workers=", stallWorkers), "--zap-log-level=debug")
	framework.AwaitAdmission(t)
	t.Run("a webhook", webhookHangs)
	t.Run("a webhook under v1alpha1", webhookHangsUnderV1alpha1)
	t.Run("the removal of finalizers", finalizerRemovalHangs)
	t.Run("a sweep", sweepHangs)
	t.Run("a sweep that a new member meets", func(t *testing.T) { memberJoinsDuringSweep(t, m) })
	t.Run("discovery", discoveryHangs)
	t.Run("a schema", schemaHangs)
}

// hangWebhookIn has a webhook hang in these namespaces, for creations and for one more operation.
func hangWebhookIn(operation string, namespaces ...*framework.Namespace) *hanging.Webhook {
	home, hook := namespaces[0], hanging.NewWebhook()
	home.T.Cleanup(hook.Stop)
	home.Apply(hook.Manifest(home.Home, operation))
	removeAtEnd(home.Object("ValidatingWebhookConfiguration", "$NS"))
	for _, ns := range namespaces {
		ns.Self().Patch("metadata: {labels: {hanging: $NS}}")
		framework.Eventually(ns.T, func() error {
			if !hanging.InForce(ns.T.Context(), framework.Cluster.Client, ns.Name) {
				return fmt.Errorf("the webhook is not in force in %s", ns.Name)
			}
			return nil
		})
	}
	return hook
}

func removeAtEnd(o framework.Object) {
	t := o.NS.T
	t.Cleanup(func() {
		assert.NoError(t, client.IgnoreNotFound(framework.Cluster.Client.Delete(context.WithoutCancel(t.Context()), o.Stub())))
	})
}

func awaitHeldCalls(hook *hanging.Webhook, ns *framework.Namespace, want int) {
	ns.T.Helper()
	framework.Eventually(ns.T, func() error {
		if got := hook.Held(ns.Name); got < want {
			return fmt.Errorf("the webhook holds %d calls from %s, not %d", got, ns.Name, want)
		}
		return nil
	})
}

// The API server gives up on a call after 30 s. With no such timeout, nothing has had to wait for a call to end.
const waitedForACall = "work went on only after a call to the webhook had timed out"

func webhookHangs(t *testing.T) {
	bystander := framework.NewNamespace(t)
	bystander.Deploy(framework.Revert, framework.ConfigMaps("web"))
	platform := framework.NewNamespace(t)
	platform.Publish(framework.Revert+framework.Anywhere, framework.SettingsFleet("rendered"))
	var stuck []*framework.Namespace
	for i := range stallWorkers + 1 {
		stuck = append(stuck, platform.Sibling(fmt.Sprint(i)))
	}
	hook := hangWebhookIn("UPDATE", stuck...)

	fleet := stuck[0].InstantiateFleet(2 * stallWorkers)
	awaitHeldCalls(hook, stuck[0], stallWorkers)
	bystander.ConfigMap("web").DriftAndAwaitRepair()
	require.Zero(t, hook.Timeouts(), waitedForACall)

	for _, ns := range stuck[1:] {
		fleet = append(fleet, ns.InstantiateFleet(stallWorkers)...)
		awaitHeldCalls(hook, ns, 1)
	}
	bystander.ConfigMap("web").DriftAndAwaitRepair()
	assert.Zero(t, hook.Timeouts(), waitedForACall)

	hook.Stop()
	for _, app := range fleet {
		app.Ready()
	}
	for _, ns := range append(stuck, platform, bystander) {
		deleteAll(t, ns.Name)
	}
}

func finalizerRemovalHangs(t *testing.T) {
	// The objects of a suspended instance lose their finalizer outside its reconciles, to four workers.
	names := []string{"a", "b", "c", "d", "e"}
	stuck, bystander := framework.NewNamespace(t), framework.NewNamespace(t)
	for _, ns := range []*framework.Namespace{stuck, bystander} {
		ns.Deploy(framework.Revert, framework.ConfigMaps(names...))
		ns.Instantiate("app", "suspend: true").Reaches("Synced=False/Suspended")
	}
	hook := hangWebhookIn("UPDATE", stuck)
	for _, name := range names {
		stuck.ConfigMap(name).Delete()
	}
	awaitHeldCalls(hook, stuck, 4)
	bystander.ConfigMap("a").Delete()
	bystander.ConfigMap("a").AwaitGone()
	assert.Zero(t, hook.Timeouts(), waitedForACall)

	hook.Stop()
	deleteAll(t, stuck.Name)
	deleteAll(t, bystander.Name)
}

// applyV1alpha1 applies an object. An instance is removed when the test ends.
func applyV1alpha1(ns *framework.Namespace, kind, name, fields string) framework.Object {
	ns.T.Helper()
	const apiVersion = "templates.stakater.com/v1alpha1"
	manifest := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s", apiVersion, kind, name, fields)
	require.NoError(ns.T, apply(ns.T.Context(), ns.Name, ns.Expand(manifest)))
	o := ns.ObjectOf(apiVersion, kind, name)
	if kind != "Template" {
		removeAtEnd(o)
	}
	return o
}

// publishV1alpha1 applies a Template of ConfigMaps, each given by its metadata.
func publishV1alpha1(ns *framework.Namespace, name string, configMaps ...string) {
	ns.T.Helper()
	fields := "resources:\n  manifests:\n"
	for _, metadata := range configMaps {
		fields += "    - {apiVersion: v1, kind: ConfigMap, metadata: {" + metadata + "}, data: {key: rendered}}\n"
	}
	applyV1alpha1(ns, "Template", name, fields)
}

// deployToFleet applies a ClusterTemplateInstance for the namespaces with the label fleet=name.
func deployToFleet(ns *framework.Namespace, name string) framework.Object {
	ns.T.Helper()
	return applyV1alpha1(ns, "ClusterTemplateInstance", name,
		fmt.Sprintf("spec: {template: %s, sync: true, selector: {matchLabels: {fleet: %[1]s}}}", name))
}

func webhookHangsUnderV1alpha1(t *testing.T) {
	ns := framework.NewNamespace(t)
	bystander := ns.Sibling("bystander", "fleet: $NS")
	publishV1alpha1(ns, "$NS", "name: member")
	deployToFleet(ns, "$NS")
	var stuck []*framework.Namespace
	for i := range stallWorkers + 1 {
		stuck = append(stuck, ns.Sibling(fmt.Sprint(i)))
	}
	hook := hangWebhookIn("UPDATE", stuck...)

	for i := range stallWorkers + 1 {
		publishV1alpha1(ns, fmt.Sprint("$NS-", i), fmt.Sprint("name: app-", i))
		applyV1alpha1(stuck[0], "TemplateInstance", fmt.Sprint("app-", i), fmt.Sprintf("spec: {template: $NS-%d}", i))
	}
	awaitHeldCalls(hook, stuck[0], stallWorkers)
	applyV1alpha1(bystander, "TemplateInstance", "app", "spec: {template: $NS-0, sync: true}")
	bystander.ConfigMap("app-0").DriftAndAwaitRepair()
	require.Zero(t, hook.Timeouts(), waitedForACall)

	for _, member := range stuck[1:] {
		member.Self().Patch("metadata: {labels: {fleet: $NS}}")
		awaitHeldCalls(hook, member, 1)
	}
	bystander.ConfigMap("member").DriftAndAwaitRepair()

	// A namespace that leaves makes a sweep due, which the members that hang must not hold up.
	leaving := ns.Sibling("leaving", "fleet: $NS")
	publishV1alpha1(ns, "$NS", "name: member", "name: 'for-${NAMESPACE}', namespace: $NS")
	ns.ConfigMap("for-$NS-leaving").Await(".data.key", "rendered")
	leaving.Self().Patch("metadata: {labels: {fleet: null}}")
	ns.ConfigMap("for-$NS-leaving").AwaitGone()
	bystander.ConfigMap("member").DriftAndAwaitRepair()
	assert.Zero(t, hook.Timeouts(), waitedForACall)
	hook.Stop()
}

func sweepHangs(t *testing.T) {
	ns := framework.NewNamespace(t)
	const own, shared = "name: own", "name: shared, namespace: $NS"
	var members []*framework.Namespace
	for i := range stallWorkers + 1 {
		members = append(members, ns.Sibling(fmt.Sprint(i), "fleet: $NS"))
	}
	other := ns.Sibling("other", "fleet: $NS-other")
	publishV1alpha1(ns, "$NS", own, shared)
	publishV1alpha1(ns, "$NS-other", own)
	deployToFleet(ns, "$NS-other")
	deployToFleet(ns, "$NS").Await(`.status.conditions[?(@.type=="Ready")].status} {.status.namespaceCount`, fmt.Sprint("True ", len(members)))

	hook := hangWebhookIn("DELETE", ns)
	publishV1alpha1(ns, "$NS", own)
	awaitHeldCalls(hook, ns, 1)
	for _, member := range members {
		member.ConfigMap("own").Patch("data: {key: drifted}")
	}
	other.ConfigMap("own").DriftAndAwaitRepair()
	for _, member := range members {
		member.ConfigMap("own").Await(".data.key", "rendered")
	}
	assert.Zero(t, hook.Timeouts(), waitedForACall)
	hook.Stop()
	ns.ConfigMap("shared").AwaitGone()
}

// Without sync, a member that took the object as it found it would never make it again.
func memberJoinsDuringSweep(t *testing.T, m *framework.Manager) {
	ns := framework.NewNamespace(t)
	leaving := ns.Sibling("leaving", "fleet: $NS")
	publishV1alpha1(ns, "$NS", "name: shared, namespace: $NS")
	applyV1alpha1(ns, "ClusterTemplateInstance", "$NS", "spec: {template: $NS, selector: {matchLabels: {fleet: $NS}}}").
		Await(".status.deployedNamespaces.$NS-leaving.status", "Deployed")
	swept := ns.ConfigMap("shared").UID()

	hook := hangWebhookIn("DELETE", ns)
	leaving.Self().Patch("metadata: {labels: {fleet: null}}")
	awaitHeldCalls(hook, ns, 1)
	joining := ns.Sibling("joining", "fleet: $NS")
	framework.Eventually(t, func() error {
		if log := m.LogTail(joining.Name, 20); !strings.Contains(log, "a sweep to remove") {
			return fmt.Errorf("%s does not wait for the sweep:\n%s", joining.Name, log)
		}
		return nil
	})
	hook.Stop()
	ns.ConfigMap("shared").AwaitReplaced(swept)
}

// holdRequests has the proxy leave the requests that hangs picks unanswered, until release is called.
func holdRequests(t *testing.T, hangs func(path string) bool) (held *atomic.Int64, release func()) {
	held, released := &atomic.Int64{}, make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	followScript(t, func(r *http.Request) fault {
		if hangs(r.URL.Path) {
			held.Add(1)
			select {
			case <-released:
			case <-r.Context().Done():
			}
		}
		return none
	})
	return held, release
}

func discoveryHangs(t *testing.T) {
	bystander := framework.NewNamespace(t)
	bystander.Deploy(framework.Revert, framework.ConfigMaps("web"))
	ns := framework.NewNamespace(t)
	ns.PublishEcho(framework.Revert, "v")
	// Both the list of all kinds hangs, and the API of one group.
	_, release := holdRequests(t, func(path string) bool {
		return path == "/apis" || path == ns.Expand("/apis/"+framework.WidgetGroup+"/v1")
	})

	// The author webhook looks for the kind too, and the API server refuses the instance if that takes 10 s.
	source := framework.FromObjectField("v", "Widget", "name: source", ".spec.size") + ", defaultValue: fallback"
	var apps []framework.Instance
	for i := range stallWorkers + 1 {
		apps = append(apps, ns.Instantiate(fmt.Sprint("app-", i), framework.Sourced(source)))
	}
	for _, app := range apps {
		app.Reaches("ParametersValid=False/ParameterResolutionFailed", "its API is unavailable", "no answer")
	}
	bystander.ConfigMap("web").DriftAndAwaitRepair()

	release()
	for _, app := range apps {
		app.Echoes("v", `"fallback"`)
	}
	deleteAll(t, ns.Name)
	deleteAll(t, bystander.Name)
}

func schemaHangs(t *testing.T) {
	bystander := framework.NewNamespace(t)
	bystander.Deploy(framework.Revert, framework.ConfigMaps("web"))
	held, release := holdRequests(t, func(path string) bool { return strings.HasPrefix(path, "/openapi/") })

	// Only an object with a null needs its schema.
	ns := framework.NewNamespace(t)
	ns.Publish(framework.Revert, framework.Manifest("Role", "name: '{{ .instance.name }}'", "rules: null"))
	fleet := ns.InstantiateFleet(stallWorkers)
	awaitCount(t, held, 1)
	bystander.ConfigMap("web").DriftAndAwaitRepair()

	release()
	for _, app := range fleet {
		app.Ready()
	}
	deleteAll(t, ns.Name)
	deleteAll(t, bystander.Name)
}
