package e2e

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

const (
	loopSlowed = "Synced=False/FeedbackLoop"
	loopOver   = "Synced=True/SyncActive"
	// loopFreeLaps is how many laps the docs give a loop to come to rest.
	loopFreeLaps = 20
	loopCount    = ".status.outputs.count.next"
)

// publishLoopCounter publishes a Template whose ConfigMap and output hold next, which may use the number $n.
func publishLoopCounter(ns *framework.Namespace, next string) {
	ns.Publish(framework.Revert+`parameters: [{name: last, value: "0"}]
outputs:
  - name: counter
    from: {apiVersion: v1, kind: ConfigMap, name: "{.instance.name}"}
    keyTemplate: next
    fields: [{name: count, jsonPath: "{.data.key}"}]`,
		"{{ $n := atoi .parameters.last }}\n"+framework.ConfigMap("'{{ .instance.name }}'", "'{{ "+next+" }}'"))
}

func readsLoopCountOf(instance string) string {
	return framework.Sourced(framework.FromObjectField("last", "TemplateInstance", "name: "+instance, loopCount) + `, defaultValue: "0"`)
}

// removeLoopAtEnd keeps a loop that a failed test leaves behind from holding up the others' Settle.
func removeLoopAtEnd(t *testing.T, member framework.Instance) {
	t.Cleanup(func() { _ = framework.Cluster.Client.Delete(context.WithoutCancel(t.Context()), member.Stub()) })
}

func TestInstanceThatReadsItselfIsSlowedDown(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]string{
		"its output":  readsLoopCountOf("app"),
		"its object":  framework.Sourced(framework.FromConfigMapKey("last", "app") + `, defaultValue: "0"`),
		"its version": framework.Sourced(framework.FromObjectField("last", "TemplateInstance", "name: app", ".metadata.resourceVersion")),
	} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			publishLoopCounter(ns, "add1 $n")
			app := ns.Instantiate("app", spec)
			removeLoopAtEnd(t, app)
			status := app.Reaches(loopSlowed, "its own status or objects", "slowed down", "valueFrom")
			assert.EqualValues(t, "Ready", status.Phase)

			// It is slowed and not stopped, and the manager finds time to rest.
			ns.ConfigMap("app").AwaitChange(".data.key", ns.ConfigMap("app").Field(".data.key"))
			ns.Settle()

			ns.Instantiate("app", `parameters: [{name: last, value: "-2"}]`).Reaches(loopOver)
			ns.ConfigMap("app").AssertField(".data.key", "-1")
		})
	}
}

func TestInstancesThatReadEachOtherAreSlowedDown(t *testing.T) {
	t.Parallel()
	for _, size := range []int{2, 3} {
		t.Run(strconv.Itoa(size), func(t *testing.T) {
			ns := framework.Parallel(t)
			publishLoopCounter(ns, "add1 $n")
			name := func(i int) string { return fmt.Sprint("member-", i%size) }
			for i := range size {
				removeLoopAtEnd(t, ns.Instantiate(name(i), readsLoopCountOf(name(i+1))))
			}
			onlooker := ns.Instantiate("onlooker", readsLoopCountOf(name(0)))
			for i := range size {
				ns.Instance(name(i)).Reaches(loopSlowed, "TemplateInstance "+ns.Instance(name(i+1)).Ref())
			}
			ns.Settle()
			assert.Contains(t, framework.Summaries(onlooker.Ready().Conditions), loopOver, "it is no part of the loop")

			// Mending one member mends them all.
			ns.Instantiate(name(0), "")
			for i := range size {
				ns.Instance(name(i)).Reaches(loopOver)
			}
			ns.Instance(name(1)).Await(loopCount, strconv.Itoa(size))
		})
	}
}

func TestLoopThroughAParentsOutputsIsSlowedDown(t *testing.T) {
	ns := framework.Parallel(t)
	publishLoopCounter(ns, "add1 $n")
	ns.PublishAs("parent", framework.Revert+`outputs:
  - name: counter
    from: {apiVersion: templates.v2.stakater.com/v2alpha1, kind: TemplateInstance, name: child}
    keyTemplate: next
    fields: [{name: count, jsonPath: "{`+loopCount+`}"}]`,
		framework.Manifest("TemplateInstance", "name: child", "spec:\n"+framework.Indent("templateRef: {name: app}\n"+readsLoopCountOf("parent"))))
	ns.Apply(framework.Manifest("TemplateInstance", "name: parent", "spec: {templateRef: {name: parent}}"))
	removeLoopAtEnd(t, ns.Instance("parent"))
	ns.Instance("child").Reaches(loopSlowed, "TemplateInstance $NS/parent")
	ns.Settle()
}

func TestChangesThatComeToRestAreNotSlowedDown(t *testing.T) {
	ns := framework.Parallel(t)
	slowed := ns.RecordLog("$NS", "FeedbackLoop")
	ns.Publish(framework.Revert+"parameters: [{name: last}, {name: echo, value: none, exposeInStatus: true}]",
		framework.ConfigMap("'{{ .instance.name }}'", "'{{ .parameters.last }}'"))
	ns.Apply(framework.ConfigMap("source", "start"))
	// Each change goes down a chain, and once around a loop at its head.
	ns.Instantiate("first", framework.Sourced(framework.FromConfigMapKey("last", "source"), framework.FromConfigMapKey("echo", "second")+framework.OrDefault))
	ns.Instantiate("second", framework.Sourced(framework.FromConfigMapKey("last", "first")))
	ns.Instantiate("third", framework.Sourced(framework.FromConfigMapKey("last", "second")))
	for i := range loopFreeLaps + 5 {
		value := fmt.Sprint("edit-", i)
		ns.Apply(framework.ConfigMap("source", value))
		ns.ConfigMap("third").Await(".data.key", value)
		ns.Instance("first").Await(`.status.resolvedParameters[?(@.name=="echo")].value`, value)
	}
	ns.Settle()
	require.Empty(t, slowed())
	for _, name := range []string{"first", "second", "third"} {
		assert.Contains(t, framework.Summaries(ns.Instance(name).Ready().Conditions), loopOver)
	}
}

func TestOutputsDoNotFollowAnInstanceThatOwnsTheirOwn(t *testing.T) {
	t.Parallel()
	for name, adopts := range map[string]map[string]string{"itself": {"a": "a"}, "each other": {"a": "b", "b": "a"}} {
		t.Run(name, func(t *testing.T) {
			ns := framework.Parallel(t)
			ns.Publish(framework.Revert+`adopt: true
outputs:
  - name: adopted
    from: {apiVersion: templates.v2.stakater.com/v2alpha1, kind: TemplateInstance, name: "{.instance.labels.adopts}"}
    fields: [{name: version, jsonPath: "{.metadata.resourceVersion}"}]`,
				framework.Manifest("TemplateInstance", "name: '{{ .instance.labels.adopts }}'", "spec: {templateRef: {name: app}}"))
			for adopter := range adopts {
				ns.Instantiate(adopter, "")
				removeLoopAtEnd(t, ns.Instance(adopter))
			}
			for adopter, adopted := range adopts {
				ns.Instance(adopter).Patch("metadata: {labels: {adopts: " + adopted + "}}")
			}
			for adopter, adopted := range adopts {
				ns.Instance(adopted).Await(framework.Annotation("instance-ref"), "$NS/"+adopter)
				ns.Instance(adopter).Reaches("OutputsResolved=False/OutputResolutionFailed")
			}
			ns.Settle()
			version := ns.Instance("a").Version()
			ns.Settle()
			assert.Equal(t, version, ns.Instance("a").Version())
		})
	}
}
