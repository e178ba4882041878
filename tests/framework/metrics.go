package framework

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Metrics holds the value of each series, by its name and labels as Prometheus writes them:
// `workqueue_adds_total{controller="template",name="template"}`.
type Metrics map[string]float64

// Metrics scrapes the manager. Names of metrics, if there are any, spare it the encoding of all others.
func (m *Manager) Metrics(names ...string) (Metrics, error) {
	text, err := Fetch(plainClient, m.metricsURL+"?"+url.Values{"name[]": names}.Encode())
	if err != nil {
		return nil, err
	}
	metrics := Metrics{}
	for line := range strings.Lines(text) {
		i := strings.LastIndex(line, " ")
		if i <= 0 || strings.HasPrefix(line, "#") {
			continue
		}
		if metrics[line[:i]], err = strconv.ParseFloat(strings.TrimSpace(line[i:]), 64); err != nil {
			return nil, err
		}
	}
	return metrics, nil
}

// plainClient spares both sides the CPU time of compression.
var plainClient = &http.Client{Transport: &http.Transport{DisableCompression: true}, Timeout: time.Minute}

// Fetch returns the page at an address, or an error for any status but 200.
func Fetch(c *http.Client, address string) (string, error) {
	response, err := c.Get(address)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", address, response.Status)
	}
	text, err := io.ReadAll(response.Body)
	return string(text), err
}

// Metric returns the value of a series, which must exist.
func (m *Manager) Metric(t *testing.T, series string) float64 {
	t.Helper()
	metrics, err := m.Metrics()
	require.NoError(t, err)
	value, served := metrics[series]
	require.True(t, served, "the manager does not serve %s", series)
	return value
}

// Sum adds up the series of a metric that have each of the labels, which are written as in `result="error"`.
func (m Metrics) Sum(name string, labels ...string) float64 {
	var sum float64
	for series, value := range m {
		metric, rest, _ := strings.Cut(series, "{")
		has := strings.Split(strings.TrimSuffix(rest, "}"), ",")
		if metric == name && !slices.ContainsFunc(labels, func(label string) bool { return !slices.Contains(has, label) }) {
			sum += value
		}
	}
	return sum
}

// Metrics scrapes the shared manager.
func (ns *Namespace) Metrics() Metrics {
	ns.T.Helper()
	metrics, err := Cluster.Manager.Metrics()
	require.NoError(ns.T, err)
	return metrics
}

// AwaitMetric returns the value of one of the shared manager's series once it is as wanted. A series that
// is absent counts as 0. In its name, "$M_" stands for the prefix of the operator's own metrics.
func (ns *Namespace) AwaitMetric(series string, wanted func(float64) bool) float64 {
	ns.T.Helper()
	series = ns.Expand(strings.Replace(series, "$M_", "template_operator_", 1))
	var value float64
	Eventually(ns.T, func() error {
		value = ns.Metrics()[series]
		if !wanted(value) {
			return fmt.Errorf("%s is %v", series, value)
		}
		return nil
	})
	return value
}

// AwaitMetricValue waits until a series has exactly this value. Only an isolated test may ask that of a
// series which counts other namespaces too.
func (ns *Namespace) AwaitMetricValue(series string, want float64) {
	ns.T.Helper()
	require.True(ns.T, isolated() || strings.Contains(series, "$NS"), "the instances of other tests change %s too", series)
	ns.AwaitMetric(series, func(got float64) bool { return got == want })
}

// AwaitMetricGrowth checks that change adds at least this much to each series. The instances of other tests may add more.
func (ns *Namespace) AwaitMetricGrowth(by map[string]float64, change func()) {
	ns.T.Helper()
	want := map[string]float64{}
	for series, more := range by {
		want[series] = ns.AwaitMetric(series, func(float64) bool { return true }) + more
	}
	change()
	for series, least := range want {
		ns.AwaitMetric(series, func(got float64) bool { return got >= least })
	}
}
