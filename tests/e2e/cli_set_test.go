package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func followSet(ns *framework.Namespace) framework.Result {
	ns.T.Helper()
	return ns.CLI("", "rollout status tis/base -n $NS --timeout="+framework.Timeout.String())
}

func TestTreeAndRolloutStatusKnowASet(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert+framework.Anywhere+takesSize, sizedByName)
	ns.Sibling("a", framework.Tenant)
	ns.Sibling("b", framework.Tenant)
	ns.ApplySet("base", "").Serves(2)
	followSet(ns).Exits(0, "[####################] 2/2 updated, 2 healthy, 0 failed: Complete\n")

	assert.Equal(t, ns.Expand(`TemplateInstanceSet $NS/base     Healthy      Template $NS/app, 2 namespaces
├── TemplateInstance $NS-a/base  Healthy      Template $NS/app
│   └── ConfigMap $NS-a/base     Healthy
└── TemplateInstance $NS-b/base  Healthy      Template $NS/app
    └── ConfigMap $NS-b/base     Healthy
`), ns.CLI("", "tree tis/base -n $NS").Exits(0).Stdout)
	assert.Equal(t, "tis/base\n:4\n", ns.CLI("", "__complete tree -n $NS tis/").Stdout)
	assert.Equal(t, "base\n:4\n", ns.CLI("", "__complete tree -n $NS tis b").Stdout)
	ns.CLI("", "rollout status templateinstancesets base -n $NS").Exits(0, "2/2 updated")
	ns.CLI("", "tree tis/base base -n $NS").Exits(1, "give the name of one TemplateInstance")
	ns.CLI("", "tree base -n $NS").Exits(1, "TemplateInstance $NS/base does not exist; for the set of that name, write tis/base")

	viewer := ns.Actor("$NS-viewer")
	ns.Permit(ns.Name+"-a", viewer.Name, "get", "templateinstances.templates.v2.stakater.com")
	ns.CLI("", "tree base -n $NS-a --as "+viewer.Name).Exits(0, "Template $NS/app, kept by TemplateInstanceSet $NS/base")

	ns.ApplySet("base", "parameters: [{name: unknown, value: 1}]")
	followSet(ns).Exits(1, "the rollout of TemplateInstanceSet $NS/base has failed", `parameter "unknown"`)
	// The failures of the values before must not count against the edit that mends them.
	ns.ApplySet("base", largeSize)
	followSet(ns).Exits(0, "2/2 updated")

	c := ns.Sibling("c")
	c.Apply(instanceWith("name: base", "templateRef: {name: another}"))
	c.Self().Patch("metadata: {labels: {" + framework.Tenant + "}}")
	framework.Set{Object: ns.Object("TemplateInstanceSet", "base")}.Reaches("Ready=False/OwnershipConflict")
	ns.Permit(ns.Name, viewer.Name, "get", "templateinstancesets.templates.v2.stakater.com")
	ns.CLI("", "tree tis/base -n $NS --as "+viewer.Name).Exits(0, "you may not list its instances", "TemplateInstance $NS-c/base  Failed       OwnershipConflict")

	ns.CLI("", "rollout status base -n $NS").Exits(1, "there is no Template $NS/base", "write tis/base")
	ns.PublishAs("base", framework.Revert+framework.SetsOnly, framework.ConfigMaps("unused"))
	ns.CLI("", "rollout status base -n $NS").Exits(1, "has no spec.rollout", "write tis/base")
	ns.CLI("", "rollout status tis/app -n $NS").Exits(1, "there is no TemplateInstanceSet $NS/app")
	ns.CLI("", "rollout pause tis/base -n $NS").Exits(1, "give the name of one Template,")

	ns.Apply(strings.Replace(framework.SetManifest("base", "prune: {maxPercent: 10}\n"),
		"namespaceSelector: {", "namespaceSelector: {matchExpressions: [{key: mistyped, operator: Exists}], ", 1))
	followSet(ns).Exits(1, "2 of 2 instances would be deleted")
	ns.CLI("", "tree tis base -n $NS").Exits(0, "0 namespaces; PruneBlocked: 2 of 2")
}

