package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/templateoperator/template-operator/tests/controlplane"
)

func TestShippedRole(t *testing.T) {
	ns := parallel(t)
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
				assert.True(t, ns.operatorMay(verb, group, resource), "%s %s", verb, resource)
			}
		}
	}

	for _, name := range []string{"template-operator-manager", "template-operator-renderer"} {
		var role rbacv1.ClusterRole
		require.NoError(t, ns.object("ClusterRole", name).read(&role))
		require.NotEmpty(t, role.Rules)
		for _, rule := range role.Rules {
			assert.NotContains(t, rule.APIGroups, "*")
			assert.NotContains(t, rule.Resources, "*")
			for _, verb := range []string{"*", "impersonate", "bind"} {
				assert.NotContains(t, rule.Verbs, verb)
			}
		}
	}
	assert.False(t, ns.operatorMay("escalate", "rbac.authorization.k8s.io", "roles"))
}

func TestKindThatCouldNotBeRemovedIsNeverApplied(t *testing.T) {
	ns := parallel(t)
	ns.installWidgets()
	ns.grant(widgetGroup, "widgets", "get", "list", "watch", "create", "patch")
	ns.publish(revert, manifest("Widget", "name: web", ""))
	app := ns.instantiate("app", "")

	app.reaches("Applied=False/ApplyFailed", widgetGroup, "widgets", "delete")
	ns.object("Widget", "web").assertAbsent()

	ns.grant(widgetGroup, "widgets", "delete")
	app.ready()
	ns.object("Widget", "web").assertAlive()
}

func TestForbiddenApplyNamesTheRuleToGrant(t *testing.T) {
	ns := parallel(t)
	ns.installWidgets()
	ns.grant(widgetGroup, "widgets", "get", "list", "watch", "patch", "delete")
	ns.publish(revert, manifest("Widget", "name: web", ""))

	ns.instantiate("app", "").reaches("Applied=False/ApplyFailed", "apiGroups", widgetGroup, "widgets", "create")
}

func TestKindWithNoRightsDoesNotWedgeItsInstance(t *testing.T) {
	ns := parallel(t)
	ns.installWidgets()
	ns.publish(revert, manifest("Widget", "name: web", "")+configMaps("web"))
	app := ns.instantiate("app", "")
	app.reaches("Applied=False/ApplyFailed", "apiGroups", widgetGroup, "widgets", "list", "watch", "patch", "delete")
	ns.configMap("web").assertAlive()

	app.remove()
	ns.configMap("web").assertAbsent()
}

func TestUserNeedsRightsOnInstancesAlone(t *testing.T) {
	ns := parallel(t)
	ns.publish("", configMaps("web"))
	config, err := cluster.User(ns.name + "-tenant")
	require.NoError(t, err)
	tenant, err := controlplane.NewClient(config)
	require.NoError(t, err)
	instantiate := func() error {
		return controlplane.Apply(t.Context(), tenant, ns.name, manifest("TemplateInstance", "name: app", "spec: {templateRef: {name: app}}"))
	}
	assert.ErrorContains(t, instantiate(), "forbidden")

	ns.kubectl("create", "role", "tenant", "--verb=create,patch", "--resource=templateinstances")
	ns.kubectl("create", "rolebinding", "tenant", "--role=tenant", "--user="+ns.name+"-tenant")
	eventually(t, instantiate)
	ns.instance("app").ready()
	ns.configMap("web").assertAlive()
}
