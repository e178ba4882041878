package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/typedkind/definition"
	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

const (
	takesImage = framework.Revert + "parameters: [{name: image, type: string, value: one}]\n"
	kindOnly   = "instantiableBy: Kind\n"
)

var showsImage = framework.ConfigMap("'{{ .instance.name }}'", "'{{ .parameters.image }}'")

// copyOf returns the manifest of an instance as a backup holds it.
func copyOf(instance framework.Instance) string {
	return framework.Manifest("TemplateInstance",
		"name: "+instance.Name+", labels: "+instance.Field(".metadata.labels")+", annotations: "+instance.Field(".metadata.annotations"),
		"spec: "+instance.Field(".spec"))
}

func TestInstantiableByKindLeavesItToRBACOnTheKind(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishKind(takesImage, showsImage)
	shop, early := ns.ApplyWebApp("shop", "image: two"), ns.Instantiate("early", "")
	shop.Ready()
	early.Ready()

	template := ns.Publish(framework.WebAppAPI+kindOnly+takesImage, showsImage)
	early.Reaches(notInstantiable, "instantiableBy: Kind", "create a WebApp (apiVersion $NS.example.com/v1)")
	ns.ConfigMap("early").AssertAlive()
	shop.Ready()
	tenant, exempt := ns.Editor("$NS-tenant"), ns.Actor("$NS-engineer", "system:masters", "on-call")
	ns.AssertRefused(tenant.Apply(framework.InstanceManifest("own", "")), "NotInstantiable", "create a WebApp")
	ns.AssertRefused(exempt.TryPatch(shop.Instance().Object, "spec: {suspend: true}"), "NotInstantiable")
	require.NoError(t, exempt.Apply(framework.SetManifest("rails", "")))
	assert.Contains(t, strings.Join(*exempt.Warnings, "\n"), "has instantiableBy: Kind, so it refuses a set's instances")

	// A backup of the instance is served without its WebApp, if whoever restores it could have made one.
	backup := copyOf(shop.Instance())
	shop.Remove()
	ns.AssertRefused(tenant.Apply(backup), "restore the instance of WebApp $NS/shop", "may not create webapps.$NS.example.com in namespace $NS")
	ns.Permit(ns.Name, ns.Expand("$NS-tenant"), "create", framework.WebAppCRD)
	ns.AssertRefused(tenant.Apply(strings.Replace(backup, `"two"`, `"three"`, 1)), "NotInstantiable")
	ns.AssertRefused(tenant.Apply(strings.Replace(backup, ns.Expand(framework.KindGroup), "other.example.com", 1)), "NotInstantiable")
	require.NoError(t, tenant.Apply(backup))
	shop.Instance().Ready()
	ns.ConfigMap("shop").AssertField(".data.key", "two")
	assert.NoError(t, tenant.TryDelete(shop.Instance().Object), "no WebApp keeps it")

	require.NoError(t, exempt.Client.Patch(t.Context(), template.Stub(), template.RawPatch(types.MergePatchType, "spec: {instantiableBy: Sets}")))
	assert.Contains(t, strings.Join(*exempt.Warnings, "\n"), "every WebApp stops with NotInstantiable")
	shop.Instance().Reaches(notInstantiable)
	ns.ApplyWebApp("late", "").Reaches(notInstantiable, "instantiableBy: Sets")
}

