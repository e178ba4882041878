package charts

import (
	"errors"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"
)

// Download is one attempt to get a chart, shared by everybody who asked for it.
type Download struct {
	clock clock.PassiveClock
	done  chan struct{}
	// started orders the downloads of one Fetcher.
	started Moment

	// These are set before done is closed.
	chart    *Chart
	err      error
	finished time.Time
	// hold is how long Start keeps returning this outcome. It counts from the first Result, so that a caller that
	// was enqueued by Done does not miss the outcome while it waits in a long queue.
	hold time.Duration

	collected atomic.Pointer[time.Time]
}

// Done is closed when the download has succeeded or failed.
func (d *Download) Done() <-chan struct{} { return d.done }

// Result waits for Done. The error is fit for a status: it is the same for the same cause, and
// holds no credential and no response body.
func (d *Download) Result() (*Chart, error) {
	<-d.done
	d.collected.CompareAndSwap(nil, new(d.clock.Now()))
	if d.err != nil {
		return nil, &downloadError{d}
	}
	return d.chart, nil
}

func (d *Download) running() bool {
	select {
	case <-d.done:
		return false
	default:
		return true
	}
}

func (d *Download) succeeded() bool { return !d.running() && d.err == nil }

// retryDue reports whether a download has failed, and its back-off has ended.
func (d *Download) retryDue() bool { return !d.running() && d.err != nil && d.heldFor() <= 0 }

// heldFor returns how much longer a finished download's outcome is held. It is negative once the hold has ended.
func (d *Download) heldFor() time.Duration {
	if collected := d.collected.Load(); collected != nil {
		return d.hold - d.clock.Since(*collected)
	}
	return max(maxBackOff, d.hold) - d.clock.Since(d.finished)
}

type downloadError struct{ download *Download }

func (e *downloadError) Error() string { return e.download.err.Error() }
func (e *downloadError) Unwrap() error { return e.download.err }

// RetryAfter says how long it is until Start tries again after err. It is positive for an error of
// Result, wrapped or not, and zero for any other.
func RetryAfter(err error) time.Duration {
	var failed *downloadError
	if !errors.As(err, &failed) {
		return 0
	}
	return max(failed.download.heldFor(), time.Millisecond)
}
