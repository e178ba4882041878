package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/tests/framework"
)

const notInstantiable = "Ready=False/NotInstantiable"

// instanceOfApp is for a namespace beside the one that has the Template.
func instanceOfApp(metadata, spec string) string {
	return framework.Manifest("TemplateInstance", metadata, "spec:\n"+framework.Indent("templateRef: {name: app, namespace: $NS}\n"+spec))
}

func TestOnlyAPublisherMayWriteASetAndIsWarned(t *testing.T) {
	ns := framework.Parallel(t)
	author := ns.Editor("$NS-author")
	ns.AssertRefused(author.Apply(framework.SetManifest("rails", "")), "only a publisher may write a TemplateInstanceSet", "template-operator-publisher")
	set := ns.ApplySet("rails", "")
	ns.AssertRefused(author.TryPatch(set.Object, "spec: {namespaceSelector: {matchLabels: null}}"), "escalate")

	publisher := ns.Actor("$NS-publisher")
	becomePublisher(publisher, "")
	warnings := func(spec string) string {
		require.NoError(t, publisher.Apply(framework.SetManifest("second", spec)))
		return strings.Join(*publisher.Warnings, "\n")
	}
	assert.Contains(t, warnings(""), "does not exist yet")
	ns.Publish(takesPods, railOfPods).Reaches("Valid=True/ValidationSucceeded")
	assert.Contains(t, warnings(tenPods), "has sync.mode off")
	ns.Publish(framework.Revert+takesPods, railOfPods).Reaches("Valid=True/ValidationSucceeded")
	assert.Empty(t, warnings("overrides: [{namespaces: [shop], "+strings.TrimSpace(tenPods)+"}]"))
	mistyped := warnings("parameters: [{name: pdos, value: 1}]\noverrides: [{namespaces: [shop], parameters: [{name: ntoe, value: ''}]}]")
	assert.Contains(t, mistyped, `spec.parameters: parameter "pdos": is unknown to the Template`)
	assert.Contains(t, mistyped, `spec.overrides[0].parameters: parameter "ntoe": is unknown to the Template`)
	require.NoError(t, publisher.Apply(framework.TemplateManifest("unused", "", "# none")))
	assert.Empty(t, *publisher.Warnings)
	set.Await(".status.observedGeneration", "1") // The webhook finds sets in the manager's cache.
	require.NoError(t, publisher.TryPatch(ns.Template("app").Object, "spec: {sync: null}"))
	assert.Contains(t, strings.Join(*publisher.Warnings, "\n"), "has sync.mode off", "whoever edits a set's Template is warned too")

	for spec, want := range map[string]string{
		"{templateRef: {name: app}}": "spec.namespaceSelector: Required",
		"{templateRef: {name: app}, namespaceSelector: {}, parameters: [{name: pods, valueFrom: {}}]}": "valueFrom",
		"{templateRef: {name: app}, namespaceSelector: {}, overrides: [{parameters: []}]}":             "set namespaces or namespaceSelector",
	} {
		assert.ErrorContains(t, publisher.Apply(framework.Manifest("TemplateInstanceSet", "name: bad", "spec: "+spec)), want)
	}
}

func TestATenantCannotEditDeleteSuspendOrDuplicateASetsInstance(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert+framework.SetsOnly+takesPods, railOfPods)
	shop, outside := tenants(ns, "shop")[0], ns.Sibling("outside")
	ns.ApplySet("rails", tenPods).Serves(1)
	tenant, instance := shop.Editor("$NS-tenant"), shop.Instance("rails").Object

	ns.AssertRefused(tenant.TryDelete(instance), "belongs to TemplateInstanceSet $NS/rails", "cannot be deleted")
	for patch, field := range map[string]string{
		"spec: {parameters: [{name: pods, value: 999}]}":                                          "spec.parameters[0].value",
		"spec: {suspend: true}":                                                                   "spec.suspend",
		"spec: {templateRef: {name: lax}}":                                                        "spec.templateRef.name",
		"metadata: {labels: null}":                                                                "set-name",
		"metadata: {labels: {tier: gold}}":                                                        "metadata.labels.tier",
		"metadata: {annotations: {$P/set-state: '{}'}}":                                           "set-state",
		"metadata: {annotations: {$P/regenerate: now}}":                                           "whoever may edit the set",
		"metadata: {finalizers: null}":                                                            "metadata.finalizers",
		"metadata: {finalizers: [$P/template-instance, example.com/hold]}":                        "metadata.finalizers",
		"metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: gone, uid: gone}]}": "metadata.ownerReferences",
	} {
		ns.AssertRefused(tenant.TryPatch(instance, patch), field)
	}
	admin := shop.Actor("$NS-admin", "system:masters")
	ns.AssertRefused(admin.TryPatch(instance, "spec: {suspend: true}"), "spec.suspend")
	assert.NoError(t, admin.TryPatch(instance, "metadata: {annotations: {$P/retry-hooks: now}}"))

	marks := "labels: " + instance.Field(".metadata.labels") + ", annotations: " + instance.Field(".metadata.annotations")
	ns.AssertRefused(tenant.Apply(instanceOfApp("name: second, "+marks, tenPods)), "NotInstantiable", "Template $NS/app has instantiableBy: Sets")
	ns.AssertRefused(outside.Editor("$NS-outsider").Apply(instanceOfApp("name: rails, "+marks, tenPods)), "NotInstantiable")
	require.NoError(t, tenant.Apply(framework.InstanceManifest("own", "")))
	ns.AssertRefused(tenant.TryPatch(shop.Instance("own").Object, "spec: {templateRef: {namespace: $NS}}"), "NotInstantiable")
	ns.AssertRefused(tenant.Apply(framework.SetManifest("mine", "")), "only a publisher")

	// What gets past the webhook is repaired.
	exempt, uid := shop.Actor("$NS-engineer", "system:masters", "on-call"), instance.UID()
	for _, patch := range []string{
		"spec: {suspend: true, templateRef: {name: lax}, parameters: [{name: pods, value: 999}]}",
		"metadata: {labels: null, annotations: {$P/set-ref: null}}",
	} {
		require.NoError(t, exempt.Client.Patch(t.Context(), instance.Stub(), instance.RawPatch(types.MergePatchType, patch)))
		instance.Await(".spec} {"+setRefField, `{"parameters":[{"name":"pods","value":10}],"templateRef":{"name":"app","namespace":"$NS"}} $NS/rails`)
	}
	require.NoError(t, exempt.Client.Delete(t.Context(), instance.Stub()))
	instance.AwaitReplaced(uid)
	awaitRail(shop, `10 "none"`)
}

