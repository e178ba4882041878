package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

func TestShippedRole(t *testing.T) {
	ns := framework.Parallel(t)
	for group, resources := range map[string][]string{
		"":                          {"configmaps", "secrets", "services", "serviceaccounts", "persistentvolumeclaims", "resourcequotas", "limitranges"},
		"apps":                      {"deployments", "statefulsets", "daemonsets"},
		"batch":                     {"jobs", "cronjobs"},
		"networking.k8s.io":         {"ingresses", "networkpolicies"},
		"policy":                    {"poddisruptionbudgets"},
		"autoscaling":               {"horizontalpodautoscalers"},
		"rbac.authorization.k8s.io": {"roles", "rolebindings"},
	} {
		for _, resource := range resources {
			for _, verb := range []string{"get", "list", "watch", "create", "patch", "delete"} {
				assert.True(t, ns.OperatorMay(verb, group, resource), "%s %s", verb, resource)
			}
		}
	}

	for _, name := range []string{"template-operator-manager", "template-operator-renderer"} {
		var role rbacv1.ClusterRole
		require.NoError(t, ns.Object("ClusterRole", name).Read(&role))
		require.NotEmpty(t, role.Rules)
		for _, rule := range role.Rules {
			assert.NotContains(t, rule.APIGroups, "*")
			assert.NotContains(t, rule.Resources, "*")
			for _, verb := range []string{"*", "impersonate", "bind"} {
				assert.NotContains(t, rule.Verbs, verb)
			}
		}
	}
	assert.False(t, ns.OperatorMay("escalate", "rbac.authorization.k8s.io", "roles"))
}

func TestKindThatCouldNotBeRemovedIsNeverApplied(t *testing.T) {
	ns := framework.Parallel(t)
	ns.InstallWidgets()
	ns.Grant(framework.WidgetGroup, "widgets", "get", "list", "watch", "create", "patch")
	ns.Publish(framework.Revert, framework.Manifest("Widget", "name: web", ""))
	app := ns.Instantiate("app", "")

	app.Reaches("Applied=False/ApplyFailed", framework.WidgetGroup, "widgets", "delete")
	ns.Object("Widget", "web").AssertAbsent()

	ns.Grant(framework.WidgetGroup, "widgets", "delete")
	app.Ready()
	ns.Object("Widget", "web").AssertAlive()
}

func TestForbiddenApplyNamesTheRuleToGrant(t *testing.T) {
	ns := framework.Parallel(t)
	ns.InstallWidgets()
	ns.Grant(framework.WidgetGroup, "widgets", "get", "list", "watch", "patch", "delete")
	ns.Publish(framework.Revert, framework.Manifest("Widget", "name: web", ""))

	ns.Instantiate("app", "").Reaches("Applied=False/ApplyFailed", "apiGroups", framework.WidgetGroup, "widgets", "create")
}

func TestKindWithNoRightsDoesNotBlockTeardown(t *testing.T) {
	ns := framework.Parallel(t)
	ns.InstallWidgets()
	ns.Publish(framework.Revert, framework.Manifest("Widget", "name: web", "")+framework.ConfigMaps("web"))
	app := ns.Instantiate("app", "")
	app.Reaches("Applied=False/ApplyFailed", "apiGroups", framework.WidgetGroup, "widgets", "list", "watch", "patch", "delete")
	ns.ConfigMap("web").AssertAlive()

	app.Remove()
	ns.ConfigMap("web").AssertAbsent()
}

func TestUserNeedsRightsOnInstancesAlone(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish("", framework.ConfigMaps("web"))
	config, err := framework.Cluster.User(ns.Name + "-tenant")
	require.NoError(t, err)
	tenant, err := controlplane.NewClient(config)
	require.NoError(t, err)
	instantiate := func() error {
		return controlplane.Apply(t.Context(), tenant, ns.Name, framework.Manifest("TemplateInstance", "name: app", "spec: {templateRef: {name: app}}"))
	}
	assert.ErrorContains(t, instantiate(), "forbidden")

	ns.Kubectl("create", "role", "tenant", "--verb=create,patch", "--resource=templateinstances")
	ns.Kubectl("create", "rolebinding", "tenant", "--role=tenant", "--user="+ns.Name+"-tenant")
	framework.Eventually(t, instantiate)
	ns.Instance("app").Ready()
	ns.ConfigMap("web").AssertAlive()
}
