package await

import (
	"context"
	"errors"
	"sync"
	"time"
)

// RequestTimeout ends a shared request that gets no answer.
const RequestTimeout = 30 * time.Second

// ErrNoAnswer means that a caller has stopped waiting for a shared request. Its text names no time, so that a
// status which quotes it stays the same from one try to the next.
var ErrNoAnswer = errors.New("no answer came in time; if this lasts, tell the cluster's administrator")

// Shared runs requests in the background, one at a time for each key, and gives the answer to all who wait for it.
// A request that hangs therefore holds no lock, and holds up only those who need its answer.
type Shared[K comparable, V any] struct {
	mu      sync.Mutex
	running map[K]*sharedRequest[V]
}

type sharedRequest[V any] struct {
	started time.Time
	done    chan struct{}
	value   V
	err     error
}

// Terms say which answer a caller takes.
type Terms struct {
	// Since rules out the answer to a request that was sent before then.
	Since time.Time
	// Patience, if set, is the age of a request from which the caller does not wait for it. So once a request is
	// known to hang, nobody else waits at all. It goes on in the background.
	Patience time.Duration
}

// Do returns the answer of the request that is under way for a key, or else starts send.
func (s *Shared[K, V]) Do(ctx context.Context, key K, terms Terms, send func(context.Context) (V, error)) (V, error) {
	for {
		request := s.join(ctx, key, send)
		var overdue <-chan time.Time
		if terms.Patience > 0 {
			overdue = time.After(terms.Patience - time.Since(request.started))
		}
		var none V
		select {
		case <-ctx.Done():
			return none, ErrNoAnswer
		case <-overdue:
			return none, ErrNoAnswer
		case <-request.done:
		}
		if !request.started.Before(terms.Since) {
			return request.value, request.err
		}
	}
}

func (s *Shared[K, V]) join(ctx context.Context, key K, send func(context.Context) (V, error)) *sharedRequest[V] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if request := s.running[key]; request != nil {
		return request
	}
	if s.running == nil {
		s.running = map[K]*sharedRequest[V]{}
	}
	request := &sharedRequest[V]{started: time.Now(), done: make(chan struct{})}
	s.running[key] = request
	go func() {
		// The request outlives the caller that happened to start it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), RequestTimeout)
		defer cancel()
		if request.value, request.err = send(ctx); request.err != nil && ctx.Err() != nil {
			request.err = ErrNoAnswer
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.running, key)
		close(request.done)
	}()
	return request
}
