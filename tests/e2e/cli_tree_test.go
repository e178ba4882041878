package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTreeShowsObjectsChildrenAndHealth(t *testing.T) {
	ns := parallel(t)
	ns.publishAs("child", frozen, deployment("name: web", "web", 1, oneContainer)+configMaps("lost"))
	ns.deploy(revert, secretWithKey("login", "x")+manifest("TemplateInstance", "name: child", "spec: {templateRef: {name: child}}"))
	ns.instance("child").reaches("Synced=False/Frozen")
	ns.configMap("lost").remove()
	ns.instance("app").reaches("Healthy=False/Missing")

	assert.Equal(t, ns.expand(`TemplateInstance $NS/app        Missing      Template $NS/app
├── Secret $NS/login            Healthy
└── TemplateInstance $NS/child  Missing      Template $NS/child, Frozen
    ├── ConfigMap $NS/lost      Missing      it does not exist
    └── Deployment $NS/web      Progressing  its replicas are not all up to date and available yet
`), ns.cli("", "tree app -n $NS").exits(0).stdout)

	viewer := ns.actor("$NS-viewer")
	ns.permit(ns.name, viewer.name, "get", "templateinstances.templates.v2.stakater.com")
	ns.cli("", "tree ti/app -n $NS --as "+viewer.name).exits(0, "Unknown      you may not read it", "Deployment $NS/web")
	ns.cli("", "tree absent -n $NS").exits(1, "TemplateInstance $NS/absent does not exist")
	assert.Equal(t, "child\n:4\n", ns.cli("", "__complete tree -n $NS ch").stdout)
	assert.Equal(t, ns.expand("$NS\n:4\n"), ns.cli("", "__complete tree -n $NS").stdout)

	ns.publish(revert, rejectedConfigMap("bad"))
	ns.instance("app").reaches("Applied=False/ApplyFailed")
	ns.cli("", "tree app -n $NS").exits(0, "Degraded     Template $NS/app; ApplyFailed: ConfigMap $NS/bad:", "Failed       it could not be applied")
}

func TestTreeFindsTheObjectsThatStatusHasNoRoomFor(t *testing.T) {
	ns := parallel(t)
	app := ns.deploy(frozen, configMaps("a", "b", "c"))
	app.reaches("Synced=False/Frozen")
	app.patchStatus(fmt.Sprintf("status: {renderedCount: 501, renderedResources: [{apiVersion: v1, kind: ConfigMap, name: a, namespace: %s}]}", ns.name))
	ns.cli("", "tree app -n $NS").exits(0, "ConfigMap $NS/b", "ConfigMap $NS/c", "498 more objects missing")
}

func TestTheRoleFromRenderIsWhatTheOperatorNeeds(t *testing.T) {
	ns := parallel(t)
	ns.installWidgets()
	// The operator holds no right on nodes, so it needs escalate and bind for these.
	body := manifest("Widget", "name: w", "") + manifest("Role", "name: $NS", "rules: [{apiGroups: [''], resources: [nodes], verbs: [get]}]") +
		manifest("RoleBinding", "name: $NS", "roleRef: {kind: Role, name: $NS}")
	ns.publish(revert, body)
	app := ns.instantiate("app", "")
	app.reaches("Applied=False/ApplyFailed", "forbidden")
	ns.apply(ns.cli(templateManifest("$NS", revert, body), "render --rbac -f -").exits(0).stdout)
	app.ready()
}
