// Package watch shares dynamic watches between instances, and stops each when its last user leaves.
package watch

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"github.com/templateoperator/template-operator/pkg/object"
)

// Target says what to watch, and as whom. Equal targets share one feed.
type Target struct {
	Resource      schema.GroupVersionResource
	Namespace     string
	Name          string
	LabelSelector string
	// User is the user to impersonate, if any. Being part of the target, it keeps one identity's
	// feed from answering for another.
	User string
}

// Subscriber is a user of feeds.
type Subscriber struct {
	// Key is unique within a hub.
	Key string
	// Wake reports a change. It must not block.
	Wake func()
	// WakeInCrowd, if set, reports instead a change that concerns many subscribers.
	WakeInCrowd func()
}

// crowd is how many are many.
const crowd = 10

// Options adapt a hub to its use. All but Client may be left out.
type Options struct {
	// Client returns a client for a target's User.
	Client func(user string) dynamic.Interface
	// Keys names the subscribers that an object concerns. Without it, every object concerns them all.
	Keys func(*object.Live) []string
	// Observe sees every change that the watch reports. Either snapshot may be nil.
	Observe func(target Target, before, after *object.Live)
	// Pins keeps a feed without subscribers running while it holds an object for which it is true.
	Pins func(*object.Live) bool
	// PollInterval is the longest that a feed waits before it lists again, when it cannot watch.
	PollInterval time.Duration
}

// DefaultPollInterval applies when Options sets none.
const DefaultPollInterval = 30 * time.Second

// Hub holds the running feeds.
type Hub struct {
	ctx     context.Context //nolint:containedctx // Feeds outlive the passes that open them.
	options Options

	mu    sync.Mutex
	feeds map[Target]*Feed
}

// NewHub returns a hub whose feeds stop when ctx ends.
func NewHub(ctx context.Context, options Options) *Hub {
	options.PollInterval = cmp.Or(options.PollInterval, DefaultPollInterval)
	return &Hub{ctx: ctx, options: options, feeds: map[Target]*Feed{}}
}

// Hold subscribes to a target for as long as the hub runs, and waits for its first answer.
func (h *Hub) Hold(ctx context.Context, target Target, wake func()) (*Feed, error) {
	answered := make(chan struct{}, 1)
	set := h.NewSet(Subscriber{Key: "held", Wake: func() {
		select {
		case answered <- struct{}{}:
		default:
		}
		wake()
	}})
	for {
		if feed, err := set.Open(target); !errors.Is(err, ErrPending) {
			return feed, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-answered:
		}
	}
}

func (h *Hub) subscribe(subscriber Subscriber, target Target) *Feed {
	h.mu.Lock()
	defer h.mu.Unlock()
	feed := h.feeds[target]
	if feed == nil {
		ctx, stop := context.WithCancel(h.ctx)
		feed = newFeed(h, target, stop)
		h.feeds[target] = feed
		go feed.run(ctx)
	}
	feed.join(subscriber)
	return feed
}

func (h *Hub) unsubscribe(key string, feed *Feed) {
	feed.leave(key)
	h.stopIfUnused(feed)
}

func (h *Hub) stopIfUnused(feed *Feed) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.feeds[feed.target] == feed && feed.unused() {
		delete(h.feeds, feed.target)
		feed.stop()
	}
}

// Set is one subscriber's feeds. It is not safe for concurrent use.
type Set struct {
	hub        *Hub
	subscriber Subscriber
	feeds      sets.Set[*Feed]
}

// NewSet returns an empty set.
func (h *Hub) NewSet(subscriber Subscriber) *Set {
	return &Set{hub: h, subscriber: subscriber}
}

// Open subscribes to a target without waiting for it. Its error is ErrPending until the feed has
// data or has failed, which wakes the subscriber; after that it is the reason why the feed has none.
func (s *Set) Open(target Target) (*Feed, error) {
	feed := s.Follow(target)
	return feed, feed.ready(s.subscriber.Key)
}

// Follow subscribes to changes in a target that the subscriber does not need to read.
func (s *Set) Follow(target Target) *Feed {
	s.hub.mu.Lock()
	feed := s.hub.feeds[target]
	s.hub.mu.Unlock()
	if !s.feeds.Has(feed) {
		if s.feeds == nil {
			s.feeds = sets.Set[*Feed]{}
		}
		feed = s.hub.subscribe(s.subscriber, target)
		s.feeds.Insert(feed)
	}
	return feed
}

// Retain unsubscribes from the targets that keep rejects.
func (s *Set) Retain(keep func(Target) bool) {
	for feed := range s.feeds {
		if !keep(feed.target) {
			s.feeds.Delete(feed)
			s.hub.unsubscribe(s.subscriber.Key, feed)
		}
	}
}

// Close unsubscribes from everything. The set can be used again.
func (s *Set) Close() {
	s.Retain(func(Target) bool { return false })
}
