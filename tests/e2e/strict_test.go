package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/controlplane"
)

const (
	strictLabel = `.metadata.labels.templates\.v2\.stakater\.com/strict`
	editsKey    = "data: {key: edited}"
)

func (ns *namespace) webhookConfiguration(name string) object {
	return ns.object("ValidatingWebhookConfiguration", name)
}

func (ns *namespace) guardConfiguration() object {
	return ns.webhookConfiguration("template-operator-strict")
}

// guardedConfigMap deploys the ConfigMap "web", and returns it with an editor whom the guard stops.
func (ns *namespace) guardedConfigMap(spec string) (object, actor) {
	ns.t.Helper()
	ns.deploy(spec, configMaps("web"))
	web, tenant := ns.configMap("web"), ns.editor("$NS-tenant")
	tenant.awaitGuarded(web)
	return web, tenant
}

func TestStrictDeniesEditsAndDeletion(t *testing.T) {
	ns := parallel(t)
	web, tenant := ns.guardedConfigMap("sync: {mode: strict, ignoreFields: [data.free]}")
	template{ns.object("Template", "app")}.reaches("EnforcementActive=True/WebhookActive")
	ns.instance("app").reaches("Synced=True/SyncActive", "refused")

	for _, user := range []actor{tenant, ns.actor("$NS-admin", "system:masters")} {
		err := user.tryPatch(web, "{data: {key: s3cret, added: x, free: x}, metadata: {labels: {team: blue}}}")
		ns.assertRefused(err, "ConfigMap $NS/web", "TemplateInstance $NS/app", "data.added, data.key, metadata.labels.team", "ignoreFields")
		assert.NotContains(t, fmt.Sprint(err), "s3cret")
		ns.assertRefused(user.tryDelete(web), "TemplateInstance $NS/app", "cannot be deleted")
	}
	ns.assertRefused(tenant.client.DeleteAllOf(t.Context(), web.stub(), client.InNamespace(ns.name)), "cannot be deleted")
	ns.assertRefused(tenant.tryPatch(web, "metadata: {ownerReferences: [{apiVersion: v1, kind: Secret, name: gone, uid: gone}]}"), "metadata.ownerReferences")

	web.patch("data: {free: mine}")
	ns.publish("sync: {mode: strict, ignoreFields: [data.free]}", configMap("web", "next"))
	web.await(".data.key", "next")
	assert.Equal(t, "mine", web.field(".data.free"))
	ns.publish(strictMode, configMaps("other"))
	web.awaitGone()
	ns.instance("app").remove()
	ns.configMap("other").assertAbsent()
}

func TestStrictKeepsOurMarksEvenWhereMetadataIsIgnored(t *testing.T) {
	ns := parallel(t)
	web, tenant := ns.guardedConfigMap("sync: {mode: strict, ignoreFields: [metadata, data.key]}")

	for patch, field := range map[string]string{
		"labels: {$P/strict: null}":               "$P/strict",
		"labels: {$P/instance-uid: other}":        "$P/instance-uid",
		"labels: null":                            "$P/instance-name",
		"annotations: {$P/object: null}":          "$P/object",
		"annotations: {$P/instance-ref: $NS/two}": "$P/instance-ref",
		"finalizers: null":                        "metadata.finalizers",
		"managedFields: [{}]":                     "metadata.managedFields",
	} {
		ns.assertRefused(tenant.tryPatch(web, "metadata: {"+patch+"}"), field)
	}
	shrink := web.rawPatch(types.JSONPatchType, "[{op: remove, path: '/metadata/managedFields/0/fieldsV1/f:data'}]")
	ns.assertRefused(tenant.client.Patch(t.Context(), web.stub(), shrink), "metadata.managedFields")

	assert.NoError(t, tenant.tryPatch(web, editsKey), "this takes a field from our manager too")
	web.patch("metadata: {labels: {team: blue}, annotations: {$P/deletion-policy: Orphan}}")
	web.patch("metadata: {annotations: {$P/deletion-policy: null}}")
}

func TestStrictAllowsWhatIsNoEdit(t *testing.T) {
	ns := parallel(t)
	ns.deploy(strictMode, configMaps("web")+deployment("name: web", "web", 1, oneContainer))
	web, workload, tenant := ns.configMap("web"), ns.object("Deployment", "web"), ns.editor("$NS-tenant")
	tenant.awaitGuarded(workload)

	assert.NoError(t, tenant.client.Update(t.Context(), web.get()), "a no-op")
	assert.NoError(t, tenant.apply(configMaps("web")), "an apply of the same values")
	workload.patchStatus("status: {replicas: 1}")
	assert.NoError(t, tenant.tryPatch(workload, "status: {replicas: 2}"))
	web.hold()()

	copied := ns.restore(web.get(), "copy")
	assert.NoError(t, tenant.tryPatch(copied, editsKey), "a copy of our marks")
	assert.NoError(t, tenant.tryDelete(copied))
}

