package v1alpha1

import (
	"strings"
	"testing"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestTemplateThatRendersItselfStopsAtADepth(t *testing.T) {
	t.Parallel()
	const depth, refusal = 8, "nested only 8 deep"
	// Each instance renders one whose name is a letter longer.
	publishNested := func(ns *framework.Namespace, kind, spec string) {
		ns.Grant("templates.stakater.com", strings.ToLower(kind)+"s")
		publish(ns, "parameters: [{name: SELF, value: $NS}]\n"+manifests("{apiVersion: "+v1alpha1API+", kind: "+kind+
			", metadata: {name: '${SELF}a'}, spec: {template: $NS, parameters: [{name: SELF, value: '${SELF}a'}], "+spec+"}}"))
	}
	nameAt := func(level int) string { return "$NS" + strings.Repeat("a", level) }

	t.Run("TemplateInstance", func(t *testing.T) {
		ns := framework.Parallel(t)
		publishNested(ns, "TemplateInstance", "")
		root := instantiate(ns, "")
		defer root.Delete()
		awaitFailure(instance(ns, nameAt(depth)), "ErrorApplyingResources", refusal)
		awaitDeployed(instance(ns, nameAt(depth-1)))
		instance(ns, nameAt(depth+1)).AssertAbsent()
	})
	t.Run("by turns with the current API", func(t *testing.T) {
		ns := framework.Parallel(t)
		ns.Grant("templates.stakater.com", "templateinstances")
		publish(ns, "parameters: [{name: SELF, value: $NS}]\n"+manifests("{apiVersion: "+v2alpha1API+
			", kind: TemplateInstance, metadata: {name: '${SELF}a'}, spec: {templateRef: {name: app}}}"))
		ns.Publish(framework.Revert, header("TemplateInstance", "'{{ .instance.name }}a'")+
			"spec: {template: $NS, parameters: [{name: SELF, value: '{{ .instance.name }}a'}]}")
		root := instantiate(ns, "")
		defer root.Delete()
		awaitFailure(instance(ns, nameAt(depth)), "ErrorApplyingResources", refusal)
	})
	t.Run("ClusterTemplateInstance", func(t *testing.T) {
		ns := framework.Parallel(t)
		member(ns, "member")
		publishNested(ns, "ClusterTemplateInstance", "selector: {matchLabels: {fleet: $NS}}")
		root := instantiateInCluster(ns, "")
		defer root.Delete()
		ns.ObjectOf(v1alpha1API, "ClusterTemplateInstance", nameAt(depth)).Await(ready+".reason", "ErrorApplyingResources")
		ns.ObjectOf(v1alpha1API, "ClusterTemplateInstance", nameAt(depth+1)).AssertAbsent()
	})
}
