package watch

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// batch collects what a change must announce, so that it is announced outside the lock.
type batch struct {
	changes [][2]*object.Live
	woken   sets.Set[string]
}

// update runs change under the lock. If it returns true, every subscriber is woken.
func (f *Informer) update(change func(*batch) bool) {
	b := batch{woken: sets.Set[string]{}}
	f.mu.Lock()
	var wakes []func()
	if change(&b) {
		b.woken = sets.KeySet(f.subscribers)
	}
	for key := range b.woken {
		switch subscriber := f.subscribers[key]; {
		case subscriber.EnqueueBulk != nil && len(b.woken) >= crowd:
			wakes = append(wakes, subscriber.EnqueueBulk)
		case subscriber.Enqueue != nil:
			wakes = append(wakes, subscriber.Enqueue)
		}
	}
	idle := len(f.subscribers) == 0
	f.mu.Unlock()

	if observe := f.hub.options.Observe; observe != nil {
		for _, pair := range b.changes {
			observe(f.target, pair[0], pair[1])
		}
	}
	for _, wake := range wakes {
		wake()
	}
	if idle {
		f.hub.stopIfUnused(f)
	}
}

// report takes in the watch's word that an object, as of version, is live, or is gone if live is nil.
// It returns whether that is news to all subscribers.
func (f *Informer) report(b *batch, name types.NamespacedName, live *object.Live, version string) bool {
	held := f.entries[name]
	if held.live != nil && atLeast(held.live.ResourceVersion, version) && (live != nil || held.live.ResourceVersion != version) {
		return false
	}
	f.store(name, entry{live: live})
	before := held.visible()
	if before == nil && live == nil {
		return false
	}
	b.changes = append(b.changes, [2]*object.Live{before, live})
	b.woken.Insert(f.keys(before)...).Insert(f.keys(live)...)
	return f.hub.options.Keys == nil
}

// sink is the reflector's side of an informer.
type sink struct{ *Informer }

func (s sink) Add(obj any) error    { return s.event(obj, false) }
func (s sink) Update(obj any) error { return s.event(obj, false) }
func (s sink) Delete(obj any) error { return s.event(obj, true) }
func (s sink) Resync() error        { return nil }

func (s sink) event(obj any, deleted bool) error {
	live, err := snapshot(obj)
	if err != nil {
		return err
	}
	s.update(func(b *batch) bool {
		s.position = live.ResourceVersion
		if deleted {
			return s.report(b, nameOf(live), nil, live.ResourceVersion)
		}
		return s.report(b, nameOf(live), live, live.ResourceVersion)
	})
	return nil
}

func (s sink) Replace(objects []any, version string) error {
	listed := make(map[types.NamespacedName]*object.Live, len(objects))
	for _, obj := range objects {
		live, err := snapshot(obj)
		if err != nil {
			return err
		}
		listed[nameOf(live)] = live
	}
	s.update(func(b *batch) bool {
		defer s.admitNewcomers(b)
		news := s.setStale(nil)
		for name := range s.entries {
			if listed[name] == nil {
				news = s.report(b, name, nil, version) || news
			}
		}
		for name, live := range listed {
			news = s.report(b, name, live, live.ResourceVersion) || news
		}
		if s.err != nil {
			// Only those who found the informer unready have anything to do again.
			news, b.woken, s.waiting = false, s.waiting, sets.Set[string]{}
		}
		s.position, s.err = version, nil
		return news
	})
	return nil
}