func TestATypedObjectsInstanceIsGuardedAndRepaired(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishKind(framework.Anywhere+takesImage, showsImage)
	team := tenants(ns, "team")[0]
	shop := team.ApplyWebApp("shop", "image: two")
	shop.Ready()
	tenant, instance := team.Editor("$NS-tenant"), shop.Instance().Object

	ns.AssertRefused(tenant.TryDelete(instance), "belongs to WebApp $NS-team/shop", "delete the WebApp instead")
	for patch, field := range map[string]string{
		"spec: {suspend: true}":                            "spec.suspend",
		"metadata: {labels: null}":                         "stakater.com/kind",
		"metadata: {annotations: {$P/typed-object: null}}": "typed-object",
		"metadata: {annotations: {$P/regenerate: now}}":    "regenerate",
		"metadata: {finalizers: null}":                     "metadata.finalizers",
	} {
		ns.AssertRefused(tenant.TryPatch(instance, patch), field, "edit or annotate the WebApp instead")
	}

	// Neither a set nor a parent takes it, although it is of their Template.
	ns.ApplySet(instance.Name, "").Reaches("Ready=False/OwnershipConflict", "belongs to WebApp $NS-team/shop")
	ns.Object("TemplateInstanceSet", instance.Name).Remove()
	team.PublishAs("parent", framework.Revert+"adopt: true", instanceOfApp("name: "+instance.Name, ""))
	team.Apply(framework.Manifest("TemplateInstance", "name: parent", "spec: {templateRef: {name: parent}}"))
	team.Instance("parent").Reaches("Ready=False/OwnershipConflict", "belongs to an object of a published kind")
	team.Instance("parent").Remove()

	// In another namespace the mark is a forgery, until a WebApp signs it.
	ns.Apply(copyOf(shop.Instance()))
	ns.Instance(instance.Name).Reaches(notInstantiable, "$P/typed-object", "is not signed")
	ns.ConfigMap("shop").AssertAbsent()
	ns.ApplyWebApp("shop", "").Ready()

	// What gets past the webhook is repaired.
	exempt, uid := team.Actor("$NS-engineer", "system:masters", "on-call"), instance.UID()
	written, configUID := ".spec} {.metadata.labels} {"+framework.Annotation("typed-object"), team.ConfigMap("shop").UID()
	intact := instance.Field(written)
	for _, patch := range []string{
		"spec: {suspend: true, templateRef: {name: lax}, parameters: null}", "metadata: {labels: null}", "metadata: {annotations: {$P/typed-object: null}}",
	} {
		require.NoError(t, exempt.Client.Patch(t.Context(), instance.Stub(), instance.RawPatch(types.MergePatchType, patch)))
		instance.Await(written, intact)
	}
	shop.Ready()
	assert.Equal(t, configUID, team.ConfigMap("shop").UID(), "without its mark, the instance would render under its own name")
	require.NoError(t, exempt.Client.Delete(t.Context(), instance.Stub()))
	instance.AwaitReplaced(uid)
	shop.Ready()
	team.ConfigMap("shop").AssertField(".data.key", "two")

	team.Self().Delete()
	shop.AwaitGone()
	instance.AwaitGone()
}

func TestMessagesLeadToTheTypedObject(t *testing.T) {
	ns := framework.Parallel(t)
	const spec = "prune: {maxPercent: 50}\nparameters: [{name: image, value: one}]\n"
	template := ns.PublishKind(framework.StrictMode+spec, framework.ConfigMaps("a", "b", "c"))
	shop := ns.ApplyWebApp("shop", "")
	shop.Ready()
	tenant := ns.Editor("$NS-tenant")
	tenant.AwaitProtected(ns.ConfigMap("a"))
	ns.AssertRefused(tenant.TryDelete(ns.ConfigMap("a")), "delete WebApp $NS/shop, or")
	ns.AssertRefused(tenant.TryPatch(ns.ConfigMap("a"), "data: {key: edited}"), "change WebApp $NS/shop's parameters")

	ns.Publish(framework.WebAppAPI+framework.Revert+spec, framework.ConfigMaps("a"))
	shop.Reaches(pruneBlocked, "-n $NS webapps.$NS.example.com shop ")
	_, command, _ := strings.Cut(shop.Field(`.status.conditions[?(@.type=="Synced")].message`), "run: kubectl ")
	ns.Kubectl(strings.Fields(command)...)
	ns.ConfigMap("b").AwaitGone()

	ns.ApplyWebApp("shop", "instance: {suspend: true}").Reaches("Synced=False/Suspended", "on WebApp $NS/shop, that is spec.instance.suspend")
	ns.ApplyWebApp("shop", "image: two").Ready()
	template.Patch("spec: {parameters: null}")
	shop.Reaches("Ready=False/InvalidParameter", `"image": is unknown`, "on WebApp $NS/shop, each parameter is a field of spec")

	ns.Publish(framework.WebAppAPI+framework.Revert+spec+"applyAs: InstanceServiceAccount", framework.ConfigMaps("a"))
	shop.Reaches("Ready=False/ServiceAccountRequired", "WebApp $NS/shop cannot name one")
}

