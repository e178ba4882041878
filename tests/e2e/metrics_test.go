package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/templateoperator/template-operator/tests/ports"
)

// scraper reads the manager's metrics. In a series, "$M_" stands for the prefix of the operator's own.
type scraper struct {
	ns  *namespace
	url string
}

func (s scraper) scrape() (map[string]float64, error) {
	response, err := http.Get(s.url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	samples := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		if i := strings.LastIndex(line, " "); err == nil && i > 0 && !strings.HasPrefix(line, "#") {
			samples[line[:i]], err = strconv.ParseFloat(strings.TrimSpace(line[i:]), 64)
		}
	}
	return samples, err
}

// await returns the value of a series once it is as wanted. A series that is absent counts as 0.
func (s scraper) await(series string, wanted func(float64) bool) (value float64) {
	s.ns.t.Helper()
	series = s.ns.expand(strings.Replace(series, "$M_", "template_operator_", 1))
	eventually(s.ns.t, func() error {
		samples, err := s.scrape()
		if value = samples[series]; err == nil && !wanted(value) {
			return fmt.Errorf("%s is %v", series, value)
		}
		return err
	})
	return value
}

func (s scraper) awaitValue(series string, want float64) {
	s.ns.t.Helper()
	s.await(series, func(got float64) bool { return got == want })
}

// grows checks that change adds at least this much to each series. Earlier tests' instances may add more.
func (s scraper) grows(by map[string]float64, change func()) {
	s.ns.t.Helper()
	want := map[string]float64{}
	for series, more := range by {
		want[series] = s.await(series, func(float64) bool { return true }) + more
	}
	change()
	for series, least := range want {
		s.await(series, func(got float64) bool { return got >= least })
	}
}

func TestMetricsOfTheRunningManager(t *testing.T) {
	ns := serial(t)
	free, err := ports.Claim(1)
	require.NoError(t, err)
	ns.stopManager()
	ns.startManager("--metrics-bind-address=127.0.0.1:"+free[0], "--metrics-secure=false")
	metrics := scraper{ns, "http://127.0.0.1:" + free[0] + "/metrics"}
	ns.settle()

	web := deployment("name: web", "web", 1, oneContainer)
	metrics.grows(map[string]float64{"$M_applies_total": 3, `$M_render_duration_seconds_count{engine="gotemplate"}`: 1},
		func() { ns.deploy(revert, web+configMaps("a", "b")) })
	metrics.grows(map[string]float64{"$M_drift_repairs_total": 1, "$M_applies_skipped_total": 2},
		func() { ns.configMap("a").patch("data: {key: edited}") })
	metrics.grows(map[string]float64{"$M_prunes_total": 1, "$M_watches": 1},
		func() {
			ns.apply(configMap("shared", `"fields: []"`))
			ns.publish(revert+"status: {includeFrom: {name: shared, key: key}}", web+configMaps("a"))
		})
	metrics.grows(map[string]float64{`$M_admission_denials_total{webhook="authors"}`: 1}, func() { awaitAdmission(t) })

	instances := func(health string) string {
		return `$M_instances{health="` + health + `",phase="Ready",template="app",template_namespace="$NS"}`
	}
	metrics.awaitValue(instances("Progressing"), 1)
	ns.settle()
	skipped := metrics.await("$M_applies_skipped_total", func(float64) bool { return true })
	playDeployment(ns.object("Deployment", "web"), 1)
	metrics.awaitValue(instances("Healthy"), 1)
	metrics.awaitValue(instances("Progressing"), 0)
	metrics.awaitValue("$M_applies_skipped_total", skipped) // A change of status alone compares nothing.

	metrics.grows(map[string]float64{`$M_instances{health="Progressing",phase="Failed",template="",template_namespace=""}`: 1},
		func() { ns.apply(manifest("TemplateInstance", "name: stray", "spec: {templateRef: {name: made-up}}")) })
	metrics.awaitValue(`$M_template_phase{phase="Valid",template="app",template_namespace="$NS"}`, 1)

	assertHaltAndChartsAreMeasured(scraper{newNamespace(t), metrics.url})
	assertHoldsAreMeasured(scraper{newNamespace(t), metrics.url})
	assertQueriedMetricsExist(t, metrics)
}

func assertHaltAndChartsAreMeasured(metrics scraper) {
	ns := metrics.ns
	const staged = revert + "rollout: {maxUnavailable: 1}\n"
	state := func(name string) string {
		return `$M_rollout_state{state="` + name + `",template="app",template_namespace="$NS"}`
	}
	app := ns.deploy(staged, configMaps("web"))
	metrics.awaitValue(state("Complete"), 1)
	ns.publish(staged, rejectedConfigMap("web"))
	metrics.awaitValue(state("Halted"), 1)
	metrics.awaitValue(state("Complete"), 0)
	app.remove()
	ns.object("Template", "app").remove()
	metrics.awaitValue(state("Halted"), 0)

	metrics.grows(map[string]float64{
		`$M_chart_fetch_duration_seconds_count{result="success"}`: 1, `$M_render_duration_seconds_count{engine="helm3"}`: 1,
	}, func() { ns.publishChart(revert, ns.servedChart(greetingChart)) })
}

func assertHoldsAreMeasured(metrics scraper) {
	held := func(reason string) string {
		return `$M_instances_held{reason="` + reason + `",template="app",template_namespace="$NS"}`
	}
	metrics.ns.deploy(halfAtMost, configMaps("a", "b", "c"))
	metrics.ns.publish(halfAtMost+"rollout: {paused: true}", configMaps("a"))
	metrics.awaitValue(held("RolloutPending"), 1)
	metrics.ns.publish(halfAtMost+"rollout: {paused: false}", configMaps("a"))
	metrics.awaitValue(held("PruneBlocked"), 1)
	metrics.awaitValue(held("RolloutPending"), 0)
}

func assertQueriedMetricsExist(t *testing.T, metrics scraper) {
	samples, err := metrics.scrape()
	require.NoError(t, err)
	served := map[string]bool{}
	for series := range samples {
		name, _, _ := strings.Cut(series, "{")
		served[name] = true
	}
	docs, err := os.ReadFile(filepath.Join(cluster.Root, "docs", "metrics.md"))
	require.NoError(t, err)
	for name := range served {
		if base := regexp.MustCompile(`_(bucket|sum|count)$`).ReplaceAllString(name, ""); strings.HasPrefix(name, "template_operator_") {
			assert.Contains(t, string(docs), "`"+base+"`", "docs/metrics.md")
		}
	}
	for _, file := range []string{"prometheus/rules.yaml", "grafana/dashboard.json"} {
		text, err := os.ReadFile(filepath.Join(cluster.Root, "config", file))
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
