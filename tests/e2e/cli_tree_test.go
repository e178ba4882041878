package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestTreeShowsObjectsChildrenAndHealth(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishAs("child", framework.Frozen, framework.Deployment("name: web", "web", 1, framework.OneContainer)+framework.ConfigMaps("lost"))
	ns.Deploy(framework.Revert, framework.SecretWithKey("login", "x")+framework.Manifest("TemplateInstance", "name: child", "spec: {templateRef: {name: child}}"))
	ns.Instance("child").Reaches("Synced=False/Frozen")
	ns.ConfigMap("lost").Remove()
	ns.Instance("app").Reaches("Healthy=False/Missing")

	assert.Equal(t, ns.Expand(`TemplateInstance $NS/app        Missing      Template $NS/app
├── Secret $NS/login            Healthy
└── TemplateInstance $NS/child  Missing      Template $NS/child, Frozen
    ├── ConfigMap $NS/lost      Missing      it does not exist
    └── Deployment $NS/web      Progressing  its replicas are not all up to date and available yet
`), ns.CLI("", "tree app -n $NS").Exits(0).Stdout)

	viewer := ns.Actor("$NS-viewer")
	ns.Permit(ns.Name, viewer.Name, "get", "templateinstances.templates.v2.stakater.com")
	ns.CLI("", "tree ti/app -n $NS --as "+viewer.Name).Exits(0, "Unknown      you may not read it", "Deployment $NS/web")
	ns.CLI("", "tree absent -n $NS").Exits(1, "TemplateInstance $NS/absent does not exist")
	assert.Equal(t, "child\n:4\n", ns.CLI("", "__complete tree -n $NS ch").Stdout)
	assert.Equal(t, ns.Expand("$NS\n:4\n"), ns.CLI("", "__complete tree -n $NS").Stdout)

	ns.Publish(framework.Revert, framework.RejectedConfigMap("bad"))
	ns.Instance("app").Reaches("Applied=False/ApplyFailed")
	ns.CLI("", "tree app -n $NS").Exits(0, "Degraded     Template $NS/app; ApplyFailed: ConfigMap $NS/bad:", "Failed       it could not be applied")
}

func TestTreeFindsTheObjectsThatStatusHasNoRoomFor(t *testing.T) {
	ns := framework.Parallel(t)
	app := ns.Deploy(framework.Frozen, framework.ConfigMaps("a", "b", "c"))
	app.Reaches("Synced=False/Frozen")
	app.PatchStatus(fmt.Sprintf("status: {renderedCount: 501, renderedResources: [{apiVersion: v1, kind: ConfigMap, name: a, namespace: %s}]}", ns.Name))
	ns.CLI("", "tree app -n $NS").Exits(0, "ConfigMap $NS/b", "ConfigMap $NS/c", "498 more objects missing")
}

func TestTheRoleFromRenderIsWhatTheOperatorNeeds(t *testing.T) {
	ns := framework.Parallel(t)
	ns.InstallWidgets()
	// The operator holds no right on nodes, so it needs escalate and bind for these.
	body := framework.Manifest("Widget", "name: w", "") + framework.Manifest("Role", "name: $NS", "rules: [{apiGroups: [''], resources: [nodes], verbs: [get]}]") +
		framework.Manifest("RoleBinding", "name: $NS", "roleRef: {kind: Role, name: $NS}")
	ns.Publish(framework.Revert, body)
	app := ns.Instantiate("app", "")
	app.Reaches("Applied=False/ApplyFailed", "forbidden")
	ns.Apply(ns.CLI(framework.TemplateManifest("$NS", framework.Revert, body), "render --rbac -f -").Exits(0).Stdout)
	app.Ready()
}
