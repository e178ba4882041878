package e2e

import (
	"strings"
	"testing"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	// takesPods is a Template's spec for railOfPods.
	takesPods = framework.Anywhere + "parameters: [{name: pods, value: 1}, {name: note, value: none}]\n"
	tenPods   = "parameters: [{name: pods, value: 10}]\n"

	setReady    = "Ready=True/Reconciled"
	setRefField = `.metadata.annotations.templates\.v2\.stakater\.com/set-ref`
)

// railOfPods renders the ConfigMap "rail", which shows both parameters, and a generated password.
var railOfPods = framework.ConfigMap("rail", `{{ printf "%v %s" .parameters.pods (toJson .parameters.note) | quote }}`) +
	framework.Manifest("Secret", "name: login", "stringData: {key: {{ randAlphaNum 24 | quote }} }")

func awaitRail(ns *framework.Namespace, want string) {
	ns.T.Helper()
	ns.ConfigMap("rail").Await(".data.key", want)
}

// tenants creates a namespace that the test's sets select for each suffix.
func tenants(ns *framework.Namespace, suffixes ...string) (all []*framework.Namespace) {
	ns.T.Helper()
	for _, suffix := range suffixes {
		all = append(all, ns.Sibling(suffix, framework.Tenant))
	}
	return all
}

func unselect(ns *framework.Namespace) {
	ns.T.Helper()
	ns.Self().Patch("metadata: {labels: {tenant-of: null}}")
}

func TestASetKeepsAnInstanceInEachSelectedNamespace(t *testing.T) {
	ns := framework.Parallel(t)
	tpl := ns.Publish(framework.StrictMode+framework.SetsOnly+takesPods, railOfPods)
	plain, other := ns.Sibling("plain", framework.Tenant), ns.Sibling("other", "tier: gold")
	gold, shop := ns.Sibling("gold", framework.Tenant, "tier: gold"), ns.Sibling("shop", framework.Tenant, "tier: gold")
	values := func(goldPods string) string {
		return `parameters: [{name: pods, value: 20}]
overrides:
  - {namespaceSelector: {matchLabels: {tier: gold}}, parameters: [{name: pods, value: ` + goldPods + `}, {name: note, value: {a: [1.5, null, "<é>"]}}]}
  - {namespaces: [$NS-shop, $NS-other], parameters: [{name: pods, value: 200}]}`
	}
	set := framework.Set{Object: ns.CreateUnobserved(framework.SetManifest("rails", values("100")))}
	set.Serves(3)
	set.Reaches(setReady)
	set.Reaches("Healthy=True/Healthy")
	set.AwaitKstatus(kstatus.CurrentStatus)
	const note = ` {"a":[1.5,null,"\u003cé\u003e"]}`
	awaitRail(plain, `20 "none"`)
	awaitRail(gold, "100"+note)
	awaitRail(shop, "200"+note)
	other.Instance("rails").AssertAbsent()
	assert.Regexp(t, `TEMPLATE +REASON +TOTAL +UPDATED +READY +HEALTHY +FAILED +VERSION +AGE\nrails +app +Reconciled +3 +3 +3 +3 +0 `, ns.Kubectl("get", "tis"))

	plainRequests, shopRequests := plain.RecordRequests(), shop.RecordRequests()
	ns.ApplySet("rails", values("150")).Serves(3)
	awaitRail(gold, "150"+note)
	assert.Empty(t, append(plainRequests(), shopRequests()...).To("templateinstances").Writes().Lines(), "an edit is written only where it makes a difference")

	plain.Self().Patch("metadata: {labels: {tier: gold}}")
	awaitRail(plain, "150"+note)
	unselect(gold)
	gold.Instance("rails").AwaitGone()
	gold.ConfigMap("rail").AssertAbsent()
	set.Serves(2)

	tpl.Delete()
	tpl.Reaches("Deleting=False/DeletionBlocked", "delete TemplateInstanceSet $NS/rails")
	set.Remove()
	for _, left := range []*framework.Namespace{plain, shop} {
		left.Instance("rails").AwaitGone()
		left.ConfigMap("rail").AssertAbsent()
	}
}

