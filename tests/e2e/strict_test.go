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

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

const (
	strictLabel = `.metadata.labels.templates\.v2\.stakater\.com/strict`
	editsKey    = "data: {key: edited}"
)

func webhookConfiguration(ns *framework.Namespace, name string) framework.Object {
	return ns.Object("ValidatingWebhookConfiguration", name)
}

func strictConfiguration(ns *framework.Namespace) framework.Object {
	return webhookConfiguration(ns, "template-operator-strict")
}

// protectedConfigMap deploys the ConfigMap "web", and returns it with an editor whom the guard stops.
func protectedConfigMap(ns *framework.Namespace, spec string) (framework.Object, framework.Actor) {
	ns.T.Helper()
	ns.Deploy(spec, framework.ConfigMaps("web"))
	web, tenant := ns.ConfigMap("web"), ns.Editor("$NS-tenant")
	tenant.AwaitProtected(web)
	return web, tenant
}

func TestStrictDeniesEditsAndDeletion(t *testing.T) {
	ns := framework.Parallel(t)
	web, tenant := protectedConfigMap(ns, "sync: {mode: strict, ignoreFields: [data.free]}")
	ns.Template("app").Reaches("EnforcementActive=True/WebhookActive")
	ns.Instance("app").Reaches("Synced=True/SyncActive", "refused")

	for _, user := range []framework.Actor{tenant, ns.Actor("$NS-admin", "system:masters")} {
		err := user.TryPatch(web, "{data: {key: s3cret, added: x, free: x}, metadata: {labels: {team: blue}}}")
		ns.AssertRefused(err, "ConfigMap $NS/web", "TemplateInstance $NS/app", "data.added, data.key, metadata.labels.team", "ignoreFields")
		assert.NotContains(t, fmt.Sprint(err), "s3cret")
		ns.AssertRefused(user.TryDelete(web), "TemplateInstance $NS/app", "cannot be deleted")
	}
	ns.AssertRefused(tenant.Client.DeleteAllOf(t.Context(), web.Stub(), client.InNamespace(ns.Name)), "cannot be deleted")
	ns.AssertRefused(tenant.TryPatch(web, "metadata: {ownerReferences: [{apiVersion: v1, kind: Secret, name: gone, uid: gone}]}"), "metadata.ownerReferences")

	web.Patch("data: {free: mine}")
	ns.Publish("sync: {mode: strict, ignoreFields: [data.free]}", framework.ConfigMap("web", "next"))
	web.Await(".data.key", "next")
	assert.Equal(t, "mine", web.Field(".data.free"))
	ns.Publish(framework.StrictMode, framework.ConfigMaps("other"))
	web.AwaitGone()
	ns.Instance("app").Remove()
	ns.ConfigMap("other").AssertAbsent()
}

func TestStrictKeepsOurMarksEvenWhereMetadataIsIgnored(t *testing.T) {
	ns := framework.Parallel(t)
	web, tenant := protectedConfigMap(ns, "sync: {mode: strict, ignoreFields: [metadata, data.key]}")

	for patch, field := range map[string]string{
		"labels: {$P/strict: null}":               "$P/strict",
		"labels: {$P/instance-uid: other}":        "$P/instance-uid",
		"labels: null":                            "$P/instance-name",
		"annotations: {$P/object: null}":          "$P/object",
		"annotations: {$P/instance-ref: $NS/two}": "$P/instance-ref",
		"finalizers: null":                        "metadata.finalizers",
		"managedFields: [{}]":                     "metadata.managedFields",
	} {
		ns.AssertRefused(tenant.TryPatch(web, "metadata: {"+patch+"}"), field)
	}
	shrink := web.RawPatch(types.JSONPatchType, "[{op: remove, path: '/metadata/managedFields/0/fieldsV1/f:data'}]")
	ns.AssertRefused(tenant.Client.Patch(t.Context(), web.Stub(), shrink), "metadata.managedFields")

	assert.NoError(t, tenant.TryPatch(web, editsKey), "this takes a field from our manager too")
	web.Patch("metadata: {labels: {team: blue}, annotations: {$P/deletion-policy: Orphan}}")
	web.Patch("metadata: {annotations: {$P/deletion-policy: null}}")
}

