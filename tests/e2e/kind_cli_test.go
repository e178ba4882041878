package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	// tieredBody shows an object's name, a label and a parameter.
	tieredBody = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .instance.name }}'}, " +
		`data: {key: '{{ .parameters.size }}', tier: '{{ get .instance.labels "tier" }}'}}`
	sizeUpToNine = "{name: size, type: number, value: 1, schema: {type: integer, maximum: 9}}"
)

// sizedKind returns the spec of a Template that publishes WebApp.
func sizedKind(parameters ...string) string {
	return framework.WebAppAPI + framework.Revert + "parameters: [" + strings.Join(parameters, ", ") + "]\n"
}

func webAppNamed(name, spec string) string { return framework.TypedManifest("WebApp", name, spec) }

// It is isolated, since other tests let the operator write every CRD.
func TestDiffTakesATypedObjectBeforeItsCRDExists(t *testing.T) {
	framework.Isolated(t, func(ns *framework.Namespace) {
		template, shop := framework.TemplateManifest("app", sizedKind(sizeUpToNine), tieredBody), webAppNamed("shop", "size: 2")

		diffFiles(ns, shop).Exits(2, "found no Template that publishes WebApp.$NS.example.com", "the files hold no Template")
		diffFiles(ns, shop+template+shop).Exits(1, "=== WebApp $NS/shop", `+  key: "2"`, "It has 1 instance.",
			"CustomResourceDefinition "+framework.WebAppCRD+" would be created", "create ConfigMap <instance>", "WebApp $NS/shop is new.").Without("webapp-shop", "Warning")
		diffFiles(ns, template+webAppNamed("big", "size: 10")+webAppNamed("typo", "sise: 1")).Exits(2, "WebApp big: spec.size", "WebApp typo: spec.sise")
		diffFiles(ns, template+webAppNamed("Upper", "")).Exits(2, "WebApp Upper: metadata.name")
		const others = "---\n{apiVersion: vendor.example.org/v1, kind: Note, metadata: {name: a}}\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: $NS-new}}\n"
		diffFiles(ns, template+others).Exits(1, "passing over 2 other objects").Without("found no Template")
		diffFiles(ns, template+strings.Replace(shop, "WebApp", "Webapp", 1)).Exits(1, "found no Template that publishes Webapp.")
		diffFiles(ns, template+strings.Replace(shop, "/v1", "/v2", 1)).Exits(2, "only in $NS.example.com/v1")
		diffFiles(ns, template+framework.TemplateManifest("rival", sizedKind(), ""), onFailure).Exits(1, "Template $NS/rival: CRDConflict", "would belong to Template $NS/app")

		// The operator has no right to make the CRD.
		ns.Publish(sizedKind(sizeUpToNine), tieredBody).Reaches("APIPublished=False/AccessDenied")
		diffFiles(ns, shop).Exits(1, "WebApp $NS/shop is new.", "create ConfigMap $NS/shop")
		ns.Diff("", tieredBody, "").Exits(1, "would no longer publish WebApp")

		ns.Apply(strings.ReplaceAll(framework.CRD("Gadget", ""), framework.WidgetGroup, framework.KindGroup))
		foreign := framework.TemplateManifest("foreign", "api: {group: "+framework.KindGroup+", kind: Gadget}", "")
		diffFiles(ns, foreign, onFailure).Exits(1, "CRDConflict", "no Template has published it")
	})
}

