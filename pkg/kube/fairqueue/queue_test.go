package fairqueue

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/templateoperator/template-operator/pkg/kube/await"
)

// Every test runs in a bubble, so its sleeps take no time and its durations are exact.
const (
	quick = 10 * time.Millisecond
	hang  = 30 * time.Second
)

// simulation is a controller whose reconciles hang in the namespaces called "hung…", and are quick elsewhere.
type simulation struct {
	*Queue[reconcile.Request]
	mu           sync.Mutex
	started      []string
	startedAt    map[string]time.Time
	active, peak int
}

func simulate(t *testing.T, workers int, test func(*testing.T, *simulation)) {
	synctest.Test(t, func(t *testing.T) {
		s := &simulation{Queue: New(t.Name(), workers, await.NewBackoff[reconcile.Request]()), startedAt: map[string]time.Time{}}
		var running sync.WaitGroup
		for range s.Goroutines() {
			running.Go(s.work)
		}
		defer running.Wait()
		defer s.ShutDown()
		test(t, s)
	})
}

func (s *simulation) work() {
	for key, stop := s.Get(); !stop; key, stop = s.Get() {
		s.mu.Lock()
		s.started, s.startedAt[key.String()] = append(s.started, key.String()), time.Now()
		s.active++
		s.peak = max(s.peak, s.active)
		s.mu.Unlock()
		if strings.HasPrefix(key.Namespace, "hung") {
			time.Sleep(hang)
		}
		time.Sleep(quick)
		s.mu.Lock()
		s.active--
		s.mu.Unlock()
		s.Done(key)
	}
}

func request(namespace string, name any) reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Namespace: namespace, Name: fmt.Sprint(name)}}
}

// fill adds the requests 0 to n-1 of a namespace.
func (s *simulation) fill(namespace string, n, priority int) {
	for i := range n {
		s.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, request(namespace, i))
	}
	synctest.Wait()
}

// timeToStart fills a namespace, and returns how long its last request waits for a worker.
func (s *simulation) timeToStart(namespace string, n, priority int) time.Duration {
	added := time.Now()
	s.fill(namespace, n, priority)
	for ; ; time.Sleep(quick) {
		s.mu.Lock()
		at, started := s.startedAt[request(namespace, n-1).String()]
		s.mu.Unlock()
		if started {
			return at.Sub(added)
		}
	}
}

// finish lets all work end, and returns the order in which it started and the most that ran at once.
func (s *simulation) finish() (order []string, peak int) {
	time.Sleep(2 * time.Hour)
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.started), s.peak
}

func TestAFleetInOneNamespaceHasEveryWorkerAndNoMore(t *testing.T) {
	simulate(t, 10, func(t *testing.T, s *simulation) {
		assert.Equal(t, 99*quick, s.timeToStart("fleet", 1000, await.PriorityBulk))
		s.fill("hung", 30, await.PriorityNormal)
		_, peak := s.finish()
		assert.Equal(t, 10, peak)
		assert.Empty(t, s.tenants, "a namespace without work takes no memory")
	})
}

func TestQuickReconcilesInManyNamespacesUseNoSpareWorker(t *testing.T) {
	simulate(t, 10, func(t *testing.T, s *simulation) {
		for i := range 500 {
			s.fill(fmt.Sprint("tenant-", i), 3, await.PriorityNormal)
		}
		order, peak := s.finish()
		assert.Len(t, order, 1500)
		assert.Equal(t, 10, peak)
	})
}

func TestNamespacesThatHangDelayABystanderByAMoment(t *testing.T) {
	for _, namespaces := range []int{1, 2, 10, 30} {
		for _, apart := range []time.Duration{0, 600 * time.Millisecond} {
			t.Run(fmt.Sprintf("%d namespaces, %s apart", namespaces, apart), func(t *testing.T) {
				simulate(t, 10, func(t *testing.T, s *simulation) {
					for i := range namespaces {
						s.fill(fmt.Sprint("hung-", i), 30, await.PriorityNormal)
						time.Sleep(apart)
					}
					time.Sleep(time.Second)
					// These cover the moments at which the calls time out, and the next ones begin.
					for i := range 500 {
						require.LessOrEqual(t, s.timeToStart(fmt.Sprint("bystander-", i), 1, await.PriorityNormal), slowAfter)
						time.Sleep(170 * time.Millisecond)
					}
					order, peak := s.finish()
					assert.Len(t, order, 30*namespaces+500, "those that hang are served too")
					assert.LessOrEqual(t, peak, 50)
				})
			})
		}
	}
}

func TestOnceTheyAreKnownAnyNumberOfNamespacesMayHang(t *testing.T) {
	simulate(t, 10, func(t *testing.T, s *simulation) {
		for i := range 100 {
			s.fill(fmt.Sprint("hung-", i), 30, await.PriorityNormal)
		}
		time.Sleep(5 * hang)
		for i := range 100 {
			require.LessOrEqual(t, s.timeToStart(fmt.Sprint("bystander-", i), 1, await.PriorityNormal), slowAfter)
			time.Sleep(700 * time.Millisecond)
		}
	})
}

