// Package await lets a reconcile depend on background work without blocking its worker: the reconcile
// ends with an Error that says what it waits for, and is enqueued again when that is ready.
package await

import (
	"context"
	"time"
)

// patience covers an ordinary render, for which a second reconcile would cost more than waiting.
const patience = 100 * time.Millisecond

// Briefly reports whether done closes within a moment. If it does not, enqueue is called when it does.
func Briefly(ctx context.Context, done <-chan struct{}, enqueue func()) bool {
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	case <-time.After(patience):
	}
	return Already(done, enqueue)
}

// Already reports whether done is closed. If it is not, enqueue is called when it is.
func Already(done <-chan struct{}, enqueue func()) bool {
	select {
	case <-done:
		return true
	default:
	}
	go func() {
		<-done
		enqueue()
	}()
	return false
}

// Loop takes the place of a controller's queue for a caller that may block, such as a command.
type Loop chan struct{}

// NewLoop returns a Loop with nothing enqueued.
func NewLoop() Loop { return make(Loop, 1) }

// Enqueue has Run try again. It never blocks.
func (l Loop) Enqueue() {
	select {
	case l <- struct{}{}:
	default:
	}
}

// Run calls try until it returns something other than a wait.
func (l Loop) Run(ctx context.Context, try func() error) error {
	for {
		if err := try(); !Pending(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-l:
		case <-time.After(time.Second):
		}
	}
}