func TestASetsNameIsReservedInTheNamespacesThatItSelects(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert+takesPods, railOfPods)
	shop, outside := tenants(ns, "shop")[0], ns.Sibling("outside")
	ns.ApplySet("rails", tenPods).Serves(1)
	create := func(in *framework.Namespace) error {
		namesake := in.Instance("rails").Stub()
		namesake.Object["spec"] = map[string]any{"templateRef": map[string]any{"name": "own"}}
		return in.Editor("$NS-tenant").Client.Create(t.Context(), namesake)
	}
	ns.AssertRefused(create(shop), "the name rails is reserved in namespace $NS-shop", "TemplateInstanceSet $NS/rails")
	assert.NoError(t, create(outside))
}

func TestInstantiableBySetsStopsEveryOtherInstanceAtOnce(t *testing.T) {
	ns := framework.Parallel(t)
	paused := framework.Revert + takesPods + "rollout: {paused: true}\n"
	tpl := ns.Publish(paused, railOfPods)
	shop, early := tenants(ns, "shop")[0], ns.Sibling("early")
	set := ns.ApplySet("rails", tenPods)
	set.Serves(1)
	genuine := shop.Instance("rails")
	marks := "labels: " + genuine.Field(".metadata.labels") + ", annotations: " + genuine.Field(".metadata.annotations")
	require.NoError(t, early.Editor("$NS-tenant").Apply(instanceOfApp("name: rails, "+marks, tenPods)))
	forged := early.Instance("rails")
	revision := forged.Ready().Revision.Name

	ns.Publish(paused+framework.SetsOnly, railOfPods).Reaches(rolloutComplete)
	forged.Reaches(notInstantiable, "only a TemplateInstanceSet may make instances")
	assert.Equal(t, revision, genuine.Ready().Revision.Name, "it is no part of a revision")
	tpl.AwaitCounts(framework.AllHealthy(1))
	early.ConfigMap("rail").AssertAlive()
	forged.AssertAlive()

	early.Self().Patch("metadata: {labels: {" + framework.Tenant + "}}")
	set.Serves(2)
	set.Patch("metadata: {annotations: {$P/deletion-policy: Orphan}}")
	set.Remove()
	genuine.Reaches(notInstantiable)
	shop.ConfigMap("rail").AssertAlive()
}

func TestASetTakesOverAnInstanceWithItsObjectsAndPasswords(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.StrictMode+takesPods, railOfPods)
	ns.PublishAs("parent", framework.StrictMode, instanceOfApp("name: rails, namespace: $NS-child", ""))
	teams := tenants(ns, "child", "own")
	ns.Apply(framework.Manifest("TemplateInstance", "name: parent", "spec: {templateRef: {name: parent}}"))
	teams[1].Apply(framework.ConfigMaps("anchor"))
	anchor := teams[1].ConfigMap("anchor")
	teams[1].Apply(instanceOfApp("name: rails, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: anchor, uid: "+string(anchor.UID())+"}]",
		"suspend: true\ndependsOn: []\nparameters: [{name: note, value: mine}]"))
	identities := func() (found []string) {
		for _, team := range teams {
			team.Instance("rails").Ready()
			found = append(found, team.Instance("rails").Field(".metadata.uid"), team.ConfigMap("rail").Field(".metadata.uid"),
				team.Object("Secret", "login").Field(".metadata.uid} {.data.key"))
		}
		return found
	}
	before, parent := identities(), ns.Instance("parent")
	parent.Ready()

	set := ns.ApplySet("rails", tenPods)
	set.Serves(2)
	parent.Reaches("Ready=False/OwnershipConflict", "belongs to TemplateInstanceSet $NS/rails")
	parent.Remove()
	ns.Publish(framework.StrictMode+framework.SetsOnly+takesPods, railOfPods)
	for _, team := range teams {
		awaitRail(team, `10 "none"`)
		team.Instance("rails").AssertAlive()
		team.Instance("rails").AssertField(".spec.suspend}{.metadata.ownerReferences}{.metadata.finalizers", `["$P/template-instance"]`)
	}
	assert.Equal(t, before, identities())
}