func TestAFleetKeepsItsSpeedBesideANamespaceThatHangs(t *testing.T) {
	simulate(t, 10, func(t *testing.T, s *simulation) {
		s.fill("hung", 30, await.PriorityNormal)
		time.Sleep(time.Second)
		assert.Equal(t, 99*quick, s.timeToStart("fleet", 1000, await.PriorityBulk))
	})
}

func TestABusyNamespaceDoesNotStarveTheLowerPrioritiesOfAnother(t *testing.T) {
	simulate(t, 10, func(t *testing.T, s *simulation) {
		s.fill("busy", 1000, await.PriorityNormal)
		assert.Equal(t, 5*quick, s.timeToStart("other", 5*assured, await.PriorityBulk))
	})
}

func TestOrder(t *testing.T) {
	simulate(t, 1, func(t *testing.T, s *simulation) {
		s.fill("running", 1, await.PriorityNormal)
		s.fill("resync", 1, await.PriorityResync)
		s.fill("retry", 1, await.PriorityRetry)
		s.fill("restart", 1, handler.LowPriority)
		s.fill("a", 3, await.PriorityBulk)
		s.fill("b", 2, await.PriorityBulk)
		s.Add(request("a", 2))
		s.fill("a", 3, await.PriorityResync)
		order, _ := s.finish()
		assert.Equal(t, []string{"running/0", "a/2", "b/0", "a/0", "b/1", "a/1", "restart/0", "retry/0", "resync/0"}, order)
	})
}

func TestARequestThatIsAddedWhileItRunsWaitsForItsEnd(t *testing.T) {
	simulate(t, 10, func(t *testing.T, s *simulation) {
		for _, priority := range []int{await.PriorityBulk, await.PriorityBulk, await.PriorityNormal} {
			s.fill("hung", 1, priority)
		}
		order, peak := s.finish()
		assert.Equal(t, []string{"hung/0", "hung/0"}, order)
		assert.Equal(t, 1, peak)
	})
}

func TestADelayedRequestRunsOnceAtItsEarliestTime(t *testing.T) {
	simulate(t, 10, func(t *testing.T, s *simulation) {
		began := time.Now()
		for _, delay := range []time.Duration{time.Hour, time.Second, time.Minute} {
			s.AddAfter(request("a", "delayed"), delay)
		}
		s.AddAfter(request("a", "changed"), time.Hour)
		s.AddRateLimited(request("a", "failed"))
		assert.Zero(t, s.Len())
		s.Add(request("a", "changed"))
		s.finish()
		assert.Equal(t, []string{"a/changed", "a/failed", "a/delayed"}, s.started)
		assert.Equal(t, map[string]time.Time{
			"a/changed": began, "a/failed": began.Add(await.FirstRetry), "a/delayed": began.Add(time.Second),
		}, s.startedAt)
	})
}

// series returns a controller's workqueue metrics. Of a histogram, that is the count.
func series(t *testing.T, controller string) map[string]float64 {
	families, err := ctrlmetrics.Registry.Gather()
	require.NoError(t, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			labels := map[string]string{}
			for _, label := range m.GetLabel() {
				labels[label.GetName()] = label.GetValue()
			}
			if labels["controller"] == controller {
				name := strings.TrimSpace(strings.TrimPrefix(family.GetName(), "workqueue_") + " " + labels["priority"])
				values[name] = m.GetGauge().GetValue() + m.GetCounter().GetValue() + float64(m.GetHistogram().GetSampleCount())
			}
		}
	}
	return values
}

func TestMetricsAreThoseOfControllerRuntimesQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := New("ours", 10, await.NewBackoff[reconcile.Request]()), priorityqueue.New[reconcile.Request]("theirs")
		for _, q := range []priorityqueue.PriorityQueue[reconcile.Request]{ours, theirs} {
			defer q.ShutDown()
			q.AddWithOpts(priorityqueue.AddOpts{Priority: new(await.PriorityBulk)}, request("a", 0), request("a", 1), request("a", 2), request("a", 3))
			q.Add(request("a", 1))
			q.AddAfter(request("a", "soon"), time.Second)
			q.AddAfter(request("a", "late"), time.Hour)
			first, _ := q.Get()
			q.Done(first)
			second, _ := q.Get()
			q.Add(second)
		}
		time.Sleep(time.Minute)
		synctest.Wait()
		assert.Equal(t, theirs.Len(), ours.Len())
		assert.Equal(t, series(t, "theirs"), series(t, "ours"))
		assert.Positive(t, series(t, "ours")["depth -10"])
	})
}