func TestStrictAllowsWhatIsNoEdit(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Deploy(framework.StrictMode, framework.ConfigMaps("web")+framework.Deployment("name: web", "web", 1, framework.OneContainer))
	web, workload, tenant := ns.ConfigMap("web"), ns.Object("Deployment", "web"), ns.Editor("$NS-tenant")
	tenant.AwaitProtected(workload)

	assert.NoError(t, tenant.Client.Update(t.Context(), web.Get()), "a no-op")
	assert.NoError(t, tenant.Apply(framework.ConfigMaps("web")), "an apply of the same values")
	workload.PatchStatus("status: {replicas: 1}")
	assert.NoError(t, tenant.TryPatch(workload, "status: {replicas: 2}"))
	web.Hold()()

	copied := ns.Restore(web.Get(), "copy")
	assert.NoError(t, tenant.TryPatch(copied, editsKey), "a copy of our marks")
	assert.NoError(t, tenant.TryDelete(copied))
}

func TestStrictProtectsNothingWithoutALiveOwner(t *testing.T) {
	ns := framework.Parallel(t)
	web, tenant := protectedConfigMap(ns, framework.StrictMode)
	app := ns.Instance("app")
	for name, owner := range map[string]string{"ownerless": "gone", "unwatched": "app"} {
		ns.Apply(framework.ConfigMaps(fmt.Sprintf(`%s, labels: {$P/strict: "true"}, annotations: {$P/instance-ref: $NS/%s, $P/object: /ConfigMap/$NS/%[1]s}`, name, owner)))
		assert.NoError(t, tenant.TryPatch(ns.ConfigMap(name), editsKey), name)
		assert.NoError(t, tenant.TryDelete(ns.ConfigMap(name)), name)
	}

	allow := ns.RefuseDeletion("web")
	app.Delete()
	app.Reaches("Deleting=False/DeletionBlocked")
	assert.Equal(t, "true", web.Field(strictLabel))
	assert.NoError(t, tenant.TryPatch(web, editsKey), "the owner is terminating")
	allow()
}

func TestStrictAllowsDeletionInATerminatingNamespace(t *testing.T) {
	ns := framework.Parallel(t)
	other := ns.Sibling("other")
	ns.Deploy(framework.StrictMode, framework.ConfigMaps("web, namespace: $NS-other"))
	web, admin := other.ConfigMap("web"), ns.Actor("$NS-admin", "system:masters")
	admin.AwaitProtected(web)
	// This keeps the object itself from terminating.
	allow := other.RefuseDeletion("web")

	ns.Object("Namespace", other.Name).Delete()
	framework.Eventually(t, func() error { return admin.TryPatch(web, editsKey) })
	web.AssertAlive()
	allow()
}

func TestStrictExemptions(t *testing.T) {
	ns := framework.Parallel(t)
	web, _ := protectedConfigMap(ns, framework.StrictMode)

	for _, exempt := range []framework.Actor{
		ns.Editor(controlplane.OperatorUser),
		ns.Editor("system:kube-controller-manager"),
		ns.Editor("system:kube-scheduler"),
		ns.Editor("system:serviceaccount:kube-system:any"),
		ns.Editor("system:serviceaccount:openshift-infra:any"),
		ns.Editor("break-glass"),
		ns.Editor("$NS-engineer", "on-call"),
	} {
		assert.NoError(t, errors.Join(exempt.TryPatch(web, editsKey), exempt.TryDelete(web)), exempt.Name)
	}
	for _, name := range []string{"system:serviceaccount:kube-system-2:any", "system:serviceaccount:$NS:openshift-any", "break-glass-2"} {
		ns.AssertRefused(ns.Editor(name, "on-call-2").TryPatch(web, editsKey))
	}

	// Strict is also revert.
	require.NoError(t, ns.Actor("break-glass").Apply(framework.ConfigMap("web", "edited")))
	web.Await(".data.key", "rendered")
}

func TestStrictLetsTheInstancesAccountThroughOnlyIfItApplies(t *testing.T) {
	ns := framework.Parallel(t)
	account, tenant := ns.EditingAccount(), ns.Editor("$NS-tenant")
	ns.Publish(framework.StrictMode+framework.AppliedAsOwn, framework.ConfigMaps("web"))
	app, web := ns.Instantiate("app", asDeployer), ns.ConfigMap("web")
	app.Ready()
	tenant.AwaitProtected(web)

	ns.Publish(framework.StrictMode+framework.AppliedAsOwn, framework.ConfigMap("web", "next"))
	web.Await(".data.key", "next")
	assert.NoError(t, account.TryPatch(web, editsKey))

	ns.Publish(framework.StrictMode, framework.ConfigMap("web", "next"))
	app.Ready()
	ns.AssertRefused(account.TryPatch(web, editsKey), "data.key")
}

