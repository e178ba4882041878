package watch

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// notifications collects the changes to observe and the subscribers to enqueue, so that the callbacks run outside
// the lock.
type notifications struct {
	changes  [][2]*object.Live
	enqueued sets.Set[string]
}

// update runs change under the lock, and then sends its notifications. If change returns true, every subscriber is
// enqueued.
func (inf *Informer) update(change func(*notifications) bool) {
	b := notifications{enqueued: sets.Set[string]{}}
	inf.mu.Lock()
	var enqueues []func()
	if change(&b) {
		b.enqueued = sets.KeySet(inf.subscribers)
	}
	for key := range b.enqueued {
		switch subscriber := inf.subscribers[key]; {
		case subscriber == nil:
		case subscriber.EnqueueBulk != nil && len(b.enqueued) >= bulkThreshold:
			enqueues = append(enqueues, subscriber.EnqueueBulk)
		case subscriber.Enqueue != nil:
			enqueues = append(enqueues, subscriber.Enqueue)
		}
	}
	idle := len(inf.subscribers) == 0
	inf.mu.Unlock()

	if observe := inf.hub.options.Observe; observe != nil {
		for _, pair := range b.changes {
			observe(inf.target, pair[0], pair[1])
		}
	}
	for _, enqueue := range enqueues {
		enqueue()
	}
	if idle {
		inf.hub.stopIfUnused(inf)
	}
}

// applyChange stores what a watch event or a list says about one object as of version. live is nil if the object
// is gone. It ignores what is older than the cache, and returns whether every subscriber must be enqueued.
func (inf *Informer) applyChange(b *notifications, name types.NamespacedName, live *object.Live, version string) bool {
	cached := inf.entries[name]
	// A removal counts even at the cached version, as when a list of that version lacks the object.
	if cached.live != nil && atLeast(cached.live.ResourceVersion, version) && (live != nil || cached.live.ResourceVersion != version) {
		return false
	}
	inf.store(name, entry{live: live})
	before := cached.visible()
	if before == nil && live == nil {
		return false
	}
	b.changes = append(b.changes, [2]*object.Live{before, live})
	b.enqueued.Insert(inf.keys(before)...).Insert(inf.keys(live)...)
	return inf.hub.options.Keys == nil
}

// reflectorStore is the store through which client-go's reflector updates an informer.
type reflectorStore struct{ *Informer }

func (s reflectorStore) Add(obj any) error    { return s.event(obj, false) }
func (s reflectorStore) Update(obj any) error { return s.event(obj, false) }
func (s reflectorStore) Delete(obj any) error { return s.event(obj, true) }
func (s reflectorStore) Resync() error        { return nil }

func (s reflectorStore) event(obj any, deleted bool) error {
	live, err := s.target.snapshot(obj)
	if err != nil {
		return err
	}
	s.update(func(b *notifications) bool {
		s.lastVersion = live.ResourceVersion
		if deleted {
			return s.applyChange(b, nameOf(live), nil, live.ResourceVersion)
		}
		return s.applyChange(b, nameOf(live), live, live.ResourceVersion)
	})
	return nil
}

func (s reflectorStore) Replace(objects []any, version string) error {
	byName := make(map[types.NamespacedName]*object.Live, len(objects))
	for _, obj := range objects {
		live, err := s.target.snapshot(obj)
		if err != nil {
			return err
		}
		byName[nameOf(live)] = live
	}
	s.update(func(b *notifications) bool {
		defer s.enqueueAfterFreshList(b)
		enqueueAll := s.setStale(nil)
		for name := range s.entries {
			if byName[name] == nil {
				enqueueAll = s.applyChange(b, name, nil, version) || enqueueAll
			}
		}
		for name, live := range byName {
			enqueueAll = s.applyChange(b, name, live, live.ResourceVersion) || enqueueAll
		}
		if s.err != nil {
			// Only the subscribers that found the informer without data have to reconcile again.
			enqueueAll, b.enqueued, s.waiting = false, s.waiting, sets.Set[string]{}
		}
		s.lastVersion, s.err = version, nil
		return enqueueAll
	})
	return nil
}
