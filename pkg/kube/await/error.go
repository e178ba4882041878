package await

import (
	"errors"
	"fmt"
	"time"
)

// Cause is the kind of thing that a reconcile waits for.
type Cause string

// Each of these enqueues the waiting object when it is ready.
const (
	// Watch is the first list of an informer.
	Watch Cause = "watch"
	// Cache is an object that exists, and that the manager's cache does not show yet.
	Cache Cause = "cache"
	// Chart is the download of a chart.
	Chart Cause = "chart"
	// Render is a render that is queued or running.
	Render Cause = "render"
	// Memory is a share of the memory budget for decoding large renders.
	Memory Cause = "memory"
	// Rollout is the plan of a staged rollout.
	Rollout Cause = "rollout"
	// Webhook is the update of a webhook configuration.
	Webhook Cause = "webhook"
	// Restore is the arrival of objects from a backup.
	Restore Cause = "restore"
	// Feedback is the delay of an instance whose own changes keep coming back to it.
	Feedback Cause = "feedback"
	// Controller is a reconcile of another controller.
	Controller Cause = "controller"
)

// Error ends a reconcile that cannot go on yet. It is not a failure, and status does not show it.
type Error struct {
	Cause Cause
	// What completes the sentence "waiting for".
	What string
	// RetryAfter is set for a wait that ends at a known time, if nothing ends it before.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return "waiting for " + e.What }

// For returns an *Error.
func For(cause Cause, format string, args ...any) error {
	return &Error{Cause: cause, What: fmt.Sprintf(format, args...)}
}

// CauseOf returns what err waits for, or "" if it is not a wait.
func CauseOf(err error) Cause {
	if wait, ok := errors.AsType[*Error](err); ok {
		return wait.Cause
	}
	return ""
}

// Pending reports whether err is a wait.
func Pending(err error) bool { return CauseOf(err) != "" }