func TestStrictDeniesScalingUnlessReplicasAreIgnored(t *testing.T) {
	ns := framework.Parallel(t)
	admin := ns.Actor("$NS-admin", "system:masters")
	ns.Apply(framework.Deployment("name: unmanaged", "other", 1, framework.OneContainer))
	body, web := framework.Deployment("name: web", "web", 1, framework.OneContainer), ns.Object("Deployment", "web")
	ns.Deploy(framework.StrictMode, body)
	admin.AwaitProtected(web)

	ns.AssertRefused(scale(admin, web, 3), "TemplateInstance $NS/app", "spec.replicas")
	ns.Kubectl("scale", "deployment/web", "--replicas=1")
	ns.Kubectl("scale", "deployment/unmanaged", "--replicas=3")

	ns.Deploy("sync: {mode: strict, ignoreFields: [spec.replicas]}", body)
	ns.Kubectl("scale", "deployment/web", "--replicas=3")
	assert.Equal(t, "3", web.Field(".spec.replicas"))
}

// scale sends what kubectl scale does.
func scale(a framework.Actor, o framework.Object, replicas int) error {
	return a.Client.SubResource("scale").Patch(a.NS.T.Context(), o.Stub(), o.RawPatch(types.MergePatchType, fmt.Sprintf("spec: {replicas: %d}", replicas)))
}

func TestStrictWebhookCoversOnlyTheKindsOfStrictInstances(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Apply(framework.CRD("Widget", "") + "      subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}\n")
	ns.Grant(framework.WidgetGroup, "widgets")
	body, widget, admin := framework.Manifest("Widget", "name: web", "spec: {size: 1}"), ns.Object("Widget", "web"), ns.Actor("$NS-admin", "system:masters")
	rules := func() (resources []string) {
		var strict admissionv1.ValidatingWebhookConfiguration
		require.NoError(t, strictConfiguration(ns).Read(&strict))
		for _, webhook := range strict.Webhooks {
			for _, rule := range webhook.Rules {
				if slices.Contains(rule.APIGroups, ns.Expand(framework.WidgetGroup)) {
					resources = append(resources, fmt.Sprint(rule.Resources, rule.Operations, " ", *webhook.FailurePolicy, " ", *webhook.TimeoutSeconds))
				}
			}
		}
		return resources
	}

	ns.Deploy(framework.Revert, body)
	ns.Settle()
	assert.Empty(t, rules())
	assert.Empty(t, widget.Field(strictLabel))

	ns.Deploy(framework.StrictMode, body)
	assert.Equal(t, []string{"[widgets] [UPDATE DELETE] Fail 3", "[widgets/scale] [UPDATE] Ignore 3"}, rules())
	assert.JSONEq(t, ns.Expand(`{"matchLabels": {"$P/strict": "true"}}`), strictConfiguration(ns).Field(".webhooks[0].objectSelector"))
	admin.AwaitProtected(widget)
	ns.AssertRefused(scale(admin, widget, 2), "spec.size")
	assert.NoError(t, admin.TryPatch(widget, "status: {size: 1}"), "status, where it is no subresource")

	ns.Instance("app").Remove()
	framework.Eventually(t, func() error {
		if left := rules(); len(left) > 0 {
			return fmt.Errorf("the strict webhook still has %v", left)
		}
		return nil
	})
}

func TestHeldInstanceIsProtectedAsItsOwnRevisionSays(t *testing.T) {
	ns := framework.Parallel(t)
	const freesReplicas = "sync: {mode: strict, ignoreFields: [spec.replicas]}\n"
	body := framework.ConfigMaps("web") + framework.Deployment("name: web", "web", 1, framework.OneContainer)
	app := ns.Deploy("sync: {mode: strict, ignoreFields: [data.key]}\nrollout: {}", body)
	web, workload, tenant := ns.ConfigMap("web"), ns.Object("Deployment", "web"), ns.Editor("$NS-tenant")
	tenant.AwaitProtected(workload)

	ns.Publish(freesReplicas+"rollout: {paused: true}", body)
	app.Reaches("Synced=False/RolloutPending")
	assert.NoError(t, tenant.TryPatch(web, editsKey))
	ns.AssertRefused(scale(tenant, workload, 2), "spec.replicas")

	ns.Publish(freesReplicas+"rollout: {paused: false}", body)
	app.Ready()
	ns.AwaitError("data.key", func() error { return tenant.TryPatch(web, editsKey) })
	assert.NoError(t, scale(tenant, workload, 2))
}

