package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

func TestAChartSeesItsOwnCRDsAmongTheCapabilities(t *testing.T) {
	framework.ForBothSDKs(t, func(ns *framework.Namespace, sdk string) {
		ns.Grant("apiextensions.k8s.io", "customresourcedefinitions")
		helm := sdk + ns.ServedChart(framework.ChartFiles{
			"crds/widget.yaml": framework.CRD("Widget", ""),
			"templates/web.yaml": `{{ range list "v1" "$NS.example.com/v1" "$NS.example.com/v1/Widget" }}
{{ if not ($.Capabilities.APIVersions.Has .) }}{{ fail (print . " is missing") }}{{ end }}
{{ end }}` + "\n" + framework.ConfigMaps("web"),
		})
		ns.CLI(framework.Manifest("Template", "name: app", "spec:\n"+framework.Indent("helm:\n"+framework.Indent(helm))), "render -f -").Exits(0, "key: rendered")
		ns.PublishChart(framework.Revert, helm).Reaches("DryRunRendered=True/RenderSucceeded")
		ns.Instantiate("app", "").Ready()
		ns.ConfigMap("web").AssertAlive()
	})
}

func TestHelmsKeepPolicyIsReadWithoutRegardToCaseOrSpace(t *testing.T) {
	ns := framework.Parallel(t)
	publishHooks(ns, framework.Revert, "", framework.ConfigMaps("last, annotations: {helm.sh/resource-policy: ' Keep '}")+
		`{{ if eq .Values.greeting "first" }}`+"\n"+framework.ConfigMaps("early, annotations: {helm.sh/resource-policy: KEEP}")+"{{ end }}")
	upgradeTo(ns, "first")
	upgradeTo(ns, "second")
	app := ns.Instance("app")
	ns.ConfigMap("early").AssertOrphaned(app)
	app.Remove()
	ns.ConfigMap("last").AssertOrphaned(app)
}

func TestANewChartInstanceCreatesNothingWhileAClusterScopedObjectIsTaken(t *testing.T) {
	t.Parallel()
	role := framework.Manifest("ClusterRole", "name: $NS", "")
	for name, c := range map[string]struct {
		rendered string
		giveUp   func(framework.Object)
	}{
		"deleted":     {role, framework.Object.Delete},
		"handed over": {role, func(o framework.Object) { o.Patch("metadata: {annotations: {$P/instance-ref: $NS/app}}") }},
		"a hook's":    {framework.Manifest("ClusterRole", hookMetadata("$NS", "post-install", 0, ""), ""), framework.Object.Delete},
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Grant("apiextensions.k8s.io", "customresourcedefinitions")
			ns.Grant("rbac.authorization.k8s.io", "clusterroles")
			ns.Apply(role)
			helm := ns.ServedChart(framework.ChartFiles{
				"crds/widget.yaml":   framework.CRD("Widget", ""),
				"templates/web.yaml": framework.ConfigMaps("web") + framework.Manifest("ConfigMap", hookMetadata("hook", "pre-install", 0, ""), "") + c.rendered,
			})
			ns.PublishChart(framework.Revert, helm)
			sent := ns.RecordRequests()
			app := ns.Instantiate("app", "")
			app.Reaches("Applied=False/OwnershipConflict", "ClusterRole $NS", "hand it over")
			diffChart(ns, framework.Revert, helm).Exits(0, "would still fail OwnershipConflict", "ClusterRole $NS").Without("create ", "run hook")
			assert.Empty(t, sent().Writes().Where(func(r controlplane.Request) bool {
				return r.Resource == "configmaps" || r.Resource == "clusterroles" || r.Resource == "customresourcedefinitions"
			}).Lines())

			c.giveUp(ns.Object("ClusterRole", "$NS"))
			app.Ready()
			ns.ConfigMap("hook").AssertAlive()
			ns.ConfigMap("web").AssertAlive()
			ns.Object("CustomResourceDefinition", framework.WidgetCRD).AssertAlive()
		})
	}
}

func TestAnInstalledChartIsRepairedWhileAClusterScopedObjectIsTaken(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Grant("rbac.authorization.k8s.io", "clusterroles")
	role := framework.Manifest("ClusterRole", "name: $NS", "")
	ns.Apply(role)
	publishHooks(ns, framework.Revert, "", framework.ConfigMaps("steady")+`{{ if eq .Values.greeting "wide" }}`+"\n"+role+"{{ end }}")
	upgradeTo(ns, "narrow")
	ns.Instantiate("app", framework.Greet("wide")).Reaches("Applied=False/OwnershipConflict", "ClusterRole $NS")

	ns.ConfigMap("steady").Patch("data: {key: drifted}")
	ns.ConfigMap("steady").Await(".data.key", "rendered")
}
