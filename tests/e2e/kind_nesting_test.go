package e2e

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

// nestedTyped renders an object of a kind for each letter, which it adds to its own name.
func nestedTyped(kind, letters string) (body string) {
	for _, letter := range letters {
		body += framework.TypedManifest(kind, "'{{ .instance.name }}"+string(letter)+"'", "")
	}
	return body
}

// publishNestedKind also lets the operator render objects of the kind, which publishing it does not.
func publishNestedKind(ns *framework.Namespace, template, kind, spec, body string) {
	ns.GrantKind(kind)
	ns.Grant(framework.KindGroup, strings.ToLower(kind)+"s", "create", "update", "delete")
	ns.PublishAs(template, "api: {group: "+framework.KindGroup+", kind: "+kind+"}\n"+spec, body).Reaches("APIPublished=True/Published")
}

// applyNestedRoot creates the WebApp "x". Deleting it at the end leaves no failing instances to retry.
func applyNestedRoot(ns *framework.Namespace) {
	root := ns.ApplyWebApp("x", "")
	ns.T.Cleanup(func() { _ = framework.Cluster.Client.Delete(context.WithoutCancel(ns.T.Context()), root.Stub()) })
}

func TestKindsThatRenderEachOtherStopAtADepth(t *testing.T) {
	ns := framework.Parallel(t)
	// Nothing repairs the marks in this mode.
	publishNestedKind(ns, "app", "WebApp", framework.Frozen, nestedTyped("Site", "a"))
	publishNestedKind(ns, "other", "Site", framework.Frozen, nestedTyped("WebApp", "a"))
	applyNestedRoot(ns)
	last := ns.Typed("WebApp", "x"+strings.Repeat("a", nestingDepth))
	last.Reaches(nestingRefused, "8 levels below TemplateInstance $NS/webapp-x,")

	// Whoever may edit the object gets no deeper by denying its parent.
	last.Patch("metadata: {annotations: {$P/instance-ref: null}}\nspec: {instance: {suspend: true}}")
	last.Patch("spec: {instance: null}")
	last.Reaches(nestingRefused)
	assert.Equal(t, nestingDepth+1, countNested(ns))
	last.Patch("metadata: {annotations: {$P/instance-ref: $NS/site-x" + strings.Repeat("a", nestingDepth-1) + "}}")
	ns.Typed("WebApp", "x").Delete()
	last.AwaitGone()
}

func TestAKindThatRendersSeveralOfItselfStopsSooner(t *testing.T) {
	ns := framework.Parallel(t)
	publishNestedKind(ns, "app", "WebApp", framework.Revert, nestedTyped("WebApp", "abcdefgh"))
	applyNestedRoot(ns)
	// The levels hold 1 and 8 objects, and the next would hold 64.
	for _, letter := range "abcdefgh" {
		ns.Typed("WebApp", "x"+string(letter)).Reaches(nestingRefused, "Template $NS/app leads to instances of itself", "limit of 50")
	}
	assert.Equal(t, 1+8, countNested(ns))
	ns.Typed("WebApp", "x").Reaches("Healthy=False/Degraded", "WebApp $NS/xa: the instance renders further instances")
}

func TestAStepWaitsForTheHealthOfARenderedTypedObject(t *testing.T) {
	ns := framework.Parallel(t)
	publishNestedKind(ns, "app", "WebApp", framework.Revert, framework.Deployment("name: web", "web", 1, framework.OneContainer))
	ns.PublishAs("parent", framework.Revert, framework.TypedManifest("WebApp", "shop", "")+framework.ConfigMaps(inStep("after", "1")))
	ns.Apply(framework.Manifest("TemplateInstance", "name: parent", "spec: {templateRef: {name: parent}}"))

	// The WebApp is Ready, which is all that kstatus would look at.
	parent := ns.Instance("parent")
	parent.Reaches(appliedWaiting, "step 1 waits for WebApp $NS/shop in step 0: Deployment $NS/web")
	ns.Typed("WebApp", "shop").Reaches("Ready=True/Reconciled")
	ns.ConfigMap("after").AssertAbsent()
	ns.RunDeploymentController()
	parent.Reaches("Healthy=True/Healthy")
	ns.ConfigMap("after").AssertAlive()
}

func TestALoopThroughATypedObjectIsSlowedDown(t *testing.T) {
	ns := framework.Parallel(t)
	publishNestedKind(ns, "app", "WebApp", framework.Revert+`parameters: [{name: last, value: "0"}]
status: {fields: [{path: next, value: "{{ add1 (atoi .parameters.last) }}"}]}`, framework.ConfigMaps("a"))
	ns.PublishAs("parent", framework.Revert+`parameters: [{name: next, value: "0"}]`, framework.TypedManifest("WebApp", "shop", `last: "{{ .parameters.next }}"`))
	ns.Apply(framework.Manifest("TemplateInstance", "name: parent", `spec:
  templateRef: {name: parent}
  parameters:
    - name: next
      defaultValue: "0"
      valueFrom: {objectFieldRef: {apiVersion: `+framework.KindGroup+`/v1, kind: WebApp, name: shop, jsonPath: .status.next}}`))
	removeLoopAtEnd(t, ns.Instance("parent"))
	ns.Instance("parent").Reaches(loopSlowed, "TemplateInstance $NS/webapp-shop")
}