func TestANamespaceThatIsDeletedAndMadeAgainGetsItsInstanceAgain(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.StrictMode+framework.SetsOnly+takesPods, railOfPods)
	shop, set := tenants(ns, "shop")[0], ns.ApplySet("rails", tenPods+"prune: {maxPercent: 0}")
	set.Serves(1)
	shop.Apply(framework.ConfigMaps("held"))
	release := shop.ConfigMap("held").Hold()

	requests := shop.RecordRequests()
	shop.Self().Delete()
	shop.Instance("rails").AwaitGone()
	set.Serves(0)
	set.Reaches(setReady, "no namespace matches")
	assert.NotContains(t, requests().Lines(), "create templateinstances/rails", "a terminating namespace is skipped")
	release()
	shop.Self().AwaitGone()

	awaitRail(tenants(ns, "shop")[0], `10 "none"`)
}

func TestOrphanOnASetLeavesItsInstances(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.StrictMode+takesPods, railOfPods)
	teams, set := tenants(ns, "a", "b"), ns.ApplySet("rails", tenPods)
	set.Serves(2)

	set.Patch("metadata: {annotations: {$P/deletion-policy: Keep}}")
	set.Reaches(setReady)
	unselect(teams[0])
	set.Reaches("Ready=False/InvalidDeletionPolicy", `"Keep"`, "Delete or Orphan")
	set.Patch("metadata: {annotations: {$P/deletion-policy: Orphan}}")
	teams[0].Instance("rails").Await(setRefField, "")
	set.Remove()
	for _, team := range teams {
		instance := team.Instance("rails")
		instance.AssertAlive()
		assert.NotContains(t, instance.Field(".metadata.labels}{.metadata.annotations"), "/set-")
		instance.Ready()
		assert.NoError(t, team.Editor("$NS-tenant").TryDelete(instance.Object), "it is an ordinary instance now")
	}
}

func TestATemplateThatIsMissingInvalidOrServesNobodyRemovesNothing(t *testing.T) {
	ns := framework.Parallel(t)
	shop, set := tenants(ns, "shop")[0], ns.ApplySet("rails", tenPods)
	set.Reaches("Ready=False/TemplateNotFound", "$NS/app")
	ns.Publish(framework.Revert+takesPods, railOfPods)
	set.Serves(1)
	instance, rail := shop.Instance("rails"), shop.ConfigMap("rail")
	instanceUID, railUID := instance.UID(), rail.UID()

	set.Patch("spec: {templateRef: {name: mistyped}}")
	set.Reaches("Ready=False/TemplateNotFound", "$NS/mistyped")
	rail.Patch("data: {key: drifted}")
	awaitRail(shop, `10 "none"`)
	instance.AssertField(".spec.templateRef.name", "app")
	set.Patch("spec: {templateRef: {name: app}}")
	set.Serves(1)

	ns.Publish(framework.Revert+takesPods, "{{ broken")
	set.Reaches("Ready=False/TemplateExecutionFailed", "$NS-shop")
	ns.Publish(framework.Revert, "# none")
	set.Reaches("Ready=False/NamespaceNotPermitted", "$NS-shop")
	set.Patch("spec: {namespaceSelector: {matchExpressions: [{key: tier, operator: Near}]}}")
	set.Reaches("Ready=False/SpecInvalid", "spec.namespaceSelector", "Near")
	ns.Settle()
	instance.AssertAlive()
	assert.Equal(t, []any{instanceUID, railUID}, []any{instance.UID(), rail.UID()})

	set.Remove()
	rail.AwaitGone()
}

