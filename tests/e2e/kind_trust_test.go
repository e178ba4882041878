package e2e

import (
	"strings"
	"testing"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// It is isolated because other tests give the operator every CRD.
func TestAMissingRightForAKindIsReportedWithItsRule(t *testing.T) {
	framework.Isolated(t, func(ns *framework.Namespace) {
		assert.False(t, ns.OperatorMay("create", "apiextensions.k8s.io", "customresourcedefinitions"), "the shipped RBAC")
		template := ns.Publish(framework.WebAppAPI+webAppSpec, webAppBody)
		const denied = "APIPublished=False/AccessDenied"
		template.Reaches(denied, `{apiGroups: ["apiextensions.k8s.io"], resources: ["customresourcedefinitions"], `+
			`resourceNames: ["webapps.$NS.example.com"], verbs: ["create", "patch"]}`)
		template.AwaitKstatus(kstatus.InProgressStatus)

		ns.Permit("", controlplane.OperatorUser, "create,patch", "customresourcedefinitions.apiextensions.k8s.io", ns.Expand(framework.WebAppCRD))
		template.Touch()
		template.Reaches(denied, `cannot list resource "webapps"`, `resources: ["webapps"], verbs: ["get", "list", "watch", "patch"]`)

		ns.Grant(framework.KindGroup, "webapps", "get", "list", "watch", "patch")
		shop := ns.ApplyWebApp("shop", "image: one")
		template.Reaches(denied, "forbidden to patch webapps/status", `resources: ["webapps/status"], verbs: ["patch"]`)

		ns.GrantKind("WebApp")
		shop.Touch()
		shop.Ready()
		template.Reaches("APIPublished=True/Published")
		template.AwaitKstatus(kstatus.CurrentStatus)

		// Once the rights are taken away, nobody could delete the instance through its WebApp, so the guard lets go.
		tenant, bindings := ns.Editor("$NS-tenant"), &rbacv1.ClusterRoleBindingList{}
		ns.AssertRefused(tenant.TryDelete(shop.Instance().Object), "delete the WebApp instead")
		require.NoError(t, framework.Cluster.Client.List(t.Context(), bindings))
		for _, binding := range bindings.Items {
			if strings.HasPrefix(binding.Name, ns.Name+"-") {
				require.NoError(t, framework.Cluster.Client.Delete(t.Context(), &binding))
			}
		}
		framework.Eventually(t, func() error { return tenant.TryDelete(shop.Instance().Object) })
		shop.Instance().Delete()
		template.Reaches(denied, "forbidden to")
		ns.GrantKind("WebApp")
		shop.Touch()
		shop.Ready()
	})
}

func TestATemplatePublishesOnlyACRDOfItsOwn(t *testing.T) {
	ns := framework.Parallel(t)
	owner := ns.PublishKind(webAppSpec, webAppBody)
	ns.InstallWidgets()
	crd, foreign := ns.Object("CustomResourceDefinition", framework.WebAppCRD), ns.Object("CustomResourceDefinition", framework.WidgetCRD)
	// The operator has the rights for all of these, so it is not RBAC that stops it.
	ns.Permit("", controlplane.OperatorUser, "create,patch", "customresourcedefinitions.apiextensions.k8s.io", foreign.Name, ns.Expand("sites."+framework.KindGroup))
	versions := crd.Version() + foreign.Version()
	publish := func(ns *framework.Namespace, name, spec string) framework.Template {
		return ns.PublishAs(name, spec, framework.ConfigMaps("a"))
	}
	const conflict, invalid = "APIPublished=False/CRDConflict", "APIPublished=False/SpecInvalid"

	namesake := publish(ns.Sibling("other"), "app", framework.WebAppAPI)
	namesake.Reaches(conflict, "belongs to Template $NS/app")
	publish(ns, "foreign", "api: {group: "+foreign.Field(".spec.group")+", kind: Widget}").Reaches(conflict, "no Template has published it")
	ns.Settle()
	publish(ns, "plural", "api: {group: "+framework.KindGroup+", kind: WebApp, plural: sites}").Reaches(conflict, "already has the kind WebApp")
	ns.Object("CustomResourceDefinition", "sites."+framework.KindGroup).AssertAbsent()
	for name, group := range map[string]string{"core": "apps", "kubernetes": "networking.k8s.io", "openshift": "route.openshift.io", "ours": "templates.v2.stakater.com"} {
		refused := publish(ns, name, "api: {group: "+group+", kind: Site}")
		refused.Reaches(invalid, "spec.api.group")
		refused.Reaches("Valid=False/SpecInvalid", "spec.api.group")
	}
	publish(ns, "account", "api: {group: "+framework.KindGroup+", kind: Site}\napplyAs: InstanceServiceAccount").Reaches(invalid, "InstanceServiceAccount")
	assert.Equal(t, versions, crd.Version()+foreign.Version())

	// The CRD outlives its Template, and is free only once somebody has deleted it.
	owner.Remove()
	namesake.Reaches(conflict)
	crd.Delete()
	namesake.Reaches("APIPublished=True/Published")
	crd.AssertField(framework.Annotation("template-ref"), "$NS-other/app")
}

// Without webhooks nobody checks a Template's author, so its namespace alone says who is a publisher.
func TestOnlyATrustedNamespacePublishesAKind(t *testing.T) {
	framework.Isolated(t, func(ns *framework.Namespace) {
		ns.GrantKind("WebApp")
		ns.StopManager()
		ns.StartManager("--enable-webhooks=false", "--trusted-namespaces="+ns.Name)

		outside := ns.Sibling("outside").Publish(framework.WebAppAPI+webAppSpec, webAppBody)
		outside.Reaches("Valid=False/NotTrusted", "cannot publish a kind")
		outside.Reaches("APIPublished=False/NotTrusted")
		ns.Object("CustomResourceDefinition", framework.WebAppCRD).AssertAbsent()

		ns.Publish(framework.WebAppAPI+webAppSpec, webAppBody).Reaches("APIPublished=True/Published")
		ns.ApplyWebApp("shop", "image: one").Ready()
	})
}