func TestStrictGuardsNothingWithoutALiveOwner(t *testing.T) {
	ns := parallel(t)
	web, tenant := ns.guardedConfigMap(strictMode)
	app := ns.instance("app")
	for name, owner := range map[string]string{"ownerless": "gone", "unwatched": "app"} {
		ns.apply(configMaps(fmt.Sprintf(`%s, labels: {$P/strict: "true"}, annotations: {$P/instance-ref: $NS/%s, $P/object: /ConfigMap/$NS/%[1]s}`, name, owner)))
		assert.NoError(t, tenant.tryPatch(ns.configMap(name), editsKey), name)
		assert.NoError(t, tenant.tryDelete(ns.configMap(name)), name)
	}

	allow := ns.refuseDeletion("web")
	app.delete()
	app.reaches("Deleting=False/DeletionBlocked")
	assert.Equal(t, "true", web.field(strictLabel))
	assert.NoError(t, tenant.tryPatch(web, editsKey), "the owner is terminating")
	allow()
}

func TestStrictLetsGoInATerminatingNamespace(t *testing.T) {
	ns := parallel(t)
	other := ns.sibling("other")
	ns.deploy(strictMode, configMaps("web, namespace: $NS-other"))
	web, admin := other.configMap("web"), ns.actor("$NS-admin", "system:masters")
	admin.awaitGuarded(web)
	// This keeps the object itself from terminating.
	allow := other.refuseDeletion("web")

	ns.object("Namespace", other.name).delete()
	eventually(t, func() error { return admin.tryPatch(web, editsKey) })
	web.assertAlive()
	allow()
}

func TestStrictExemptions(t *testing.T) {
	ns := parallel(t)
	web, _ := ns.guardedConfigMap(strictMode)

	for _, exempt := range []actor{
		ns.editor(controlplane.OperatorUser),
		ns.editor("system:kube-controller-manager"),
		ns.editor("system:kube-scheduler"),
		ns.editor("system:serviceaccount:kube-system:any"),
		ns.editor("system:serviceaccount:openshift-infra:any"),
		ns.editor("break-glass"),
		ns.editor("$NS-engineer", "on-call"),
	} {
		assert.NoError(t, errors.Join(exempt.tryPatch(web, editsKey), exempt.tryDelete(web)), exempt.name)
	}
	for _, name := range []string{"system:serviceaccount:kube-system-2:any", "system:serviceaccount:$NS:openshift-any", "break-glass-2"} {
		ns.assertRefused(ns.editor(name, "on-call-2").tryPatch(web, editsKey))
	}

	// Strict is also revert.
	require.NoError(t, ns.actor("break-glass").apply(configMap("web", "edited")))
	web.await(".data.key", "rendered")
}

func TestStrictLetsTheInstancesAccountThroughOnlyIfItApplies(t *testing.T) {
	ns := parallel(t)
	account, tenant := ns.editingAccount(), ns.editor("$NS-tenant")
	ns.publish(strictMode+appliedAsOwn, configMaps("web"))
	app, web := ns.instantiate("app", asDeployer), ns.configMap("web")
	app.ready()
	tenant.awaitGuarded(web)

	ns.publish(strictMode+appliedAsOwn, configMap("web", "next"))
	web.await(".data.key", "next")
	assert.NoError(t, account.tryPatch(web, editsKey))

	ns.publish(strictMode, configMap("web", "next"))
	app.ready()
	ns.assertRefused(account.tryPatch(web, editsKey), "data.key")
}

func TestStrictDeniesScalingUnlessReplicasAreIgnored(t *testing.T) {
	ns := parallel(t)
	admin := ns.actor("$NS-admin", "system:masters")
	ns.apply(deployment("name: unmanaged", "other", 1, oneContainer))
	body, web := deployment("name: web", "web", 1, oneContainer), ns.object("Deployment", "web")
	ns.deploy(strictMode, body)
	admin.awaitGuarded(web)

	ns.assertRefused(admin.scale(web, 3), "TemplateInstance $NS/app", "spec.replicas")
	ns.kubectl("scale", "deployment/web", "--replicas=1")
	ns.kubectl("scale", "deployment/unmanaged", "--replicas=3")

	ns.deploy("sync: {mode: strict, ignoreFields: [spec.replicas]}", body)
	ns.kubectl("scale", "deployment/web", "--replicas=3")
	assert.Equal(t, "3", web.field(".spec.replicas"))
}

// scale sends what kubectl scale does.
func (a actor) scale(o object, replicas int) error {
	return a.client.SubResource("scale").Patch(a.ns.t.Context(), o.stub(), o.rawPatch(types.MergePatchType, fmt.Sprintf("spec: {replicas: %d}", replicas)))
}

