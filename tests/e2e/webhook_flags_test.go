package e2e

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

const webhookUnreachable = "failed calling webhook"

func TestWhileTheOperatorIsDown(t *testing.T) {
	ns := framework.Serial(t)
	ns.Deploy(framework.StrictMode, framework.ConfigMaps("web")+framework.Deployment("name: web", "web", 1, framework.OneContainer))
	ns.Apply(framework.TemplateManifest("lax", framework.Revert, framework.ConfigMaps("lax")) + framework.Manifest("TemplateInstance", "name: lax", "spec: {templateRef: {name: lax}}"))
	ns.Instance("lax").Ready()
	web, tenant := ns.ConfigMap("web"), ns.Editor("$NS-tenant")
	tenant.AwaitProtected(ns.Object("Deployment", "web"))
	ns.GrantKind("WebApp")
	publisher := ns.PublishAs("publisher", framework.WebAppAPI+takesImage, showsImage)
	shop, crd := ns.ApplyWebApp("shop", ""), ns.Object("CustomResourceDefinition", framework.WebAppCRD)
	shop.Reaches("Ready=True/Reconciled")
	crdUID := crd.UID()

	ns.CrashManager()
	crd.Delete()
	shop.AwaitChange(".metadata.deletionTimestamp", "")
	assert.ErrorContains(t, tenant.TryPatch(web, editsKey), webhookUnreachable, "the strict webhook fails closed")
	assert.ErrorContains(t, tenant.Apply(framework.InstanceManifest("new", "")), webhookUnreachable, "so do the author checks")
	assert.NoError(t, tenant.TryPatch(ns.ConfigMap("lax"), editsKey), "other modes stay editable")
	assert.NoError(t, tenant.TryPatch(ns.Instance("app").Object, "metadata: {finalizers: null}"), "so does all but a spec")
	assert.NoError(t, ns.Editor("$NS-engineer", "on-call").TryPatch(web, editsKey), "the exempt need no operator")
	assert.NoError(t, scale(tenant, ns.Object("Deployment", "web"), 2), "the rule on scaling fails open")

	ns.StartManager("--strict-fail-open", "--check-authors=false")
	ns.Object("Deployment", "web").Await(".spec.replicas", "1")
	tenant.AwaitProtected(web)
	assert.NoError(t, tenant.Apply(framework.TemplateManifest("unchecked", takesText, echoText)+framework.InstanceManifest("unchecked", asDeployer)))
	ns.AssertRefused(tenant.Apply(framework.InstanceManifest("shapeless", "parameters: [{name: text}]")), "exactly one")
	crd.AwaitReplaced(crdUID)
	shop.Instance().AssertAlive()
	ns.AssertRefused(publisher.TryPatch("spec: {parameters: [{name: image, type: number, value: 1}]}"), "TypeChanged")
	ns.ApplyWebApp("shop", "").Reaches("Ready=True/Reconciled")
	ns.AssertRefused(publisher.TryPatch("spec: {api: null}"), "spec.api cannot be removed")

	ns.CrashManager()
	assert.NoError(t, errors.Join(tenant.TryPatch(web, editsKey), tenant.TryDelete(web)), "--strict-fail-open")
}

