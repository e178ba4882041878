package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	nestingRefused = "Rendered=False/NestingLimitExceeded"
	nestingDepth   = 8
)

// nestedInstances renders an instance of a Template for each letter, which it adds to its own name.
func nestedInstances(template, letters string) (body string) {
	for _, letter := range letters {
		body += framework.Manifest("TemplateInstance", "name: '{{ .instance.name }}"+string(letter)+"'", "spec: {templateRef: {name: "+template+"}}")
	}
	return body
}

// instantiateNested creates the instance "x". Deleting it at the end leaves no failing instances to retry.
func instantiateNested(ns *framework.Namespace) framework.Instance {
	root := ns.Instantiate("x", "")
	ns.T.Cleanup(func() { _ = framework.Cluster.Client.Delete(context.WithoutCancel(ns.T.Context()), root.Stub()) })
	return root
}

func countNested(ns *framework.Namespace) int {
	list := &v2alpha1.TemplateInstanceList{}
	require.NoError(ns.T, framework.Cluster.Client.List(ns.T.Context(), list, client.InNamespace(ns.Name)))
	return len(list.Items)
}

func nestedAt(ns *framework.Namespace, depth int) framework.Instance {
	return ns.Instance("x" + strings.Repeat("a", depth))
}

func TestTemplateThatRendersItselfStopsAtADepth(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]string{"directly": "app", "through another Template": "other"} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Publish(framework.Revert, nestedInstances(next, "a"))
			ns.PublishAs("other", framework.Revert, nestedInstances("app", "a"))
			root := instantiateNested(ns)
			nestedAt(ns, nestingDepth).Reaches(nestingRefused, "8 levels below TemplateInstance $NS/x,", "Template $NS/app")
			nestedAt(ns, nestingDepth-1).Ready()
			ns.Settle()
			assert.Equal(t, nestingDepth+1, countNested(ns))

			root.Delete()
			nestedAt(ns, nestingDepth).AwaitGone()
		})
	}
}

func TestEditedMarksGetNoInstanceDeeper(t *testing.T) {
	ns := framework.Parallel(t)
	// Nothing repairs the marks in this mode.
	ns.Publish(framework.Frozen, nestedInstances("app", "a"))
	instantiateNested(ns)
	last := nestedAt(ns, nestingDepth)
	last.Reaches(nestingRefused)

	tenant := ns.Editor("tenant")
	for round, marks := range []string{
		"annotations: {$P/instance-ref: $NS/x}",
		"annotations: {$P/instance-ref: null, $P/object: null}, labels: null",
	} {
		for depth := 1; depth <= nestingDepth; depth++ {
			require.NoError(t, tenant.TryPatch(nestedAt(ns, depth).Object, "metadata: {"+marks+"}"))
		}
		// A new generation shows that the instance has been judged again.
		require.NoError(t, tenant.TryPatch(last.Object, "spec: {suspend: true}"))
		require.NoError(t, tenant.TryPatch(last.Object, "spec: {suspend: false}"))
		last.Reaches(nestingRefused)
		assert.Equal(t, nestingDepth+1, countNested(ns), fmt.Sprint("round ", round))
	}
}

func TestTemplateThatRendersSeveralOfItselfStopsSooner(t *testing.T) {
	ns := framework.Parallel(t)
	ns.Publish(framework.Revert, nestedInstances("app", "abcd"))
	instantiateNested(ns)
	// The levels hold 1, 4 and 16 instances, and the next would hold 64.
	for _, first := range "abcd" {
		for _, second := range "abcd" {
			ns.Instance("x"+string(first)+string(second)).Reaches(nestingRefused, "Template $NS/app leads to instances of itself", "limit of 50")
		}
	}
	assert.Equal(t, 1+4+16, countNested(ns))
}