func TestDiffComparesTypedObjectsAndTheirCRD(t *testing.T) {
	ns := framework.Parallel(t)
	const note = "{name: note, type: string, value: none}"
	spec := sizedKind(sizeUpToNine, note, "{name: unused, type: string, value: none}")
	ns.PublishKind(strings.TrimPrefix(spec, framework.WebAppAPI), tieredBody)
	ns.ApplyWebApp("idle", "size: 8, instance: {suspend: true}").Reaches("Synced=False/Suspended")
	blog := ns.ApplyWebApp("blog", "size: 7, note: kept")
	shop := strings.Replace(webAppNamed("shop", "size: 2"), "name: shop", "name: shop, labels: {tier: gold}", 1)
	framework.Eventually(t, func() error {
		_, err := framework.Cluster.TryKubectl(ns.Expand(shop), "apply", "-f", "-", "-n", ns.Name)
		return err
	})
	ns.Typed("WebApp", "shop").Patch("spec: {note: patched}")
	ns.Instantiate("webapp-taken", "").Ready()
	blog.Ready()
	ns.Typed("WebApp", "shop").Ready()
	template := framework.TemplateManifest("app", spec, tieredBody)
	saved := "---\n" + string(object.Encode(blog.Get().Object)) + "\n"

	diffFiles(ns, template).Exits(0, framework.WebAppCRD+" would stay the same", "WebApp $NS/blog, WebApp $NS/shop, $NS/webapp-taken")
	diffFiles(ns, shop+saved).Exits(0, "WebApp $NS/shop is unchanged.", "WebApp $NS/blog is unchanged.", "spec.note is not in the file, and stays")
	diffFiles(ns, webAppNamed("taken", ""), onFailure).Exits(1, "WebApp $NS/taken: InstanceConflict: TemplateInstance $NS/webapp-taken already exists")

	// The server merges the edits while the CRD stays, and diff itself when it would change.
	edits := webAppNamed("shop", "") + webAppNamed("blog", "size: 3")
	merged := []string{"WebApp $NS/shop changes in spec.size, metadata.labels.", "-  tier: gold", "WebApp $NS/blog changes in spec.note, spec.size.", `+  key: "3"`}
	diffFiles(ns, edits).Exits(1, merged...)
	other := framework.TemplateManifest("app", sizedKind(sizeUpToNine, "{name: extra, type: string, value: none}", note), tieredBody)
	diffFiles(ns, edits+other+webAppNamed("new", "extra: given")).Exits(1, merged...).Exits(1, "add spec.extra\n", "remove spec.unused\n", "create ConfigMap <instance>")

	tighter := ns.Diff(sizedKind(strings.Replace(sizeUpToNine, "9", "5", 1), note), tieredBody, "-o json "+onFailure)
	tighter.Exits(1, "Would fail:\n  WebApp $NS/blog: InvalidParameter", `"kind": "WebApp"`, `"typedObject"`, "it would fail once it moves: ", `"spec.unused"`)
	assert.NotContains(t, reportField(t, tighter, "failures"), "shop")
	ns.Diff(sizedKind(sizeUpToNine, "{name: tier, type: string, required: true}"), tieredBody, "").
		Exits(1, "2 would fail: WebApp $NS/blog, WebApp $NS/shop", "is required; add it to spec\n", "remove spec.unused\n",
			"Warning: WebApp $NS/idle: it would fail once it moves").Without("spec.note")
	ns.Diff(sizedKind("{name: size, type: string, value: s}"), tieredBody, "").Exits(2, "TypeChanged")
	ns.Diff(framework.Revert, tieredBody, "").Exits(2, "spec.api cannot be removed")
	ns.Diff(strings.Replace(spec, "WebApp", "Site", 1), tieredBody, "").Exits(2, "kind cannot change")
	diffFiles(ns, framework.TemplateManifest("rival", spec, ""), onFailure).Exits(1, "would not be written", "CRDConflict", "belongs to Template $NS/app")

	reviewer := ns.Editor("$NS-reviewer")
	ns.Permit("", reviewer.Name, "get,list,watch", "secrets")
	diffFiles(ns, shop, "--as "+reviewer.Name).Exits(2, "needs the right to list customresourcedefinitions")
}

func TestTreeAndUndoKnowTypedObjects(t *testing.T) {
	ns := framework.Parallel(t)
	ns.PublishAs("parent", "", webAppNamed("child", ""))
	ns.GrantKind("WebApp")
	ns.Grant(framework.KindGroup, "webapps")
	ns.Publish(framework.Version("1"), framework.SettingsFleet("v1")).AwaitStoredRevisions(1)
	ns.Instantiate("webapp-taken", "")
	app := ns.Publish(framework.WebAppAPI+framework.Version("2"), framework.SettingsFleet("v2"))
	app.Reaches("APIPublished=True/Published")
	ns.ApplyWebApp("taken", "").Reaches("Ready=False/InstanceConflict")
	ns.Apply(instanceWith("name: parent", "templateRef: {name: parent}"))
	ns.Typed("WebApp", "child").Reaches("Healthy=True/Healthy")
	tree := func(args string) framework.Result { return ns.CLI("", "tree -n $NS "+args) }

	byInstance := tree("webapp-child").Exits(0, "WebApp $NS/child ", "\n└── TemplateInstance $NS/webapp-child  Healthy", "\n    └── ConfigMap $NS/child")
	for _, name := range []string{"WebApp.$NS.example.com/child", framework.WebAppCRD + " child", "webapps.v1.$NS.example.com/child"} {
		assert.Equal(t, byInstance.Stdout, tree(name).Exits(0).Stdout, name)
	}
	tree("parent").Exits(0, "\n└── WebApp $NS/child", "\n    └── TemplateInstance $NS/webapp-child", "\n        └── ConfigMap $NS/child")
	tree("tpl/app").Exits(0, "── WebApp $NS/child", "└── TemplateInstance $NS/webapp-child", "── TemplateInstance $NS/webapp-taken").Without("parent")
	tree(framework.WebAppCRD+"/taken").Exits(0, "Failed       InstanceConflict").Without("└")
	tree("configmap/child").Exits(1, "it has no TemplateInstance")
	tree("nonsense/child").Exits(1, `the cluster has no kind "nonsense"`)
	// Another group may have a kind with the name of one of ours.
	tree("templates.$NS.example.com/app").Exits(1, `the cluster has no kind "templates.$NS.example.com"`)
	for _, ours := range []string{"templates.templates.v2.stakater.com", "Template.v2alpha1.templates.v2.stakater.com", "tpl.templates"} {
		tree(ours+"/app").Exits(0, "── WebApp $NS/child")
	}
	tenant := ns.Actor("$NS-tenant")
	ns.Permit(ns.Name, tenant.Name, "get", framework.WebAppCRD)
	tree(framework.WebAppCRD+"/child --as "+tenant.Name).Exits(0, "TemplateInstance $NS/webapp-child  Unknown      you may not read it")

	// The revision is from before the Template had spec.api.
	app.AwaitStoredRevisions(2)
	ns.CLI("", "rollout undo app -n $NS").Exits(0, `version "1"`)
	app.AssertField(".spec.api.kind", "WebApp")
}
