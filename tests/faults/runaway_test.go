package faults

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/chartserver"
)

const endless = `{{ range 9000000000000000000 }}{{ end }}`

var engines = []string{"go", "v3", "v4"}

// pair returns an instance, and the manifests of it and of a Template with the same name.
func pair(namespace, name string, spec tree) (id, string) {
	at := id{"TemplateInstance", namespace, name}
	return at, id{"Template", namespace, name}.withSpec(spec) + "\n---\n" + at.withSpec(tree{"templateRef": tree{"name": name}})
}

func deploy(t *testing.T, namespace, name string, spec tree) id {
	t.Helper()
	at, manifests := pair(namespace, name, spec)
	require.NoError(t, apply(t.Context(), namespace, manifests))
	return at
}

// deployText has an engine run text. The Template's own dry run skips it.
func deployText(t *testing.T, namespace, name, engine, text string) id {
	t.Helper()
	const definitions = `{{ define "again" }}{{ template "again" }}{{ end }}`
	name += "-" + engine
	if engine == "go" {
		return deploy(t, namespace, name, tree{"gotemplate": definitions + `{{ if ne .instance.name "dry-run" }}` + text + "{{ end }}"})
	}
	chart := namespace + "-" + name
	require.NoError(t, serveChart(chart, map[string]string{
		"templates/a.yaml": definitions + `{{ if ne .Release.Name "dry-run" }}` + text + "{{ end }}",
	}))
	return deploy(t, namespace, name, tree{"helm": helmSpec(engine, chart, "")})
}

// condition returns one as in "False: its message", or "" if the object has none of that type.
func condition(t *testing.T, at id, conditionType string) string {
	t.Helper()
	u := at.stub()
	require.NoError(t, framework.Cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(u), u))
	conditions, _, _ := unstructured.NestedSlice(u.Object, "status", "conditions")
	for _, item := range conditions {
		if c, _ := item.(tree); c["type"] == conditionType {
			return fmt.Sprint(c["status"], ": ", c["message"])
		}
	}
	return ""
}

func awaitCondition(t *testing.T, at id, conditionType, status, fragment string) {
	t.Helper()
	framework.Eventually(t, func() error {
		if got := condition(t, at, conditionType); !strings.HasPrefix(got, status) || !strings.Contains(got, fragment) {
			return fmt.Errorf("%s has %s=%q, not %s with %q", at, conditionType, got, status, fragment)
		}
		return nil
	})
}

// assertNeighbourIsServed has a Template elsewhere published, instantiated, edited, drifted from and deleted.
func assertNeighbourIsServed(t *testing.T) {
	t.Helper()
	s := newScenario(t, 2)
	require.NoError(t, errors.Join(s.begin(t.Context()), s.awaitInvariants(t.Context())))
	require.NoError(t, errors.Join(s.editSource(t.Context()), s.drift(t.Context()), s.end(t.Context(), false), s.awaitInvariants(t.Context())))
}

// deleteAll keeps a namespace's Templates from running away again under a later test's manager.
func deleteAll(t *testing.T, namespace string) {
	t.Helper()
	for _, kind := range []string{"TemplateInstance", "Template"} {
		require.NoError(t, framework.Cluster.Client.DeleteAllOf(t.Context(), id{kind: kind}.stub(), client.InNamespace(namespace)))
	}
	framework.Eventually(t, func() error {
		left := &unstructured.UnstructuredList{Object: tree{"apiVersion": group + "/v2alpha1", "kind": "TemplateList"}}
		if err := framework.Cluster.Client.List(t.Context(), left, client.InNamespace(namespace)); err != nil || len(left.Items) == 0 {
			return err
		}
		return fmt.Errorf("%d Templates are left", len(left.Items))
	})
}

