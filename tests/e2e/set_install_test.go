package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

// It has one control plane for all that takes a restart, since that is costly to start.
func TestSetsUnderOtherFlagsAndWithoutTheirCRD(t *testing.T) {
	framework.Isolated(t, func(ns *framework.Namespace) {
		t := ns.T
		ns.Publish(framework.Revert+framework.SetsOnly+takesPods, railOfPods)
		shop, outside := tenants(ns, "shop")[0], ns.Sibling("outside")
		tenant, instance := shop.Editor("$NS-tenant"), shop.Instance("rails")

		// Nobody checks what is stored while the operator is uninstalled.
		ns.StopManager()
		require.NoError(t, tenant.Apply(instanceOfApp("name: second", "parameters: [{name: pods, value: 999}]")))
		untrusted := outside.ApplySet("planted", "")
		ns.StartManager("--trusted-namespaces=" + ns.Name)
		untrusted.Reaches("Ready=False/NotTrusted", "--trusted-namespaces")
		shop.Instance("second").Reaches(notInstantiable)
		ns.AssertRefused(outside.Editor("$NS-outsider").Apply(framework.SetManifest("second", "")), "only a publisher", "--trusted-namespaces")
		require.NoError(t, ns.Editor("$NS-platform").Apply(framework.SetManifest("rails", tenPods)), "escalate is not asked for inside")
		awaitRail(shop, `10 "none"`)
		shop.Instance("planted").AssertAbsent()
		untrusted.Remove()
		instance.Ready()
		uid, password := instance.UID(), shop.Object("Secret", "login").Field(".data.key")

		// Without webhooks, a tenant's edit is undone and never applied.
		ns.CrashManager()
		ns.StartManager("--enable-webhooks=false")
		framework.AwaitAdmission(t)
		requests := shop.RecordRequests()
		instance.Patch("spec: {parameters: [{name: pods, value: 999}]}")
		instance.Await(".spec.parameters[0].value", "10")
		instance.Ready()
		assert.Empty(t, requests().Writes().To("configmaps").Lines())

		ns.Object("CustomResourceDefinition", "templateinstancesets.templates.v2.stakater.com").Remove()
		instance.Reaches(notInstantiable)
		ns.Diff(framework.Revert+framework.SetsOnly+takesPods, railOfPods, "").Exits(0, "2 would still fail", "NotInstantiable")
		ns.CrashManager()
		ns.StartManager()
		ns.Publish(framework.Revert+takesPods, railOfPods)
		instance.Ready()
		instance.AssertField(".metadata.uid}{"+setRefField, string(uid))
		shop.Object("Secret", "login").AssertField(".data.key", password)

		require.NoError(t, framework.Cluster.Install(t.Context()))
		set := ns.ApplySet("rails", tenPods)
		set.Serves(1)
		assert.Equal(t, uid, instance.UID())

		ns.Object("CustomResourceDefinition", "templateinstances.templates.v2.stakater.com").Remove()
		set.Reaches("Ready=False/ApplyFailed", "could not find the requested resource")
		shop.Object("Secret", "login").AssertField(".data.key", password)
	})
}
