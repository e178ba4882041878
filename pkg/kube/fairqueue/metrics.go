package fairqueue

import (
	"reflect"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
)

const reportInterval = 500 * time.Millisecond

// metrics are one controller's workqueue_ series.
type metrics struct {
	depth                 depthByPriority
	adds, retries         workqueue.CounterMetric
	latency, workDuration workqueue.HistogramMetric
	unfinished, longest   workqueue.SettableGaugeMetric
}

type depthByPriority interface {
	Inc(priority int)
	Dec(priority int)
}

var noMetrics = metrics{depth: noDepth{}, adds: noSeries{}, retries: noSeries{}, latency: noSeries{}, workDuration: noSeries{}}

type (
	noSeries struct{}
	noDepth  struct{}
)

func (noSeries) Inc()            {}
func (noSeries) Observe(float64) {}
func (noDepth) Inc(int)          {}
func (noDepth) Dec(int)          {}

// newMetrics uses the series that controller-runtime has registered. Their provider is internal to it, and shows
// only as the default in the options of its own queue. So is the type of the depth, which takes reflection to get.
func newMetrics(name string) metrics {
	var defaults *priorityqueue.Opts[string]
	priorityqueue.New("", func(opts *priorityqueue.Opts[string]) { defaults = opts }).ShutDown()
	provider := defaults.MetricProvider
	depth := reflect.ValueOf(provider).MethodByName("NewDepthMetricWithPriority").Call([]reflect.Value{reflect.ValueOf(name)})
	return metrics{
		depth: depth[0].Interface().(depthByPriority),
		adds:  provider.NewAddsMetric(name), retries: provider.NewRetriesMetric(name),
		latency: provider.NewLatencyMetric(name), workDuration: provider.NewWorkDurationMetric(name),
		unfinished: provider.NewUnfinishedWorkSecondsMetric(name), longest: provider.NewLongestRunningProcessorSecondsMetric(name),
	}
}

// reportUnfinishedWork keeps the gauges of the running reconciles current, until the queue is shut down.
func (q *Queue[T]) reportUnfinishedWork() {
	for ticks := time.Tick(reportInterval); ; {
		select {
		case <-q.stopped:
			return
		case <-ticks:
		}
		var total, longest time.Duration
		q.mu.Lock()
		for _, it := range q.running {
			age := time.Since(it.at)
			total, longest = total+age, max(longest, age)
		}
		q.mu.Unlock()
		q.metrics.unfinished.Set(total.Seconds())
		q.metrics.longest.Set(longest.Seconds())
	}
}