// It is isolated, since other tests let the operator write every CRD.
func TestATemplateEditMayNotBreakItsKind(t *testing.T) {
	framework.Isolated(t, func(ns *framework.Namespace) {
		const retyped = "spec: {parameters: [{name: image, type: number, value: 1}]}"
		ns.AssertRefused(ns.Editor("$NS-tenant").Apply(framework.TemplateManifest("app", framework.WebAppAPI+"applyAs: InstanceServiceAccount", showsImage)), "escalate")

		// The operator has no rights for the kind yet. Without a CRD, any type may change.
		template := ns.Publish(framework.WebAppAPI+"parameters: [{name: image, type: bool}]", showsImage)
		ns.Publish(framework.WebAppAPI+takesImage, showsImage)

		// Beside a CRD that is behind, the last spec counts too.
		var behind v2alpha1.Template
		require.NoError(t, template.Read(&behind))
		behind.Spec.Parameters = nil
		crd, err := definition.Build(definition.Input{Template: &behind})
		require.NoError(t, err)
		ns.Apply("---\n" + string(object.Encode(crd)))
		ns.AssertRefused(template.TryPatch(retyped), "TypeChanged", `parameter "image"`)
		ns.GrantKind("WebApp")
		template.Touch()
		shop := ns.ApplyWebApp("shop", "image: two")

		// Now only the CRD has the field, for the sake of the WebApp. Not even the operator gets past that.
		template.Patch("spec: {parameters: null}")
		operator := ns.Actor(controlplane.OperatorUser, "system:masters")
		ns.AssertRefused(operator.TryPatch(template.Object, retyped), "TypeChanged")
		ns.AssertRefused(operator.TryPatch(template.Object, "spec: {api: null}"), "spec.api cannot be removed while the kind WebApp has objects")
		rival := ns.PublishAs("rival", framework.WebAppAPI, framework.ConfigMaps("a"))
		assert.NoError(t, rival.TryPatch(retyped), "the CRD is another Template's")
		assert.NoError(t, rival.TryPatch("spec: {api: null}"))

		ns.Publish(framework.WebAppAPI+takesImage, showsImage)
		shop.Remove()
		assert.NoError(t, template.TryPatch("spec: {api: null}"))
		ns.AssertRefused(ns.TryApply(framework.TemplateManifest("app", framework.WebAppAPI+"parameters: [{name: image, type: bool}]", showsImage)),
			"TypeChanged", "delete CustomResourceDefinition")
	})
}

func TestAHeldTypedObjectThatSetsANewFieldFaresAsAnInstanceDoes(t *testing.T) {
	ns := framework.Parallel(t)
	template := ns.PublishKind(framework.Staged(""), framework.ConfigMap("'{{ .instance.name }}'", "first"))
	shop, plain := ns.ApplyWebApp("shop", ""), ns.Instantiate("plain", "")
	template.AwaitCounts(framework.AllHealthy(2))
	ns.Publish(framework.WebAppAPI+framework.Staged("paused: true")+"parameters: [{name: image, value: one}]", showsImage).Reaches(rolloutPaused)
	shop.Reaches(framework.RolloutPending)

	ns.ApplyWebApp("shop", "image: early").Reaches("Ready=False/InvalidParameter", `"image": is unknown`)
	ns.Instantiate("plain", "parameters: [{name: image, value: early}]").Reaches("Ready=False/InvalidParameter", `"image": is unknown`)
	ns.ConfigMap("shop").AssertField(".data.key", "first")

	template.Patch("spec: {rollout: {paused: false}}")
	for _, name := range []string{shop.Name, plain.Name} {
		ns.ConfigMap(name).Await(".data.key", "early")
	}
}
