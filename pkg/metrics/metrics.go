// Package metrics counts what the operator does, for Prometheus. No label names an instance or a rendered
// object, so the number of series follows that of Templates.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

const prefix = "template_operator_"

var (
	register = promauto.With(ctrlmetrics.Registry)

	applies = register.NewCounter(prometheus.CounterOpts{
		Name: prefix + "applies_total", Help: "Objects that were created or changed, drift repairs included.",
	})
	skippedApplies = register.NewCounter(prometheus.CounterOpts{
		Name: prefix + "applies_skipped_total", Help: "Applies that were not sent, because the object was already as rendered.",
	})
	repairs = register.NewCounter(prometheus.CounterOpts{
		Name: prefix + "drift_repairs_total", Help: "Objects that were put back after someone else changed or deleted them.",
	})
	prunes = register.NewCounter(prometheus.CounterOpts{
		Name: prefix + "prunes_total", Help: "Objects that were deleted or released because they left the render.",
	})
	failures = register.NewCounterVec(prometheus.CounterOpts{
		Name: prefix + "failures_total", Help: "Reconciles that ended in a failure which status reports, retries included.",
	}, []string{"controller", "reason"})
	denials = register.NewCounterVec(prometheus.CounterOpts{
		Name: prefix + "admission_denials_total", Help: "Requests that a webhook refused.",
	}, []string{"webhook"})
	watches = register.NewGauge(prometheus.GaugeOpts{
		Name: prefix + "watches", Help: "Shared watches on rendered objects, parameter sources and other inputs.",
	})
	renders = register.NewHistogramVec(prometheus.HistogramOpts{
		Name: prefix + "render_duration_seconds", Help: "Time that a worker spent on one render. Cached results do not count.",
		Buckets: prometheus.ExponentialBuckets(0.001, 4, 9),
	}, []string{"engine"})
	chartFetches = register.NewHistogramVec(prometheus.HistogramOpts{
		Name: prefix + "chart_fetch_duration_seconds", Help: "Time taken to fetch one chart. Cached charts do not count.",
		Buckets: prometheus.ExponentialBuckets(0.01, 3, 9),
	}, []string{"result"})
)

// A rate misses the first event of a series that did not start at zero.
func init() {
	chartFetches.WithLabelValues("success")
	chartFetches.WithLabelValues("error")
}

// Writes is what one reconcile did to an instance's objects.
type Writes struct {
	// Applied includes Repaired.
	Applied, Repaired, Skipped, Pruned int
}

// Count adds the writes to the totals.
func (w Writes) Count() {
	applies.Add(float64(w.Applied))
	repairs.Add(float64(w.Repaired))
	skippedApplies.Add(float64(w.Skipped))
	prunes.Add(float64(w.Pruned))
}

// Failed counts a reconcile that ended in a failure. The reason must be that of a condition.
func Failed(controller, reason string) { failures.WithLabelValues(controller, reason).Inc() }

// Denied counts a request that a webhook refused. The name must come from a fixed set.
func Denied(webhook string) { denials.WithLabelValues(webhook).Inc() }

// Rendered records one render. The engine's name must come from a fixed set.
func Rendered(engine string, d time.Duration) { renders.WithLabelValues(engine).Observe(d.Seconds()) }

// ChartFetched records one attempt to download a chart.
func ChartFetched(d time.Duration, err error) {
	result := "success"
	if err != nil {
		result = "error"
	}
	chartFetches.WithLabelValues(result).Observe(d.Seconds())
}

// Watching counts a watch until the returned function is called.
func Watching() (stopped func()) {
	watches.Inc()
	return watches.Dec
}