func TestDiffOfASetShowsWhoJoinsLeavesAndChanges(t *testing.T) {
	ns := framework.Parallel(t)
	const spec, kept = framework.Revert + framework.Anywhere + takesSize, "name: kept, annotations: {$P/deletion-policy: Orphan}"
	body := sizedByName + framework.Manifest("ConfigMap", kept, "")
	ns.Sibling("a", framework.Tenant)
	b, c := ns.Sibling("b", framework.Tenant), ns.Sibling("c", framework.Tenant)
	set, setsOnly := framework.SetManifest("base", ""), framework.TemplateManifest("app", spec+framework.SetsOnly, body)
	diffFiles(ns, set+setsOnly).Exits(1, "Template $NS/app is new. It has 3 instances.", "TemplateInstanceSet $NS/base is new. It selects 3 namespaces.",
		"3 would join, with a new instance: $NS-a, $NS-b, $NS-c", "3 would change: $NS-a/base", "create ConfigMap <instance>").Without("fail", "Warning")
	diffFiles(ns, set).Exits(1, "Warning: <stdin>:", "does not exist yet", "3 would fail", "TemplateNotFound")

	ns.Publish(spec, body)
	b.Instantiate("base", largeSize).Ready()
	c.Apply(instanceWith("name: base", "templateRef: {name: another}"))
	through, sent := ns.ProxyAPIServer()
	diffFiles(ns, set+framework.Manifest("Namespace", "name: $NS-new, labels: {"+framework.Tenant+"}", ""), through).Exits(1,
		"2 would join, with a new instance: $NS-a, $NS-new", "1 would join, by a takeover of its instance: $NS-b", "-  key: large\n+  key: small",
		"1 would not join: $NS-c\n      OwnershipConflict: TemplateInstance $NS-c/base already exists", "create ConfigMap $NS-new/base")
	assert.Contains(t, sent.String(), "/templateinstancesets?dryRun=All")
	for request := range strings.Lines(sent.String()) {
		assert.Regexp(t, `dryRun=All|/selfsubjectaccessreviews`, request)
	}

	ns.CLI(strings.Replace(set, "name: base", "name: base, namespace: $NS", 1)+instanceWith("name: base, namespace: $NS-a", "templateRef: {name: app, namespace: $NS}"),
		"diff -f -").Exits(1, "by a takeover of its instance: $NS-a, $NS-b", "Warning: TemplateInstance $NS-a/base: a set in the files would write it too")

	c.Instance("base").Remove()
	ns.ApplySet("base", "").Serves(3)
	diffFiles(ns, set).Exits(0, "is unchanged.", "3 would keep the instance as it is").Without("With Template")
	ns.Instantiate("own", "").Reaches("Ready=True/Reconciled")
	// This user may neither read sets nor act as the operator.
	publisher := ns.Actor("$NS-publisher").Name
	for _, resource := range []string{"secrets", "configmaps", "namespaces", "templateinstances.templates.v2.stakater.com", "templates.templates.v2.stakater.com"} {
		ns.Permit("", publisher, "get,list,watch,create,patch,delete,escalate", resource)
	}
	diffFiles(ns, setsOnly, "--as", publisher).Exits(1, "cannot act as the operator", "3 would stay the same: $NS-a/base", "1 would fail: $NS/own\n      NotInstantiable")

	edited := strings.Replace(framework.SetManifest("base", "overrides: [{namespaces: [$NS-a], parameters: [{name: size, value: huge}]}]\n"),
		"namespaceSelector: {", "namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [$NS-c]}], ", 1)
	diffFiles(ns, edited).Exits(1, "changes in spec.namespaceSelector, spec.overrides. It selects 2 namespaces.", "1 would get other values: $NS-a", "+  key: huge",
		"1 would leave, and lose the instance: $NS-c", "delete ConfigMap $NS-c/base", "release ConfigMap $NS-c/kept (it is kept)", "1 would keep the instance as it is: $NS-b")
	diffFiles(ns, strings.TrimSpace(edited)+"\n  prune: {maxPercent: 10}\n").Exits(1, "1 would not leave yet: $NS-c\n      PruneBlocked: 1 of 3").Without("delete ConfigMap")
	diffFiles(ns, strings.Replace(edited, "name: base", "name: base, annotations: {$P/deletion-policy: Orphan}", 1)+setsOnly).Exits(1,
		"1 would leave, and keep the instance: $NS-c", "1 would fail: $NS-c/base\n      NotInstantiable").Without("delete ConfigMap")
}

func TestDiffAndRolloutStatusFollowAStagedSet(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Staged("maxUnavailable: 1, waves: [{matchLabels: {ring: canary}}]")+takesSize, sizedByName)
	ns.Sibling("a", framework.Tenant)
	ns.Sibling("b", framework.Tenant, "ring: canary")
	ns.ApplySet("base", "").Serves(2)
	followSet(ns).Exits(0, "2/2 updated, 2 healthy, 0 failed: Complete\n")

	diffFiles(ns, framework.SetManifest("base", largeSize), "--summary").Exits(1, "2 would get other values", "2 would change: $NS-a/base, $NS-b/base",
		"Rollout, 1 at a time:\n  wave 1 (ring=canary), 1 instance: $NS-b/base\n  wave 2 (the rest), 1 instance: $NS-a/base").Without("===")
	ns.ApplySet("base", "parameters: [{name: unknown, value: 1}]")
	followSet(ns).Exits(1, "1/2 updated", "the rollout of TemplateInstanceSet $NS/base has halted", "$NS-b/base")
	ns.ApplySet("base", largeSize)
	followSet(ns).Exits(0, "2/2 updated, 2 healthy, 0 failed: Complete\n")
}
