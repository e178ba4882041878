package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func followSet(ns *framework.Namespace, name string) framework.Result {
	ns.T.Helper()
	return ns.CLI("", "rollout status tis/"+name+" -n $NS --timeout="+framework.Timeout.String())
}

func TestTreeAndRolloutStatusKnowASet(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert+framework.Anywhere+takesSize, sizedByName)
	ns.Sibling("a", framework.Tenant)
	ns.Sibling("b", framework.Tenant)
	ns.ApplySet("base", "")
	followSet(ns, "base").Exits(0, "[####################] 2/2 updated, 2 healthy, 0 failed: Complete\n")

	assert.Equal(t, ns.Expand(`TemplateInstanceSet $NS/base     Healthy      Template $NS/app, 2 namespaces
├── TemplateInstance $NS-a/base  Healthy      Template $NS/app
│   └── ConfigMap $NS-a/base     Healthy
└── TemplateInstance $NS-b/base  Healthy      Template $NS/app
    └── ConfigMap $NS-b/base     Healthy
`), ns.CLI("", "tree tis/base -n $NS").Exits(0).Stdout)
	assert.Equal(t, "tis/base\n:4\n", ns.CLI("", "__complete tree -n $NS tis/").Stdout)

	viewer := ns.Actor("$NS-viewer")
	ns.Permit(ns.Name+"-a", viewer.Name, "get", "templateinstances.templates.v2.stakater.com")
	ns.CLI("", "tree base -n $NS-a --as "+viewer.Name).Exits(0, "Template $NS/app, kept by TemplateInstanceSet $NS/base")

	ns.ApplySet("base", "parameters: [{name: unknown, value: 1}]")
	followSet(ns, "base").Exits(1, "the rollout of TemplateInstanceSet $NS/base has failed", `parameter "unknown"`)
	// The failures of the values before must not count against the edit that mends them.
	ns.ApplySet("base", largeSize)
	followSet(ns, "base").Exits(0, "2/2 updated")

	c := ns.Sibling("c")
	c.Apply(instanceWith("name: base", "templateRef: {name: another}"))
	c.Self().Patch("metadata: {labels: {" + framework.Tenant + "}}")
	framework.Set{Object: ns.Object("TemplateInstanceSet", "base")}.Reaches("Ready=False/OwnershipConflict")
	ns.Permit(ns.Name, viewer.Name, "get", "templateinstancesets.templates.v2.stakater.com")
	ns.CLI("", "tree tis/base -n $NS --as "+viewer.Name).Exits(0, "you may not list its instances", "TemplateInstance $NS-c/base  Failed       OwnershipConflict")

	ns.CLI("", "rollout status base -n $NS").Exits(1, "there is no Template $NS/base")
	ns.CLI("", "rollout status tis/app -n $NS").Exits(1, "there is no TemplateInstanceSet $NS/app")
	ns.CLI("", "rollout pause tis/base -n $NS").Exits(1, "give the name of one Template,")
}
