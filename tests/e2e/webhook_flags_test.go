package e2e

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const webhookUnreachable = "failed calling webhook"

func TestWhileTheOperatorIsDown(t *testing.T) {
	ns := serial(t)
	ns.deploy(strictMode, configMaps("web")+deployment("name: web", "web", 1, oneContainer))
	ns.apply(templateManifest("lax", revert, configMaps("lax")) + manifest("TemplateInstance", "name: lax", "spec: {templateRef: {name: lax}}"))
	ns.instance("lax").ready()
	web, tenant := ns.configMap("web"), ns.editor("$NS-tenant")
	tenant.awaitGuarded(ns.object("Deployment", "web"))

	ns.crashManager()
	assert.ErrorContains(t, tenant.tryPatch(web, editsKey), webhookUnreachable, "the guard fails closed")
	assert.ErrorContains(t, tenant.apply(instanceManifest("new", "")), webhookUnreachable, "so do the author checks")
	assert.NoError(t, tenant.tryPatch(ns.configMap("lax"), editsKey), "other modes stay editable")
	assert.NoError(t, tenant.tryPatch(ns.instance("app").object, "metadata: {finalizers: null}"), "so does all but a spec")
	assert.NoError(t, ns.editor("$NS-engineer", "on-call").tryPatch(web, editsKey), "the exempt need no operator")
	assert.NoError(t, tenant.scale(ns.object("Deployment", "web"), 2), "the rule on scaling fails open")

	ns.startManager("--strict-fail-open", "--check-authors=false")
	ns.object("Deployment", "web").await(".spec.replicas", "1")
	tenant.awaitGuarded(web)
	assert.NoError(t, tenant.apply(templateManifest("unchecked", takesText, echoText)+instanceManifest("unchecked", asDeployer)))
	ns.assertRefused(tenant.apply(instanceManifest("shapeless", "parameters: [{name: text}]")), "exactly one")

	ns.crashManager()
	assert.NoError(t, errors.Join(tenant.tryPatch(web, editsKey), tenant.tryDelete(web)), "--strict-fail-open")
}

func TestTrustedNamespacesHoldWhoeverTheAuthor(t *testing.T) {
	ns := serial(t)
	vault, outside := ns.newVault(), ns.sibling("outside")
	account := outside.editingAccount()
	ns.permit(vault.name, account.name, "get,list,watch", "secrets")
	ns.stopManager()
	// Nobody checks what is stored while the operator is uninstalled.
	tenant := outside.editor("$NS-tenant")
	require.NoError(t, tenant.apply(templateManifest("app", revert, configMaps("planted, namespace: $NS-vault"))+instanceManifest("unchecked", "")))
	ns.startManager("--trusted-namespaces=other," + ns.name)

	template{outside.object("Template", "app")}.reaches("Valid=False/NotTrusted", "--trusted-namespaces", "InstanceServiceAccount")
	outside.instance("unchecked").reaches("Rendered=False/NotTrusted")
	vault.configMap("planted").assertAbsent()
	err := tenant.apply(templateManifest("second", "", "# none"))
	ns.assertRefused(err, "escalate", "InstanceServiceAccount")
	assert.NotContains(t, err.Error(), "template-operator-publisher", "that role would not help here")
	admin := outside.actor("$NS-admin", "system:masters")
	require.NoError(t, admin.apply(templateManifest("second", "", "# none")))
	assert.Contains(t, (*admin.warnings)[0], "--trusted-namespaces")
	template{outside.object("Template", "second")}.reaches("Valid=False/NotTrusted")

	require.NoError(t, ns.editor("$NS-platform").apply(templateManifest("app", takesText+anywhere, echoText)), "escalate is not asked for inside")
	ns.instantiate("app", textFrom(vaultSecret))
	ns.configMap("web").await(".data.key", "hunter2")

	for _, source := range []string{vaultSecret, "objectFieldRef: {apiVersion: v1, kind: Secret, jsonPath: .data}"} {
		outside.instantiate("app", textFrom(source)).reaches("ParametersValid=False/ParameterAccessDenied", "--trusted-namespaces", "serviceAccountRef")
	}
	outside.configMap("web").assertAbsent()
	outside.apply(configMap("own", "local"))
	outside.instantiate("app", textFrom("configMapKeyRef: {name: own, key: key}"))
	outside.configMap("web").await(".data.key", "local")
	outside.instantiate("app", asDeployer+textFrom(vaultSecret))
	outside.configMap("web").await(".data.key", "hunter2")

	require.NoError(t, tenant.apply(templateManifest("app", appliedAsOwn, configMaps("mine"))+instanceManifest("unchecked", asDeployer)))
	outside.configMap("mine").await(".data.key", "rendered")
}

func TestWithoutWebhooksStrictActsAsRevert(t *testing.T) {
	ns := serial(t)
	web, tenant := ns.guardedConfigMap(strictMode)

	ns.crashManager()
	ns.startManager("--enable-webhooks=false", "--trusted-namespaces="+ns.name)
	ns.guardConfiguration().assertAbsent()
	ns.webhookConfiguration("template-operator").assertAbsent()
	template{ns.object("Template", "app")}.reaches("EnforcementActive=False/WebhooksDisabled", "acts as revert", "--enable-webhooks")
	ns.instance("app").reaches("Synced=False/WebhooksDisabled", "acts as revert")
	require.NoError(t, tenant.apply(configMap("web", "edited")))
	web.await(".data.key", "rendered")

	outside := ns.sibling("outside")
	assert.NoError(t, outside.editor("$NS-tenant").apply(templateManifest("app", "", "# none")), "authors go unchecked")
	template{outside.object("Template", "app")}.reaches("Valid=False/NotTrusted")
}
