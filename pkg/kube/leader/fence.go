// Package leader keeps a manager from writing once it can no longer be sure that it leads.
//
// Leader election alone does not: a process that was paused carries on with what it knew before, until
// it has spent a whole renew deadline trying to renew its Lease.
package leader

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// ErrLost is the outcome of every write of a former leader.
var ErrLost = errors.New("leader election lost: this manager no longer holds the Lease, and must be restarted")

// Fence is the lock of a leader election, and lets a client's writes through while that lock is fresh.
//
// Before the first election nothing is held back, since no controller runs and every replica keeps the
// webhook certificate. Past the renew deadline a write waits. It goes ahead if the Lease is renewed with
// no other holder in between, and otherwise fails.
type Fence struct {
	// Interface is the lock itself, whose client must not go through the Fence.
	resourcelock.Interface
	renewDeadline time.Duration
	lost          chan struct{}
	lose          func()

	mu sync.Mutex
	// renewedAt is when the last successful renewal began. It is zero until the first election.
	renewedAt time.Time
	// renewed is closed by the next renewal.
	renewed chan struct{}
}

// NewFence returns a Fence whose Interface is still to be set.
func NewFence(renewDeadline time.Duration) *Fence {
	lost := make(chan struct{})
	return &Fence{renewDeadline: renewDeadline, lost: lost, lose: sync.OnceFunc(func() { close(lost) }), renewed: make(chan struct{})}
}

// Wrap is for rest.Config.Wrap. It covers every client that is made from that configuration.
func (f *Fence) Wrap(next http.RoundTripper) http.RoundTripper { return &transport{f, next} }

// NeedLeaderElection is false, since Start outlasts the leadership.
func (f *Fence) NeedLeaderElection() bool { return false }

// Start fails as soon as the Lease is known to be lost, which ends the manager.
func (f *Fence) Start(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-f.lost:
		return ErrLost
	}
}

// Get reads the Lease. A leader that finds it changed hands is done for good, even if the Lease is free
// again, since its work in progress dates from before the other leader's.
func (f *Fence) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := f.Interface.Get(ctx)
	elected, overdue, _ := f.state()
	if elected && ((err == nil && record.HolderIdentity != f.Identity()) || (overdue && apierrors.IsNotFound(err))) {
		f.lose()
	}
	return record, raw, err
}

// Create takes a Lease that does not exist.
func (f *Fence) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return f.store(ctx, record, f.Interface.Create)
}

// Update takes, renews or releases the Lease.
func (f *Fence) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return f.store(ctx, record, f.Interface.Update)
}

func (f *Fence) store(ctx context.Context, record resourcelock.LeaderElectionRecord, write func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	if f.isLost() {
		return ErrLost
	}
	if record.HolderIdentity != f.Identity() {
		// A standby takes a released Lease at once.
		f.lose()
		return write(ctx, record)
	}
	// A standby may start its count at any moment after this one.
	began := time.Now()
	if err := write(ctx, record); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	close(f.renewed)
	f.renewedAt, f.renewed = began, make(chan struct{})
	return nil
}

func (f *Fence) isLost() bool {
	select {
	case <-f.lost:
		return true
	default:
		return false
	}
}

func (f *Fence) state() (elected, overdue bool, renewed <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	elected = !f.renewedAt.IsZero()
	// The monotonic clock stands still while a machine is suspended, and the wall clock may be set back.
	age := max(time.Since(f.renewedAt), time.Since(f.renewedAt.Round(0)))
	return elected, elected && age >= f.renewDeadline, f.renewed
}

// admit returns nil once a write may start.
func (f *Fence) admit(ctx context.Context) error {
	for !f.isLost() {
		_, overdue, renewed := f.state()
		if !overdue {
			return nil
		}
		select {
		case <-renewed:
		case <-f.lost:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return ErrLost
}

type transport struct {
	fence *Fence
	next  http.RoundTripper
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet && !isReview(request) {
		if err := t.fence.admit(request.Context()); err != nil {
			if request.Body != nil {
				request.Body.Close()
			}
			return nil, err
		}
	}
	return t.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go reach the connections beneath.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }

// isReview reports whether a request only asks who somebody is or what they may do, as the webhooks and
// the metrics endpoint do on every replica.
func isReview(request *http.Request) bool {
	path := request.URL.Path
	return request.Method == http.MethodPost &&
		(strings.Contains(path, "/apis/authorization.k8s.io/v1/") || strings.Contains(path, "/apis/authentication.k8s.io/v1/"))
}
