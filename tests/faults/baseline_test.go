package faults

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestWatchesAndGoroutinesReturnToTheirBaseline(t *testing.T) {
	// Connections come and go, each with a few goroutines. A leak would have one for each instance.
	const fleetSize, slack = 24, 10
	m := framework.Cluster.RunManager(t, "--render-workers=1")
	usage := func() [3]int {
		return [3]int{int(network.watches.Load()), int(m.Metric(t, "template_operator_watches")), int(m.Metric(t, "go_goroutines"))}
	}
	// An instance with no objects shows that the controllers run, and starts the one render worker.
	namespace := framework.NewNamespace(t).Name
	awaitCondition(t, deploy(t, namespace, "empty", tree{"gotemplate": "# nothing"}), "Ready", "True", "")
	baseline := usage()

	template := &templateModel{id: id{"Template", namespace, "app"}, engine: "go", mode: "strict", password: true, parts: map[string]part{
		"p": {kind: "ConfigMap", text: "one"}, "q": {kind: "Widget", text: "one"},
	}}
	require.NoError(t, apply(t.Context(), namespace, template.manifest()))
	var fleet []id
	for i := range fleetSize {
		at := id{"TemplateInstance", namespace, fmt.Sprint("member-", i)}
		require.NoError(t, apply(t.Context(), namespace, at.withSpec(tree{
			"templateRef": tree{"name": template.name},
			"parameters":  []tree{{"name": "colour", "defaultValue": "red", "valueFrom": tree{"secretKeyRef": tree{"name": at.name, "key": "a"}}}},
		})))
		fleet = append(fleet, at)
	}
	for _, at := range fleet {
		awaitCondition(t, at, "Ready", "True", "")
	}
	for i, busy := range usage() {
		assert.GreaterOrEqual(t, busy, baseline[i]+fleetSize, "each instance watches a source of its own")
	}

	deleteAll(t, namespace)
	framework.Eventually(t, func() error {
		if now := usage(); now[0] > baseline[0] || now[1] > baseline[1] || now[2] > baseline[2]+slack {
			return fmt.Errorf("open watches, shared watches and goroutines number %v, and were %v", now, baseline)
		}
		return nil
	})
}
