package watch

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

// Informer is the current state of one target. Besides the watch, it takes in the server's answers to our
// own writes, so that a pass never acts on a state older than the last pass left.
type Informer struct {
	hub    *Hub
	target Target
	stop   context.CancelFunc
	// retry cuts short the pause after a failed list.
	retry chan struct{}

	mu          sync.RWMutex
	subscribers map[string]Subscriber
	waiting     sets.Set[string]
	// newcomers holds the subscribers that must not be told what an earlier list said, since they came
	// when no watch was keeping it current. The value says that a list has begun since.
	newcomers map[string]bool
	entries   map[types.NamespacedName]entry
	byKey     map[string][]types.NamespacedName
	pins      int
	// position is the resourceVersion up to which the watch has reported.
	position string
	err      error
	watchErr error
	staleErr error
	// interrupt ends the current watch, so that the informer lists again.
	interrupt context.CancelFunc
}

type entry struct {
	live *object.Live
	// dropped hides an object that we removed until the watch says so too.
	dropped bool
}

func newInformer(hub *Hub, target Target, stop context.CancelFunc) *Informer {
	return &Informer{
		hub: hub, target: target, stop: stop, err: target.pending(),
		retry:       make(chan struct{}, 1),
		subscribers: map[string]Subscriber{},
		waiting:     sets.Set[string]{},
		newcomers:   map[string]bool{},
		entries:     map[types.NamespacedName]entry{},
		byKey:       map[string][]types.NamespacedName{},
	}
}

func (f *Informer) join(subscriber Subscriber) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.subscribers[subscriber.Key] = subscriber
	if f.watchErr != nil || isFinal(f.err) {
		f.newcomers[subscriber.Key] = false
	}
}

func (f *Informer) leave(key string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.subscribers, key)
	delete(f.waiting, key)
	delete(f.newcomers, key)
}

func (f *Informer) ready(key string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, newcomer := f.newcomers[key]
	if newcomer || f.staleErr != nil || (f.err != nil && !await.Pending(f.err)) {
		select {
		case f.retry <- struct{}{}:
		default:
		}
	}
	if newcomer {
		return f.target.pending()
	}
	if f.err != nil {
		f.waiting.Insert(key)
	}
	return f.err
}

// Target returns what the informer watches.
func (f *Informer) Target() Target { return f.target }

// Err returns the reason why the informer has no data, or nil.
func (f *Informer) Err() error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.err
}

// Polling returns the reason why the informer lists at intervals instead of watching, or nil.
func (f *Informer) Polling() error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.watchErr
}

// Stale returns the reason why the informer's data may be out of date, or nil.
func (f *Informer) Stale() error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.staleErr
}

// Get returns one object, or nil.
func (f *Informer) Get(namespace, name string) *object.Live {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.entries[types.NamespacedName{Namespace: namespace, Name: name}].visible()
}

// List returns every object, in order of namespace and name.
func (f *Informer) List() []*object.Live {
	f.mu.RLock()
	defer f.mu.RUnlock()
	found := make([]*object.Live, 0, len(f.entries))
	for _, e := range f.entries {
		if !e.dropped {
			found = append(found, e.live)
		}
	}
	slices.SortFunc(found, func(a, b *object.Live) int { return a.ID.Compare(b.ID) })
	return found
}

// Concerning returns the objects for which Options.Keys gives this key.
func (f *Informer) Concerning(key string) []*object.Live {
	f.mu.RLock()
	defer f.mu.RUnlock()
	var found []*object.Live
	for _, name := range f.byKey[key] {
		if live := f.entries[name].visible(); live != nil {
			found = append(found, live)
		}
	}
	return found
}

// Put records the server's answer to a write. The watch's report of that write then wakes nobody.
func (f *Informer) Put(live *object.Live) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !atLeast(f.position, live.ResourceVersion) {
		f.store(nameOf(live), entry{live: live})
	}
}

// Drop records that we removed the object from the informer's view, having last seen it as live.
func (f *Informer) Drop(live *object.Live) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if held := f.entries[nameOf(live)].live; held != nil && held.UID == live.UID && atLeast(live.ResourceVersion, held.ResourceVersion) {
		f.store(nameOf(live), entry{live: live, dropped: true})
	}
}

func (f *Informer) unused() bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return len(f.subscribers) == 0 && f.pins == 0
}

// store replaces an entry, or with the zero entry removes it, and keeps the indexes true.
func (f *Informer) store(name types.NamespacedName, next entry) {
	last := f.entries[name].live
	before, after := f.keys(last), f.keys(next.live)
	for _, key := range before {
		if slices.Contains(after, key) {
			continue
		}
		if f.byKey[key] = slices.DeleteFunc(f.byKey[key], func(other types.NamespacedName) bool { return other == name }); len(f.byKey[key]) == 0 {
			delete(f.byKey, key)
		}
	}
	for i, key := range after {
		if !slices.Contains(before, key) && !slices.Contains(after[:i], key) {
			f.byKey[key] = append(f.byKey[key], name)
		}
	}
	f.pins += f.pinsOf(next.live) - f.pinsOf(last)
	if next.live == nil {
		delete(f.entries, name)
	} else {
		f.entries[name] = next
	}
}

func (f *Informer) keys(live *object.Live) []string {
	if live == nil || f.hub.options.Keys == nil {
		return nil
	}
	return f.hub.options.Keys(live)
}

func (f *Informer) pinsOf(live *object.Live) int {
	if pins := f.hub.options.Pins; pins != nil && live != nil && pins(live) {
		return 1
	}
	return 0
}

func (e entry) visible() *object.Live {
	if e.dropped {
		return nil
	}
	return e.live
}

func nameOf(live *object.Live) types.NamespacedName {
	return types.NamespacedName{Namespace: live.ID.Namespace, Name: live.ID.Name}
}

// atLeast reports whether version a is b or later. An aggregated API's versions may have no order,
// and then only equality is known.
func atLeast(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return (err == nil && order >= 0) || (a == b && a != "")
}
