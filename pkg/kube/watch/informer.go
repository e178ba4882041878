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

// Informer caches the objects of one target. Besides watch events it stores the server's responses to our own
// writes, so that a reconcile never sees a state older than the one that the previous reconcile left.
type Informer struct {
	hub    *Hub
	target Target
	stop   context.CancelFunc
	// retry shortens the back-off after a failed list.
	retry chan struct{}

	mu          sync.RWMutex
	subscribers map[string]*Subscriber
	// waiting holds the subscribers that found the informer without data.
	waiting sets.Set[string]
	// needFreshList holds the subscribers that subscribed while no watch was keeping the cache current. They are
	// not served until a new list has finished. The value is true once that list has begun.
	needFreshList map[string]bool
	entries       map[types.NamespacedName]entry
	// byKey indexes the entries by the result of Options.Keys.
	byKey map[string][]types.NamespacedName
	// keptAlive counts the entries for which Options.KeepAlive is true.
	keptAlive int
	// lastVersion is the resourceVersion of the last watch event or list.
	lastVersion string
	// These are what Err, Polling and Stale return.
	err      error
	watchErr error
	staleErr error
	// interrupt ends the current watch, so that the informer lists again.
	interrupt context.CancelFunc
}

type entry struct {
	live *object.Live
	// dropped hides an object that we removed, until the watch reports its removal too.
	dropped bool
}

func newInformer(hub *Hub, target Target, stop context.CancelFunc) *Informer {
	return &Informer{
		hub: hub, target: target, stop: stop, err: target.pending(),
		retry:         make(chan struct{}, 1),
		subscribers:   map[string]*Subscriber{},
		waiting:       sets.Set[string]{},
		needFreshList: map[string]bool{},
		entries:       map[types.NamespacedName]entry{},
		byKey:         map[string][]types.NamespacedName{},
	}
}

func (inf *Informer) addSubscriber(subscriber *Subscriber) {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	inf.subscribers[subscriber.Key] = subscriber
	if inf.watchErr != nil || isPermanent(inf.err) {
		inf.needFreshList[subscriber.Key] = false
	}
}

func (inf *Informer) removeSubscriber(key string) {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	delete(inf.subscribers, key)
	delete(inf.waiting, key)
	delete(inf.needFreshList, key)
}

// ready returns the reason why a subscriber cannot read the informer yet, or nil. If the data is missing or
// out of date, it also asks for an early list.
func (inf *Informer) ready(key string) error {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	_, needsFreshList := inf.needFreshList[key]
	if needsFreshList || inf.staleErr != nil || (inf.err != nil && !await.Pending(inf.err)) {
		select {
		case inf.retry <- struct{}{}:
		default:
		}
	}
	if needsFreshList {
		return inf.target.pending()
	}
	if inf.err != nil {
		inf.waiting.Insert(key)
	}
	return inf.err
}

// Target returns what the informer watches.
func (inf *Informer) Target() Target { return inf.target }

// Err returns the reason why the informer has no data, or nil.
func (inf *Informer) Err() error {
	inf.mu.RLock()
	defer inf.mu.RUnlock()
	return inf.err
}

// Polling returns the reason why the informer lists at intervals instead of watching, or nil.
func (inf *Informer) Polling() error {
	inf.mu.RLock()
	defer inf.mu.RUnlock()
	return inf.watchErr
}

// Stale returns the reason why the informer's data may be out of date, or nil.
func (inf *Informer) Stale() error {
	inf.mu.RLock()
	defer inf.mu.RUnlock()
	return inf.staleErr
}

// Get returns one object, or nil.
func (inf *Informer) Get(namespace, name string) *object.Live {
	inf.mu.RLock()
	defer inf.mu.RUnlock()
	return inf.entries[types.NamespacedName{Namespace: namespace, Name: name}].visible()
}

// List returns every object, in order of namespace and name.
func (inf *Informer) List() []*object.Live {
	inf.mu.RLock()
	defer inf.mu.RUnlock()
	found := make([]*object.Live, 0, len(inf.entries))
	for _, e := range inf.entries {
		if !e.dropped {
			found = append(found, e.live)
		}
	}
	slices.SortFunc(found, func(a, b *object.Live) int { return a.ID.Compare(b.ID) })
	return found
}

// ByKey returns the objects for which Options.Keys gives this key.
func (inf *Informer) ByKey(key string) []*object.Live {
	inf.mu.RLock()
	defer inf.mu.RUnlock()
	var found []*object.Live
	for _, name := range inf.byKey[key] {
		if live := inf.entries[name].visible(); live != nil {
			found = append(found, live)
		}
	}
	return found
}

// Put stores the server's response to one of our writes. The watch event for that write then enqueues nobody.
func (inf *Informer) Put(live *object.Live) {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	if !atLeast(inf.lastVersion, live.ResourceVersion) {
		inf.store(nameOf(live), entry{live: live})
	}
}

// Drop hides an object that we deleted or unlabelled. live is the last version that we saw of it. A newer version,
// or another object of the same name, is not hidden.
func (inf *Informer) Drop(live *object.Live) {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	if cached := inf.entries[nameOf(live)].live; cached != nil && cached.UID == live.UID && atLeast(live.ResourceVersion, cached.ResourceVersion) {
		inf.store(nameOf(live), entry{live: live, dropped: true})
	}
}

func (inf *Informer) unused() bool {
	inf.mu.RLock()
	defer inf.mu.RUnlock()
	return len(inf.subscribers) == 0 && inf.keptAlive == 0
}

// store replaces an entry, or removes it if next is the zero entry, and updates the indexes.
func (inf *Informer) store(name types.NamespacedName, next entry) {
	last := inf.entries[name].live
	before, after := inf.keys(last), inf.keys(next.live)
	for _, key := range before {
		if slices.Contains(after, key) {
			continue
		}
		inf.byKey[key] = slices.DeleteFunc(inf.byKey[key], func(other types.NamespacedName) bool { return other == name })
		if len(inf.byKey[key]) == 0 {
			delete(inf.byKey, key)
		}
	}
	for i, key := range after {
		if !slices.Contains(before, key) && !slices.Contains(after[:i], key) {
			inf.byKey[key] = append(inf.byKey[key], name)
		}
	}
	inf.keptAlive += inf.keepAliveCount(next.live) - inf.keepAliveCount(last)
	if next.live == nil {
		delete(inf.entries, name)
	} else {
		inf.entries[name] = next
	}
}

func (inf *Informer) keys(live *object.Live) []string {
	if live == nil || inf.hub.options.Keys == nil {
		return nil
	}
	return inf.hub.options.Keys(live)
}

func (inf *Informer) keepAliveCount(live *object.Live) int {
	if keptAlive := inf.hub.options.KeepAlive; keptAlive != nil && live != nil && keptAlive(live) {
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

// atLeast reports whether resourceVersion a is b or later. An aggregated API's versions may have no order, and
// then it is true only for equal ones.
func atLeast(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return (err == nil && order >= 0) || (a == b && a != "")
}
