//go:build upgrade

// Package upgrade tests that users can move from each released version to this checkout. It builds the
// release from git history. Run it with `make test-upgrade`.
//
// One test lets the released manager store one of everything, and then has today's manager take over.
// Another compares the CRDs, commands, flags and Go API of the two versions.
package upgrade

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// scenario is what one feature has stored under the released manager.
type scenario struct {
	name string
	ns   *framework.Namespace
	// repaired holds a ConfigMap or Secret of every instance that repairs drift.
	repaired []framework.Object
	// edit changes the scenario under today's manager, and checks the outcome.
	edit func(ns *framework.Namespace)
	// owners holds the instances and then the Templates, in the order in which a user deletes them.
	owners []framework.Object
}

// scenarios creates each scenario in a namespace of its own. When the operator comes to store something
// new, add a scenario together with the first release that stores it.
var scenarios = map[string]func(ns *framework.Namespace) scenario{
	"generated values":                 generatedValues,
	"strict instance":                  strictInstance,
	"frozen instance":                  frozenInstance,
	"chart on Helm 3":                  func(ns *framework.Namespace) scenario { return chartWithHooks(ns, "v3") },
	"chart on Helm 4":                  func(ns *framework.Namespace) scenario { return chartWithHooks(ns, "v4") },
	"chart that was upgraded":          upgradedChart,
	"halted rollout":                   haltedRollout,
	"paused rollout of a chart":        pausedChartRollout,
	"expired Job":                      expiredJob,
	"fan-out":                          fanOut,
	"v1alpha1 TemplateInstance":        v1alpha1Instance,
	"v1alpha1 ClusterTemplateInstance": v1alpha1ClusterInstance,
	"v1alpha1 instances without sync":  v1alpha1WithoutSync,
}

func TestTodaysManagerTakesOverFromARelease(t *testing.T) {
	forEachRelease(t, func(t *testing.T, released, current build) {
		framework.Cluster = framework.NewEnvironment(t, framework.Config{
			Binary: released.binary, ConfigDir: filepath.Join(released.root, "config"), V1alpha1: true,
			// The exemption lets the test cause drift under strict mode too.
			Flags: []string{"--strict-exempt=admin"},
		})
		control := framework.Serial(t)
		framework.AwaitAdmission(t)
		control.Grant("rbac.authorization.k8s.io", "clusterroles")
		all := createScenarios(t)
		control.Settle()
		control.TerminateManager()

		before, start := all.snapshot(t), len(framework.AllRequests(t))
		all.markStatuses(t)
		framework.Cluster.Binary, framework.Cluster.ConfigDir = current.binary, filepath.Join(current.root, "config")
		require.NoError(t, framework.Cluster.Install(t.Context()))
		control.StartManager()
		all.awaitMarksGone(t)
		awaitChartDigests(t)
		control.Settle()

		t.Run("the takeover changes nothing", func(t *testing.T) {
			assert.Empty(t, describe(all.writesSince(t, start)), "the requests of today's manager")
			assert.Equal(t, before, all.snapshot(t))
		})
		repairing := slices.DeleteFunc(slices.Clone(all), func(s scenario) bool { return len(s.repaired) == 0 })
		repairing.run(t, "drift is repaired", scenario.checkRepairs)
		// A repair shows that today's manager has rendered and applied the instance, whatever status says.
		t.Run("nothing but the drift was written", func(t *testing.T) {
			reportingTo(t, control).Settle()
			assert.Empty(t, describe(slices.DeleteFunc(all.writesSince(t, start), all.repairs)))
		})
		all.run(t, "edits are applied", func(s scenario, ns *framework.Namespace) { s.edit(ns) })
		all.run(t, "teardown leaves nothing", scenario.checkTeardown)
	})
}

type scenarioList []scenario

func createScenarios(t *testing.T) scenarioList {
	t.Helper()
	var all scenarioList
	for _, name := range slices.Sorted(maps.Keys(scenarios)) {
		ns := framework.NewNamespace(t)
		s := scenarios[name](ns)
		s.name, s.ns = name, ns
		all = append(all, s)
	}
	return all
}

// run checks every scenario in a parallel subtest, and returns when all are done.
func (all scenarioList) run(t *testing.T, name string, check func(scenario, *framework.Namespace)) {
	t.Run(name, func(t *testing.T) {
		for _, s := range all {
			t.Run(s.name, func(t *testing.T) {
				t.Parallel()
				check(s, reportingTo(t, s.ns))
			})
		}
	})
}

// reportingTo returns the same namespace for use in a subtest.
func reportingTo(t *testing.T, ns *framework.Namespace) *framework.Namespace {
	copied := *ns
	copied.T = t
	return &copied
}

// repairs reports whether a request is for an object that checkRepairs has changed.
func (all scenarioList) repairs(r controlplane.Request) bool {
	return slices.ContainsFunc(all, func(s scenario) bool {
		return slices.ContainsFunc(s.repaired, func(o framework.Object) bool {
			return r.Resource == strings.ToLower(o.Kind)+"s" && r.Namespace == o.NS.Name && r.Name == o.Name
		})
	})
}

// checkRepairs changes and then deletes each object. Both times it must get back the data that the release wrote.
func (s scenario) checkRepairs(ns *framework.Namespace) {
	for _, o := range s.repaired {
		o.NS = reportingTo(ns.T, o.NS)
		data, uid := o.Field(".data"), o.UID()
		require.NotEmpty(ns.T, o.Field(".data.key"), o)

		o.Patch("data: {key: " + framework.Base64("drifted") + "}")
		o.Await(".data", data)
		o.Delete()
		o.AwaitReplaced(uid)
		assert.Equal(ns.T, data, o.Field(".data"), o)
	}
}

func (s scenario) checkTeardown(ns *framework.Namespace) {
	for _, o := range s.owners {
		o.NS = reportingTo(ns.T, o.NS)
		o.Remove()
	}
	framework.Eventually(ns.T, func() error {
		var left []string
		for _, live := range list(ns.T, slices.Concat(renderedKinds, operatorKinds)) {
			if s.includes(live) {
				left = append(left, nameOf(live))
			}
		}
		if len(left) > 0 {
			return fmt.Errorf("teardown has left %v", left)
		}
		return nil
	})
}
