// Package watch shares dynamic watches between instances, and stops each when its last user leaves.
package watch

import (
	"cmp"
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// Target says what to watch, and as which user. Equal targets share one informer.
type Target struct {
	Resource      schema.GroupVersionResource
	Namespace     string
	Name          string
	LabelSelector string
	// User is the user to impersonate, if any. It is part of the target so that one user is never served what was
	// read as another.
	User string
	// MetadataOnly keeps nothing else of the objects in memory.
	MetadataOnly bool
}

// pending returns the error of an informer whose first list has not finished.
func (t Target) pending() error {
	return await.For(await.Watch, "the first list of %s", t.Resource.GroupResource())
}

// Subscriber is a user of informers.
type Subscriber struct {
	// Key is unique within a hub.
	Key string
	// Enqueue is called when something that the subscriber watches has changed. It must not block.
	Enqueue func()
	// EnqueueBulk, if set, is called instead of Enqueue for a change that concerns many subscribers.
	EnqueueBulk func()
}

// bulkThreshold is the number of subscribers from which a change is enqueued with EnqueueBulk.
const bulkThreshold = 10

// Options adapt a hub to its use. All but Client may be left out.
type Options struct {
	// Client returns a client for a target's User.
	Client func(user string) dynamic.Interface
	// Keys returns the keys of the subscribers that an object concerns. If it is nil, every object concerns all
	// subscribers.
	Keys func(*object.Live) []string
	// Observe is called with every change that the watch reports. before is nil for a new object, and after for
	// one that is gone.
	Observe func(target Target, before, after *object.Live)
	// KeepAlive keeps an informer running without subscribers, for as long as it holds an object for which it returns
	// true.
	KeepAlive func(*object.Live) bool
	// PollInterval is the longest that an informer waits before it lists again, when it cannot watch.
	PollInterval time.Duration
}

// DefaultPollInterval applies when Options sets none.
const DefaultPollInterval = 30 * time.Second

// Hub holds the running informers.
type Hub struct {
	ctx     context.Context //nolint:containedctx // Informers outlive the reconciles that open them.
	options Options

	mu        sync.Mutex
	informers map[Target]*Informer
}

// NewHub returns a hub whose informers stop when ctx ends.
func NewHub(ctx context.Context, options Options) *Hub {
	options.PollInterval = cmp.Or(options.PollInterval, DefaultPollInterval)
	return &Hub{ctx: ctx, options: options, informers: map[Target]*Informer{}}
}

// Hold subscribes to a target for as long as the hub runs, and waits for its first list.
func (h *Hub) Hold(ctx context.Context, target Target, enqueue func()) (*Informer, error) {
	changed := make(chan struct{}, 1)
	set := h.NewSet(Subscriber{Key: "held", Enqueue: func() {
		select {
		case changed <- struct{}{}:
		default:
		}
		enqueue()
	}})
	for {
		if informer, err := set.Open(target); !await.Pending(err) {
			return informer, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-changed:
		}
	}
}

func (h *Hub) subscribe(subscriber *Subscriber, target Target) *Informer {
	h.mu.Lock()
	defer h.mu.Unlock()
	informer := h.informers[target]
	if informer == nil {
		ctx, stop := context.WithCancel(h.ctx)
		informer = newInformer(h, target, stop)
		h.informers[target] = informer
		go informer.run(ctx)
	}
	informer.addSubscriber(subscriber)
	return informer
}

func (h *Hub) unsubscribe(key string, informer *Informer) {
	informer.removeSubscriber(key)
	h.stopIfUnused(informer)
}

func (h *Hub) stopIfUnused(informer *Informer) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.informers[informer.target] == informer && informer.unused() {
		delete(h.informers, informer.target)
		informer.stop()
	}
}

// Set is one subscriber's informers. It is not safe for concurrent use.
type Set struct {
	hub        *Hub
	subscriber Subscriber
	informers  sets.Set[*Informer]
}

// NewSet returns an empty set.
func (h *Hub) NewSet(subscriber Subscriber) *Set {
	return &Set{hub: h, subscriber: subscriber}
}

// Open subscribes to a target without waiting for it. Until the first list has finished, the error is an
// *await.Error, and the subscriber is enqueued when it finishes. After that an error is the reason why the
// informer has no data.
func (s *Set) Open(target Target) (*Informer, error) {
	informer := s.Follow(target)
	return informer, informer.ready(s.subscriber.Key)
}

// Follow subscribes to changes in a target that the subscriber does not need to read.
func (s *Set) Follow(target Target) *Informer {
	s.hub.mu.Lock()
	informer := s.hub.informers[target]
	s.hub.mu.Unlock()
	if !s.informers.Has(informer) {
		if s.informers == nil {
			s.informers = sets.Set[*Informer]{}
		}
		informer = s.hub.subscribe(&s.subscriber, target)
		s.informers.Insert(informer)
	}
	return informer
}

// Retain unsubscribes from the targets for which keep returns false.
func (s *Set) Retain(keep func(Target) bool) {
	for informer := range s.informers {
		if !keep(informer.target) {
			s.informers.Delete(informer)
			s.hub.unsubscribe(s.subscriber.Key, informer)
		}
	}
}

// Close unsubscribes from everything. The set can be used again.
func (s *Set) Close() {
	s.Retain(func(Target) bool { return false })
}
