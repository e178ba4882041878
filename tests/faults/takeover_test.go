package faults

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
)

// shortenLease spares a test most of the wait for a dead leader's Lease.
func shortenLease(t *testing.T) {
	t.Helper()
	shorter := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"leaseDurationSeconds": 1}}`))
	require.NoError(t, client.IgnoreNotFound(framework.Cluster.Client.Patch(t.Context(), leaseStub(), shorter)))
}

func startLeader(t *testing.T, flags ...string) *framework.Manager {
	t.Helper()
	require.NoError(t, freeLease(t.Context())) // An earlier test's leader may still hold it.
	leader := framework.Cluster.RunManager(t, append(flags, "--leader-elect")...)
	// A replica is ready before it leads, and until then the webhooks go to an earlier test's manager.
	framework.AwaitAdmission(t)
	return leader
}

// awaitCompared waits until the manager has found this many objects to match their render.
func awaitCompared(t *testing.T, m *framework.Manager, objects int) {
	t.Helper()
	framework.Eventually(t, func() error {
		if compared := m.Metric(t, "template_operator_applies_skipped_total"); int(compared) < objects {
			return fmt.Errorf("the manager has compared %v of %d objects", compared, objects)
		}
		return nil
	})
}

// settings gives each instance a ConfigMap of its own name.
func settings(value string) string {
	return `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .instance.name }}"}, data: {value: ` + value + `}}`
}

// withValue names the ConfigMaps of a namespace that have a value.
func withValue(t *testing.T, namespace, value string) (names []string) {
	t.Helper()
	var list corev1.ConfigMapList
	require.NoError(t, framework.Cluster.Client.List(t.Context(), &list, client.InNamespace(namespace)))
	for _, c := range list.Items {
		if c.Data["value"] == value {
			names = append(names, c.Name)
		}
	}
	return names
}

func awaitValue(t *testing.T, namespace, value string, atLeast int) {
	t.Helper()
	framework.Eventually(t, func() error {
		if names := withValue(t, namespace, value); len(names) < atLeast {
			return fmt.Errorf("only %v have the value %q", names, value)
		}
		return nil
	})
}

// awaitRepair edits a ConfigMap of settings, and waits for its value to come back.
func awaitRepair(t *testing.T, namespace, name, value string) {
	t.Helper()
	edit := client.RawPatch(types.MergePatchType, []byte(`{"data": {"value": "drifted"}}`))
	require.NoError(t, framework.Cluster.Client.Patch(t.Context(), id{"ConfigMap", namespace, name}.stub(), edit))
	framework.Eventually(t, func() error {
		if !slices.Contains(withValue(t, namespace, value), name) {
			return fmt.Errorf("ConfigMap %s does not have the value %q", name, value)
		}
		return nil
	})
}

func TestStandbyTakesOverFromAKilledLeaderAndRewritesNothing(t *testing.T) {
	ctx := t.Context()
	leader := startLeader(t)
	// A chart under a rollout, and a Go template. Both have a generated password.
	scenarios := []*scenario{newScenario(t, 5), newScenario(t, 4)}
	namespace := framework.NewNamespace(t).Name
	awaitCondition(t, deploy(t, namespace, "empty", tree{"gotemplate": "# nothing"}), "Ready", "True", "")
	// The standby starts before the scenarios, so all that it knows of them comes from its watches.
	standby := framework.Cluster.RunManager(t, "--leader-elect")
	for _, s := range scenarios {
		require.NoError(t, s.begin(ctx))
	}
	objects := 0
	for _, s := range scenarios {
		require.NoError(t, s.awaitInvariants(ctx))
		objects += len(s.expected())
	}

	leader.Kill()
	writes := func() int {
		return network.writesTo(scenarios[0].home, scenarios[0].guest, scenarios[1].home, scenarios[1].guest)
	}
	before := writes()
	shortenLease(t)

	deleteAll(t, namespace)
	awaitCompared(t, standby, objects)
	standby.AwaitIdle(t)
	assert.Equal(t, before, writes())
	for _, s := range scenarios {
		require.NoError(t, errors.Join(s.end(ctx, false), s.awaitInvariants(ctx)))
	}
}

func TestStandbyTakesOverARolloutWithinItsBudget(t *testing.T) {
	const size, budget = 12, 3
	leader := startLeader(t)
	namespace := framework.NewNamespace(t).Name
	template := id{"Template", namespace, "app"}
	publish := func(value string, minReadySeconds int) {
		require.NoError(t, apply(t.Context(), namespace, template.withSpec(tree{
			"gotemplate": settings(value), "sync": tree{"mode": "revert"},
			"rollout": tree{"maxUnavailable": budget, "minReadySeconds": minReadySeconds, "progressDeadlineSeconds": 7200},
		})))
	}
	member := func(i int) id { return id{"TemplateInstance", namespace, fmt.Sprintf("app-%02d", i)} }
	publish("old", 0)
	for i := range size {
		require.NoError(t, apply(t.Context(), namespace, member(i).withSpec(tree{"templateRef": tree{"name": "app"}})))
		awaitCondition(t, member(i), "Healthy", "True", "")
	}
	standby := framework.Cluster.RunManager(t, "--leader-elect")
	awaitCondition(t, template, "RolledOut", "True", "")

	// No instance becomes available while the test lasts, so the first to move keep the whole budget.
	publish("new", 3600)
	awaitValue(t, namespace, "new", 1)
	leader.Kill()
	shortenLease(t)

	awaitValue(t, namespace, "new", budget)
	for i := budget; i < size; i++ {
		awaitRepair(t, namespace, member(i).name, "old")
	}
	standby.AwaitIdle(t)
	assert.Equal(t, []string{"app-00", "app-01", "app-02"}, withValue(t, namespace, "new"))

	publish("new", 0)
	awaitValue(t, namespace, "new", size)
	awaitCondition(t, template, "RolledOut", "True", "")
	deleteAll(t, namespace)
}

func TestRestartRewritesNoStatusWhileItsFieldsAreSlow(t *testing.T) {
	first := framework.Cluster.RunManager(t, "--render-timeout=2s")
	namespace := framework.NewNamespace(t).Name
	spec := tree{"gotemplate": settings("old"), "sync": tree{"mode": "revert"}, "status": tree{"fields": []tree{{"path": "never", "value": endless}}}}
	app := deploy(t, namespace, "app", spec)
	awaitCondition(t, app, "StatusFieldsResolved", "False", "--render-timeout")
	first.Kill()

	awaitCompared(t, framework.Cluster.RunManager(t, "--render-timeout=1h", "--render-workers=3"), 1)
	// A reconcile that waits for its fields holds up the next, so the repair shows that the wait is over.
	awaitRepair(t, namespace, app.name, "old")
	assert.Regexp(t, "^False", condition(t, app, "StatusFieldsResolved"))

	spec["gotemplate"] = settings("new")
	deploy(t, namespace, "app", spec)
	awaitCondition(t, app, "StatusFieldsResolved", "Unknown", "being evaluated")
	deleteAll(t, namespace)
}