func TestTrustedNamespacesHoldWhoeverTheAuthor(t *testing.T) {
	ns := framework.Serial(t)
	vault, outside := newVault(ns), ns.Sibling("outside")
	account := outside.EditingAccount()
	ns.Permit(vault.Name, account.Name, "get,list,watch", "secrets")
	ns.StopManager()
	// Nobody checks what is stored while the operator is uninstalled.
	tenant := outside.Editor("$NS-tenant")
	require.NoError(t, tenant.Apply(framework.TemplateManifest("app", framework.Revert, framework.ConfigMaps("planted, namespace: $NS-vault"))+framework.InstanceManifest("unchecked", "")))
	ns.StartManager("--trusted-namespaces=other," + ns.Name)

	outside.Template("app").Reaches("Valid=False/NotTrusted", "--trusted-namespaces", "InstanceServiceAccount")
	outside.Instance("unchecked").Reaches("Rendered=False/NotTrusted")
	vault.ConfigMap("planted").AssertAbsent()
	err := tenant.Apply(framework.TemplateManifest("second", "", "# none"))
	ns.AssertRefused(err, "escalate", "InstanceServiceAccount")
	assert.NotContains(t, err.Error(), "template-operator-publisher", "that role would not help here")
	admin := outside.Actor("$NS-admin", "system:masters")
	require.NoError(t, admin.Apply(framework.TemplateManifest("second", "", "# none")))
	assert.Contains(t, (*admin.Warnings)[0], "--trusted-namespaces")
	outside.Template("second").Reaches("Valid=False/NotTrusted")

	require.NoError(t, ns.Editor("$NS-platform").Apply(framework.TemplateManifest("app", takesText+framework.Anywhere, echoText)), "escalate is not asked for inside")
	ns.Instantiate("app", textFrom(vaultSecret))
	ns.ConfigMap("web").Await(".data.key", "hunter2")

	for _, source := range []string{vaultSecret, "objectFieldRef: {apiVersion: v1, kind: Secret, jsonPath: .data}"} {
		outside.Instantiate("app", textFrom(source)).Reaches("ParametersValid=False/ParameterAccessDenied", "--trusted-namespaces", "serviceAccountRef")
	}
	outside.ConfigMap("web").AssertAbsent()
	outside.Apply(framework.ConfigMap("own", "local"))
	outside.Instantiate("app", textFrom("configMapKeyRef: {name: own, key: key}"))
	outside.ConfigMap("web").Await(".data.key", "local")
	outside.Instantiate("app", asDeployer+textFrom(vaultSecret))
	outside.ConfigMap("web").Await(".data.key", "hunter2")

	// What a Template reads for an instance is not confined to the instance's namespace.
	ns.Apply(framework.SecretWithKey("handed", "shared"))
	ns.Publish(framework.Revert+framework.Anywhere+"parameters: [{name: text, "+secretDefault("handed")+"}]", echoText)
	outside.Instantiate("app", "")
	outside.ConfigMap("web").Await(".data.key", "shared")

	require.NoError(t, tenant.Apply(framework.TemplateManifest("app", framework.AppliedAsOwn, framework.ConfigMaps("mine"))+framework.InstanceManifest("unchecked", asDeployer)))
	outside.ConfigMap("mine").Await(".data.key", "rendered")
}

func TestWithoutWebhooksStrictActsAsRevert(t *testing.T) {
	ns := framework.Serial(t)
	web, tenant := protectedConfigMap(ns, framework.StrictMode)
	first := webhookConfiguration(ns, "template-operator")
	saved := first.Get()

	ns.CrashManager()
	ns.StartManager("--enable-webhooks=false", "--trusted-namespaces="+ns.Name)
	strictConfiguration(ns).AssertAbsent()
	first.AssertAbsent()
	// A manager that is on its way out may write once more.
	saved.SetResourceVersion("")
	require.NoError(t, framework.Cluster.Client.Create(t.Context(), saved))
	first.AwaitGone()
	framework.AwaitAdmission(t)
	ns.Template("app").Reaches("EnforcementActive=False/WebhooksDisabled", "acts as revert", "--enable-webhooks")
	ns.Instance("app").Reaches("Synced=False/WebhooksDisabled", "acts as revert")
	require.NoError(t, tenant.Apply(framework.ConfigMap("web", "edited")))
	web.Await(".data.key", "rendered")

	outside := ns.Sibling("outside")
	assert.NoError(t, outside.Editor("$NS-tenant").Apply(framework.TemplateManifest("app", "", "# none")), "authors go unchecked")
	outside.Template("app").Reaches("Valid=False/NotTrusted")
}