func TestGuardCoversOnlyTheKindsOfStrictInstances(t *testing.T) {
	ns := parallel(t)
	ns.apply(crd("Widget", "") + "      subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}\n")
	ns.grant(widgetGroup, "widgets")
	body, widget, admin := manifest("Widget", "name: web", "spec: {size: 1}"), ns.object("Widget", "web"), ns.actor("$NS-admin", "system:masters")
	rules := func() (resources []string) {
		var guard admissionv1.ValidatingWebhookConfiguration
		require.NoError(t, ns.guardConfiguration().read(&guard))
		for _, webhook := range guard.Webhooks {
			for _, rule := range webhook.Rules {
				if slices.Contains(rule.APIGroups, ns.expand(widgetGroup)) {
					resources = append(resources, fmt.Sprint(rule.Resources, rule.Operations, " ", *webhook.FailurePolicy, " ", *webhook.TimeoutSeconds))
				}
			}
		}
		return resources
	}

	ns.deploy(revert, body)
	assert.Empty(t, rules())
	assert.Empty(t, widget.field(strictLabel))

	ns.deploy(strictMode, body)
	assert.Equal(t, []string{"[widgets] [UPDATE DELETE] Fail 3", "[widgets/scale] [UPDATE] Ignore 3"}, rules())
	assert.JSONEq(t, ns.expand(`{"matchLabels": {"$P/strict": "true"}}`), ns.guardConfiguration().field(".webhooks[0].objectSelector"))
	admin.awaitGuarded(widget)
	ns.assertRefused(admin.scale(widget, 2), "spec.size")
	assert.NoError(t, admin.tryPatch(widget, "status: {size: 1}"), "status, where it is no subresource")

	ns.instance("app").remove()
	eventually(t, func() error {
		if left := rules(); len(left) > 0 {
			return fmt.Errorf("the guard still has %v", left)
		}
		return nil
	})
}

func TestHeldInstanceIsGuardedAsItsOwnRevisionSays(t *testing.T) {
	ns := parallel(t)
	const freesReplicas = "sync: {mode: strict, ignoreFields: [spec.replicas]}\n"
	body := configMaps("web") + deployment("name: web", "web", 1, oneContainer)
	app := ns.deploy("sync: {mode: strict, ignoreFields: [data.key]}\nrollout: {}", body)
	web, workload, tenant := ns.configMap("web"), ns.object("Deployment", "web"), ns.editor("$NS-tenant")
	tenant.awaitGuarded(workload)

	ns.publish(freesReplicas+"rollout: {paused: true}", body)
	app.reaches("Synced=False/RolloutPending")
	assert.NoError(t, tenant.tryPatch(web, editsKey))
	ns.assertRefused(tenant.scale(workload, 2), "spec.replicas")

	ns.publish(freesReplicas+"rollout: {paused: false}", body)
	app.ready()
	ns.awaitError("data.key", func() error { return tenant.tryPatch(web, editsKey) })
	assert.NoError(t, tenant.scale(workload, 2))
}

func TestLeavingStrictLiftsTheGuard(t *testing.T) {
	for name, mode := range map[string]string{"for revert": revert, "for off": frozen} {
		t.Run(name, func(t *testing.T) {
			ns := parallel(t)
			web, tenant := ns.guardedConfigMap(strictMode)

			status := ns.publish(mode, configMaps("web")).reaches("Valid=True/ValidationSucceeded")
			assert.Empty(t, message(status.Conditions, "EnforcementActive"))
			web.await(strictLabel, "")
			assert.NoError(t, errors.Join(tenant.tryPatch(web, editsKey), tenant.tryDelete(web)))

			ns.deploy(strictMode, configMaps("web"))
			tenant.awaitGuarded(web)
		})
	}
}

// publishFanOut gives each namespace with the label team-of=$NS an instance "rails", of a ConfigMap "rail".
func (ns *namespace) publishFanOut(mode string) {
	ns.t.Helper()
	ns.publish(mode+anywhere, configMaps("rail"))
	ns.apply(templateManifest("parent", mode+"parameters: [{name: teams, type: array}]", "{{ range .parameters.teams }}\n"+
		manifest("TemplateInstance", "name: rails, namespace: '{{ . }}'", "spec: {templateRef: {name: app, namespace: $NS}}")+"{{ end }}") +
		manifest("TemplateInstance", "name: parent", `spec:
  templateRef: {name: parent}
  parameters:
    - name: teams
      valueFrom:
        objectFieldRef: {apiVersion: v1, kind: Namespace, labelSelector: {matchLabels: {team-of: $NS}}, jsonPath: '.items[*].metadata.name'}`))
}

func TestParentGivesEachNamespaceAStrictChild(t *testing.T) {
	ns := parallel(t)
	blue, green := ns.sibling("blue"), ns.sibling("green")
	ns.publishFanOut(strictMode)
	for _, team := range []*namespace{blue, green} {
		ns.object("Namespace", team.name).patch("metadata: {labels: {team-of: $NS}}")
		team.instance("rails").ready()
	}

	tenant, child := blue.editor("$NS-tenant"), blue.instance("rails").object
	tenant.awaitGuarded(blue.configMap("rail"))
	tenant.awaitGuarded(child)
	ns.assertRefused(tenant.tryPatch(child, "spec: {templateRef: {name: lax}}"), "TemplateInstance $NS/parent", "spec.templateRef.name")
	ns.assertRefused(tenant.tryPatch(child, "metadata: {finalizers: ["+objectFinalizer+"]}"), "metadata.finalizers")

	ns.object("Namespace", blue.name).remove()
	ns.instance("parent").await(".status.renderedResources[*].namespace", green.name)
	ns.instance("parent").ready()
	green.configMap("rail").assertAlive()
}