func TestMemoryHungryTemplatesFailAloneAndLeaveTheManagerSmall(t *testing.T) {
	const limit, peak = 96 << 20, "go_memstats_sys_bytes"
	// The manager collects its garbage as it does in a pod.
	t.Setenv("GOGC", "")
	m := framework.Cluster.RunManager(t, fmt.Sprint("--render-memory=", limit), "--max-chart-unpacked-size=8Mi")
	namespace, before := framework.NewNamespace(t).Name, m.Metric(t, peak)
	repository.Add("bomb", "1.0.0", chartserver.Bomb())

	wanted := map[id]string{}
	for _, engine := range engines {
		for _, c := range []struct{ name, text, want string }{
			{"recursion", `{{ template "again" }}`, "recursion"},
			{"doubling", `{{ $s := "x" }}{{ range 40 }}{{ $s = print $s $s }}{{ end }}`, "--render-memory"},
			{"repeat", `{{ repeat 4000000000 "x" | len }}`, "--render-memory"},
			{"until", `{{ until 2000000000 | len }}`, "--render-memory"},
		} {
			wanted[deployText(t, namespace, c.name, engine, c.text)] = c.want
		}
		if engine != "go" {
			wanted[deploy(t, namespace, "bomb-"+engine, tree{"helm": helmSpec(engine, "bomb", "")})] = "--max-chart-unpacked-size"
			awaitCondition(t, id{"Template", namespace, "bomb-" + engine}, "Valid", "False", "--max-chart-unpacked-size")
		}
	}
	assertNeighbourIsServed(t)
	for at, want := range wanted {
		awaitCondition(t, at, "Rendered", "False", want)
	}
	growth := m.Metric(t, peak) - before
	t.Logf("the manager mapped %.0f MiB more", growth/(1<<20))
	assert.Less(t, growth, float64(limit), "all of them together cost the manager less than one is allowed")
	deleteAll(t, namespace)
}

func TestLargeRendersAreAppliedOneAtATime(t *testing.T) {
	// Each render counts for over half of this.
	framework.Cluster.RunManager(t, "--render-memory=96Mi")
	namespace := framework.NewNamespace(t).Name
	template, target := id{"Template", namespace, "app"}, namespace+"-target"
	require.NoError(t, apply(t.Context(), namespace, template.withSpec(tree{"gotemplate": `{{ range until 8 }}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: {{ $.instance.name }}-{{ . }}, namespace: ` + target + `}
spec: {list: [{{ repeat 14000 "{}," }}]}
{{ end }}`})))
	names := []string{"a", "b", "c"}
	for _, name := range names {
		require.NoError(t, apply(t.Context(), namespace, id{"TemplateInstance", namespace, name}.withSpec(tree{"templateRef": tree{"name": "app"}})))
	}
	for _, name := range names {
		awaitCondition(t, id{"TemplateInstance", namespace, name}, "Applied", "False", target)
	}
	// The namespace enqueues all of them at once, and their renders are cached.
	require.NoError(t, framework.Cluster.Client.Create(t.Context(), id{kind: "Namespace", name: target}.stub()))
	for _, name := range names {
		awaitCondition(t, id{"TemplateInstance", namespace, name}, "Ready", "True", "")
	}

	requests, err := framework.Cluster.Audit.Requests()
	require.NoError(t, err)
	var writers []string
	for _, r := range requests {
		if r.Namespace == target && r.Code == http.StatusCreated && !r.Query.Has("dryRun") {
			writers = append(writers, r.Name[:1])
		}
	}
	require.Len(t, writers, 24)
	assert.LessOrEqual(t, len(slices.Compact(writers)), len(names)+1, "one turn each, and a second for one that was under way")
	deleteAll(t, namespace)
}

func TestEndlessLoopsMeetTheTimeLimit(t *testing.T) {
	framework.Cluster.RunManager(t, "--render-timeout=500ms")
	namespace := framework.NewNamespace(t).Name
	var looping []id
	for _, engine := range engines {
		looping = append(looping, deployText(t, namespace, "loop", engine, endless))
	}
	for _, at := range looping {
		awaitCondition(t, at, "Rendered", "False", "--render-timeout")
	}
	deleteAll(t, namespace)
}

func TestOneNamespaceCannotOccupyEveryWorker(t *testing.T) {
	// No loop ends while the test lasts, so whatever else is done was done beside them.
	framework.Cluster.RunManager(t, "--render-timeout=1h", "--render-workers=2", "--workers=4")
	namespace := framework.NewNamespace(t).Name
	var looping []id
	// Admission gives each Template's dry run a moment, so they are published side by side.
	var publishing errgroup.Group
	for i := range 50 {
		name, engine := fmt.Sprint("loop-", i), engines[i%len(engines)]
		spec := tree{"gotemplate": endless + "# " + name}
		if engine != "go" {
			require.NoError(t, serveChart(name, map[string]string{"templates/a.yaml": endless}))
			spec = tree{"helm": helmSpec(engine, name, "")}
		}
		at, manifests := pair(namespace, name, spec)
		looping = append(looping, at)
		publishing.Go(func() error { return apply(t.Context(), namespace, manifests) })
	}
	require.NoError(t, publishing.Wait())
	assertNeighbourIsServed(t)
	for _, at := range looping {
		assert.NotRegexp(t, "^(True|False)", condition(t, at, "Rendered"), at)
		assert.Empty(t, condition(t, id{"Template", namespace, at.name}, "Valid"), at)
	}
	deleteAll(t, namespace)
}
