package framework

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// probeInterval limits how often the tests that wait for one manager probe it, since a probe costs CPU time.
const probeInterval = 150 * time.Millisecond

// idleProbe is the latest probe of a manager, which all tests that wait for it share.
type idleProbe struct {
	mu             sync.Mutex
	started, ended time.Time
	err            error
}

// AwaitIdle waits for a moment at which the manager has nothing to do: no reconcile is queued at any
// priority, none runs, and none waits for a render, a download or a list. A reconcile that is scheduled for
// later, such as a retry, does not count.
//
// Parallel tests keep a manager busy, but each stops doing so when it gets here, so the moment comes.
// A test must not call this while it holds back a render, a download or a list on purpose.
func (m *Manager) AwaitIdle(t *testing.T) {
	t.Helper()
	since := time.Now()
	Eventually(t, func() error {
		m.idle.mu.Lock()
		defer m.idle.mu.Unlock()
		if m.idle.started.Before(since) || m.idle.err != nil && time.Since(m.idle.ended) > probeInterval {
			m.idle.started = time.Now()
			m.idle.err = m.checkIdle()
			m.idle.ended = time.Now()
		}
		return m.idle.err
	})
}

// checkIdle looks at the manager three times, because one scrape is not a snapshot. Both counters only
// grow, and an item is added before it is done. So if as many items were done at the first look as were
// added by the third, every queue was empty and no reconcile ran in between, when the goroutines were listed.
func (m *Manager) checkIdle() error {
	const added, durations = "workqueue_adds_total", "workqueue_work_duration_seconds"
	const done = durations + "_count"
	before, err := m.Metrics(added, durations)
	if err != nil {
		return err
	}
	if unfinished := before.Sum(added) - before.Sum(done); unfinished > 0 {
		return fmt.Errorf("the manager has %v reconciles queued or running", unfinished)
	}
	if err := m.checkGoroutines(); err != nil {
		return err
	}
	after, err := m.Metrics(added)
	if err != nil {
		return err
	}
	if after.Sum(added) != before.Sum(done) {
		return errors.New("the manager keeps starting reconciles")
	}
	return nil
}

// waitingFrames are the functions that a goroutine is in while work goes on outside the queues, which no
// metric shows.
var waitingFrames = []string{
	"/pkg/kube/await.Already.",        // A render, a chart download or a webhook configuration.
	"/tools/cache.(*Reflector).list(", // An informer's list.
	".recordEvent(",                   // The write of an Event.
}

// deliveringFrames are the packages whose goroutines pass events on, from a watch to a queue or from a reconcile to the server.
var deliveringFrames = []string{"k8s.io/client-go/tools/", "k8s.io/apimachinery/pkg/watch.", "/priorityqueue.", "/template-operator/"}

// checkGoroutines fails if the manager has work that will enqueue a reconcile.
func (m *Manager) checkGoroutines() error {
	dump, err := Fetch(plainClient, m.pprofURL+"goroutine?debug=2")
	if err != nil {
		return err
	}
	for stack := range strings.SplitSeq(dump, "\n\n") {
		has := func(frame string) bool { return strings.Contains(stack, frame) }
		header, _, _ := strings.Cut(stack, "\n")
		runnable := strings.Contains(header, "[runnable")
		if slices.ContainsFunc(waitingFrames, has) || runnable && slices.ContainsFunc(deliveringFrames, has) {
			return fmt.Errorf("the manager has work in the background:\n%s", stack)
		}
	}
	return nil
}
