package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestMetricsOfTheRunningManager(t *testing.T) {
	framework.Isolated(t, assertMetrics)
}

func assertMetrics(ns *framework.Namespace) {
	t := ns.T
	ns.Settle()

	web := framework.Deployment("name: web", "web", 1, framework.OneContainer)
	ns.AwaitMetricGrowth(map[string]float64{"$M_applies_total": 3, `$M_render_duration_seconds_count{engine="gotemplate"}`: 1},
		func() { ns.Deploy(framework.Revert, web+framework.ConfigMaps("a", "b")) })
	ns.AwaitMetricGrowth(map[string]float64{"$M_drift_repairs_total": 1, "$M_applies_skipped_total": 2},
		func() { ns.ConfigMap("a").Patch("data: {key: edited}") })
	ns.AwaitMetricGrowth(map[string]float64{"$M_prunes_total": 1, "$M_watches": 1},
		func() {
			ns.Apply(framework.ConfigMap("shared", `"fields: []"`))
			ns.Publish(framework.Revert+"status: {includeFrom: {name: shared, key: key}}", web+framework.ConfigMaps("a"))
		})
	ns.AwaitMetricGrowth(map[string]float64{`$M_admission_denials_total{webhook="authors"}`: 1}, func() { framework.AwaitAdmission(t) })

	instances := func(health string) string {
		return `$M_instances{health="` + health + `",phase="Ready",template="app",template_namespace="$NS"}`
	}
	ns.AwaitMetricValue(instances("Progressing"), 1)
	ns.Settle()
	skipped := ns.AwaitMetric("$M_applies_skipped_total", func(float64) bool { return true })
	playDeployment(ns.Object("Deployment", "web"), 1)
	ns.AwaitMetricValue(instances("Healthy"), 1)
	ns.AwaitMetricValue(instances("Progressing"), 0)
	ns.AwaitMetricValue("$M_applies_skipped_total", skipped) // A change of status alone compares nothing.

	ns.AwaitMetricGrowth(map[string]float64{`$M_instances{health="Progressing",phase="Failed",template="",template_namespace=""}`: 1},
		func() {
			ns.Apply(framework.Manifest("TemplateInstance", "name: stray", "spec: {templateRef: {name: made-up}}"))
		})
	ns.AwaitMetricValue(`$M_template_phase{phase="Valid",template="app",template_namespace="$NS"}`, 1)

	assertHaltAndChartsAreMeasured(framework.NewNamespace(t))
	assertHoldsAreMeasured(framework.NewNamespace(t))
	assertQueriedMetricsExist(t, ns)
}

func assertHaltAndChartsAreMeasured(ns *framework.Namespace) {
	const staged = framework.Revert + "rollout: {maxUnavailable: 1}\n"
	state := func(name string) string {
		return `$M_rollout_state{state="` + name + `",template="app",template_namespace="$NS"}`
	}
	app := ns.Deploy(staged, framework.ConfigMaps("web"))
	ns.AwaitMetricValue(state("Complete"), 1)
	ns.Publish(staged, framework.RejectedConfigMap("web"))
	ns.AwaitMetricValue(state("Halted"), 1)
	ns.AwaitMetricValue(state("Complete"), 0)
	app.Remove()
	ns.Object("Template", "app").Remove()
	ns.AwaitMetricValue(state("Halted"), 0)

	ns.AwaitMetricGrowth(map[string]float64{
		`$M_chart_fetch_duration_seconds_count{result="success"}`: 1, `$M_render_duration_seconds_count{engine="helm3"}`: 1,
	}, func() { ns.PublishChart(framework.Revert, ns.ServedChart(framework.GreetingChart)) })
}

func assertHoldsAreMeasured(ns *framework.Namespace) {
	held := func(reason string) string {
		return `$M_instances_held{reason="` + reason + `",template="app",template_namespace="$NS"}`
	}
	ns.Deploy(halfAtMost, framework.ConfigMaps("a", "b", "c"))
	ns.Publish(halfAtMost+"rollout: {paused: true}", framework.ConfigMaps("a"))
	ns.AwaitMetricValue(held("RolloutPending"), 1)
	ns.Publish(halfAtMost+"rollout: {paused: false}", framework.ConfigMaps("a"))
	ns.AwaitMetricValue(held("PruneBlocked"), 1)
	ns.AwaitMetricValue(held("RolloutPending"), 0)
}

func assertQueriedMetricsExist(t *testing.T, ns *framework.Namespace) {
	samples := ns.Metrics()
	served := map[string]bool{}
	for series := range samples {
		name, _, _ := strings.Cut(series, "{")
		served[name] = true
	}
	docs, err := os.ReadFile(filepath.Join(framework.Cluster.Root, "docs", "metrics.md"))
	require.NoError(t, err)
	for name := range served {
		if base := regexp.MustCompile(`_(bucket|sum|count)$`).ReplaceAllString(name, ""); strings.HasPrefix(name, "template_operator_") {
			assert.Contains(t, string(docs), "`"+base+"`", "docs/metrics.md")
		}
	}
	for _, file := range []string{"prometheus/rules.yaml", "grafana/dashboard.json"} {
		text, err := os.ReadFile(filepath.Join(framework.Cluster.Root, "config", file))
		require.NoError(t, err)
		_, err = yaml.YAMLToJSONStrict(text)
		require.NoError(t, err, file)
		queried := regexp.MustCompile(`\b(template_operator|controller_runtime|workqueue|rest_client|process)_\w+`).FindAllString(string(text), -1)
		assert.NotEmpty(t, queried, file)
		for _, name := range queried {
			assert.True(t, served[name], "%s queries %s, which the manager does not serve", file, name)
		}
	}
}
