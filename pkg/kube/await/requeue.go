package await

import (
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

// The priorities in a controller's queue.
const (
	// PriorityNormal is for a change that concerns one object.
	PriorityNormal = 0
	// PriorityBulk is for a change that concerns many, such as an edit of their Template.
	PriorityBulk = -10
	// PriorityRetry is for another try at what has failed. It is below the priority of controller-runtime's initial
	// list, and so below every first try.
	PriorityRetry = handler.LowPriority - 1
	// PriorityResync is the lowest.
	PriorityResync = PriorityRetry - 1
)

// The delay before a failed reconcile is tried again doubles from FirstRetry to LastRetry.
const (
	FirstRetry = 250 * time.Millisecond
	LastRetry  = time.Minute
)

// DefaultResyncInterval is the default of --resync-interval.
const DefaultResyncInterval = 30 * time.Minute

// NewBackoff returns the rate limiter for failed reconciles.
func NewBackoff[T comparable]() workqueue.TypedRateLimiter[T] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[T](FirstRetry, LastRetry)
}

// Jitter lengthens a resync interval by up to a tenth, so that objects which were reconciled together
// are not resynced together.
func Jitter(interval time.Duration) time.Duration { return wait.Jitter(interval, 0.1) }

// Sooner returns the shorter of two delays, of which zero means never.
func Sooner(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}