func TestThePruneGuardCoversAMistypedSelector(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert+framework.SetsOnly+takesPods, railOfPods)
	teams, set := tenants(ns, "a", "b", "c", "d"), ns.ApplySet("rails", tenPods+"prune: {maxPercent: 25}")
	set.Serves(4)
	unselect(teams[3])
	teams[3].Instance("rails").AwaitGone()
	set.Serves(3)
	set.Reaches(setReady)

	// The namespace that joins by mistake does not dilute the share.
	ns.Sibling("stranger", "tenant-of: $NS-typo")
	set.Patch("spec: {namespaceSelector: {matchLabels: {tenant-of: $NS-typo}}}")
	set.Serves(1)
	set.Reaches("Ready=False/PruneBlocked", "3 of 3 instances", "$NS-a, $NS-b, $NS-c")
	teams[0].ConfigMap("rail").Patch("data: {key: drifted}")
	awaitRail(teams[0], `10 "none"`)
	teams[0].Editor("$NS-tenant").AwaitProtected(teams[0].Instance("rails").Object)

	set.Patch("spec: {namespaceSelector: {matchLabels: {tenant-of: $NS}}}")
	set.Serves(3)
	message := framework.Message(set.Reaches("Synced=False/PruneBlocked", "1 of 3 instances", "$NS-stranger").Conditions, "Synced")
	_, command, found := strings.Cut(message, "run: kubectl ")
	require.True(t, found, message)
	framework.Cluster.Kubectl(t, command)
	set.Reaches(setReady)
	ns.Sibling("stranger").Instance("rails").AwaitGone()
	for _, team := range teams[:3] {
		team.Instance("rails").AssertAlive()
	}
}

func TestANamespaceThatFailsStopsNoOtherAndIsNamed(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert+takesPods, railOfPods)
	ns.PublishAs("own", framework.Revert+framework.Anywhere, framework.ConfigMaps("own"))
	teams := tenants(ns, "a", "b", "c", "d")
	teams[0].Apply(framework.Manifest("TemplateInstance", "name: rails", "spec: {templateRef: {name: own, namespace: $NS}}"))
	teams[1].Apply(framework.ConfigMaps("rail"))
	// No controller fills in this quota's status, so the server refuses every instance.
	teams[2].Apply(framework.Manifest("ResourceQuota", "name: none", "spec: {hard: {count/templateinstances.templates.v2.stakater.com: 0}}"))
	teams[2].Object("ResourceQuota", "none").PatchStatus("status: {hard: {count/templateinstances.templates.v2.stakater.com: 0}}")
	ns.AwaitError("quota", func() error {
		probe := teams[2].Instance("probe").Stub()
		probe.Object["spec"] = map[string]any{"templateRef": map[string]any{"name": "app"}}
		return framework.Cluster.Client.Create(t.Context(), probe, client.DryRunAll)
	})

	set := ns.ApplySet("rails", tenPods)
	failures := set.AwaitCounts(v2alpha1.SetCounts{Total: 4, Updated: 2, Ready: 1, Healthy: 1, Failed: 3}).Failures
	awaitRail(teams[3], `10 "none"`)
	set.Reaches("Ready=False/OwnershipConflict", "3 namespaces ($NS-a, $NS-b, $NS-c)", "TemplateInstance $NS-a/rails already exists, and is of another Template, $NS/own")
	require.Len(t, failures, 3)
	for i, want := range []struct{ reason, message string }{
		{"OwnershipConflict", "another Template"}, {"OwnershipConflict", "ConfigMap"}, {"ApplyFailed", "could not create its instance"},
	} {
		assert.Equal(t, teams[i].Name+" "+want.reason, failures[i].Namespace+" "+failures[i].Reason)
		assert.Contains(t, failures[i].Message, want.message)
	}
	teams[0].Instance("rails").AssertField(".spec.templateRef.name", "own")

	rival := ns.Sibling("rival").ApplySet("rails", "")
	rival.Await(".status.failures[?(@.namespace=='$NS-d')].message", "TemplateInstance $NS-d/rails belongs to TemplateInstanceSet $NS/rails; "+
		"have only one of the two select the namespace, or rename one")
	rival.Remove()

	teams[0].Instance("rails").Delete()
	teams[1].ConfigMap("rail").Delete()
	teams[2].Object("ResourceQuota", "none").Delete()
	assert.Empty(t, set.Serves(4).Failures)
}
