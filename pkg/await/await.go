// Package await lets a reconcile use background work without being held up by it.
package await

import (
	"context"
	"time"
)

// patience covers an ordinary render, for which a second pass would cost more than waiting.
const patience = 100 * time.Millisecond

// The pause before a failed pass is tried again doubles from FirstRetry to LastRetry.
const (
	FirstRetry = 250 * time.Millisecond
	LastRetry  = time.Minute
)

// Briefly reports whether done closes within a moment. If it does not, wake is called when it does.
func Briefly(ctx context.Context, done <-chan struct{}, wake func()) bool {
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	case <-time.After(patience):
	}
	return Already(done, wake)
}

// Already reports whether done is closed. If it is not, wake is called when it is.
func Already(done <-chan struct{}, wake func()) bool {
	select {
	case <-done:
		return true
	default:
	}
	go func() {
		<-done
		wake()
	}()
	return false
}