func TestLeavingStrictEndsTheProtection(t *testing.T) {
	for name, mode := range map[string]string{"for revert": framework.Revert, "for off": framework.Frozen} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			web, tenant := protectedConfigMap(ns, framework.StrictMode)

			status := ns.Publish(mode, framework.ConfigMaps("web")).Reaches("Valid=True/ValidationSucceeded")
			assert.Empty(t, framework.Message(status.Conditions, "EnforcementActive"))
			web.Await(strictLabel, "")
			assert.NoError(t, errors.Join(tenant.TryPatch(web, editsKey), tenant.TryDelete(web)))

			ns.Deploy(framework.StrictMode, framework.ConfigMaps("web"))
			tenant.AwaitProtected(web)
		})
	}
}

// publishFanOut gives each namespace with the label team-of=$NS an instance "rails", of a ConfigMap "rail".
func publishFanOut(ns *framework.Namespace, mode string) {
	ns.T.Helper()
	ns.Publish(mode+framework.Anywhere, framework.ConfigMaps("rail"))
	ns.Apply(framework.TemplateManifest("parent", mode+"parameters: [{name: teams, type: array}]", "{{ range .parameters.teams }}\n"+
		framework.Manifest("TemplateInstance", "name: rails, namespace: '{{ . }}'", "spec: {templateRef: {name: app, namespace: $NS}}")+"{{ end }}") +
		framework.Manifest("TemplateInstance", "name: parent", `spec:
  templateRef: {name: parent}
  parameters:
    - name: teams
      valueFrom:
        objectFieldRef: {apiVersion: v1, kind: Namespace, labelSelector: {matchLabels: {team-of: $NS}}, jsonPath: '.items[*].metadata.name'}`))
}

func TestParentGivesEachNamespaceAStrictChild(t *testing.T) {
	ns := framework.Parallel(t)
	blue, green := ns.Sibling("blue"), ns.Sibling("green")
	publishFanOut(ns, framework.StrictMode)
	for _, team := range []*framework.Namespace{blue, green} {
		ns.Object("Namespace", team.Name).Patch("metadata: {labels: {team-of: $NS}}")
		team.Instance("rails").Ready()
	}

	tenant, child := blue.Editor("$NS-tenant"), blue.Instance("rails").Object
	tenant.AwaitProtected(blue.ConfigMap("rail"))
	tenant.AwaitProtected(child)
	ns.AssertRefused(tenant.TryPatch(child, "spec: {templateRef: {name: lax}}"), "TemplateInstance $NS/parent", "spec.templateRef.name")
	ns.AssertRefused(tenant.TryPatch(child, "metadata: {finalizers: ["+framework.ObjectFinalizer+"]}"), "metadata.finalizers")

	ns.Object("Namespace", blue.Name).Remove()
	ns.Instance("parent").Await(".status.renderedResources[*].namespace", green.Name)
	ns.Instance("parent").Ready()
	green.ConfigMap("rail").AssertAlive()
}

// The API server calls no webhook for its admission configurations, whatever the rules say.
func TestStrictOnlyRepairsAnAdmissionConfiguration(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant("admissionregistration.k8s.io", "validatingwebhookconfigurations")
	app := ns.Deploy(framework.StrictMode, framework.ConfigMaps("web")+framework.Manifest("ValidatingWebhookConfiguration", "name: $NS, labels: {key: rendered}", ""))
	ns.Editor("$NS-tenant").AwaitProtected(ns.ConfigMap("web"))

	rendered := webhookConfiguration(ns, ns.Name)
	require.NoError(t, ns.Actor("$NS-admin", "system:masters").TryPatch(rendered, "metadata: {labels: {key: edited}}"))
	rendered.Await(".metadata.labels.key", "rendered")
	app.Reaches("Synced=True/SyncActive")
}
