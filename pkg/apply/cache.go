package apply

import (
	"crypto/sha256"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/openapi"
)

type hash [sha256.Size]byte

// entry is the last apply of one object.
type entry struct {
	// desired is a hash of what was sent, and values the server's answer for those fields.
	desired, values hash
	// resourceVersion is the latest at which the values were seen to hold.
	resourceVersion string
	generation      int64
	fight           *Fight
	// keptNulls counts the rendered nulls that the server stored.
	keptNulls int
	// addedItems identifies the list items that others had added while ours were whole.
	addedItems []string
	// altered holds the rendered fields that admission stored otherwise from the start, which is no drift.
	altered []string
	// overruled holds the fields that a repair did not bring back, and unwatched says that the object was stored
	// without our labels. No event reports the end of either, so such an object is applied again by every reconcile.
	overruled []string
	unwatched bool
	// onlyDesired says that nothing but desired is known: the entry was restored, and some object had drifted.
	onlyDesired bool
}

// AppliedCache holds the last apply of each of an instance's objects, between reconciles. The zero value is empty.
type AppliedCache struct {
	mu      sync.Mutex
	entries map[object.ID]entry
}

func (c *AppliedCache) get(id object.ID) (entry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries[id]
	return e, ok
}

func (c *AppliedCache) set(id object.ID, e entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[object.ID]entry{}
	}
	c.entries[id] = e
}

func (c *AppliedCache) retain(keep sets.Set[object.ID]) {
	maps.DeleteFunc(c.entries, func(id object.ID, _ entry) bool { return !keep.Has(id) })
}

// digests returns keyed hashes, which are safe to publish, of the entries and of their desired states alone.
func (a *Applier) digests(entries map[object.ID]entry) (whole, desired string) {
	var all, rendered []byte
	for _, id := range slices.SortedFunc(maps.Keys(entries), object.ID.Compare) {
		e := entries[id]
		all, rendered = append(append(all, e.desired[:]...), e.values[:]...), append(rendered, e.desired[:]...)
		if len(e.overruled) > 0 {
			all = append(all, '!')
		}
	}
	return a.Key.Digest(all), a.Key.Digest(rendered)
}

// digest returns what to store: half of each of the digests. The first release stored all of the first, and that stays
// for as long as it holds.
func (a *Applier) digest(entries map[object.ID]entry) string {
	whole, desired := a.digests(entries)
	if whole == a.Stored.Digest {
		return whole
	}
	return whole[:len(whole)/2] + desired[len(whole)/2:]
}

// restoreCache fills an empty cache after a restart, if the live objects still give the stored digest. If only the
// render does, any difference is known to be drift.
func (a *Applier) restoreCache(objects []*Object) {
	if len(a.Cache.entries) > 0 || a.Stored.Digest == "" {
		return
	}
	intact, overruled, drifted := map[object.ID]entry{}, map[object.ID]entry{}, map[object.ID]entry{}
	for _, o := range objects {
		if !o.Settled() || o.Skipped || a.Stored.Failed.Has(o.ID) || a.wasHeld(o) {
			continue
		}
		generation, listed := a.Stored.Generations[o.ID]
		if o.live != nil || listed {
			drifted[o.ID] = entry{desired: o.desired, generation: generation, onlyDesired: true}
		}
		if o.live != nil {
			e := a.entryFor(o, o.live, o.live.Decode())
			if listed {
				e.generation = generation
			}
			intact[o.ID] = e
			e.overruled, e.altered = e.altered, nil
			overruled[o.ID] = e
		}
	}
	for _, entries := range []map[object.ID]entry{intact, overruled} {
		if a.digest(entries) == a.Stored.Digest {
			a.Cache.entries = entries
			return
		}
	}
	if _, desired := a.digests(drifted); strings.HasSuffix(a.Stored.Digest, desired[len(desired)/2:]) {
		a.Cache.entries = drifted
	}
}

func (a *Applier) entryFor(o *Object, live *object.Live, decoded *unstructured.Unstructured) entry {
	e := entry{desired: o.desired, values: a.values(o, live, decoded), resourceVersion: live.ResourceVersion, generation: live.Generation}
	compared := a.Ignore.And(o.filledIn(decoded)).Strip(o.body.Object)
	e.addedItems, e.altered = a.addedItems(o, live, decoded), drift.Unmet(compared, decoded.Object)
	if openapi.HasNull(compared) {
		e.keptNulls = drift.KeptNulls(compared, decoded.Object)
	}
	return e
}

// sameValues reports whether two entries of one desired state show the same live values.
func (e entry) sameValues(other entry) bool {
	return e.values == other.values && e.keptNulls == other.keptNulls
}

// follow takes over from the entry before a write which fields were overruled, and which admission always alters.
func (e *entry) follow(last entry, done action) {
	isNew := func(path string) bool {
		return done == repair && !last.onlyDesired && !slices.Contains(last.altered, path)
	}
	unmet := e.altered
	e.altered = nil
	for _, path := range unmet {
		if isNew(path) || slices.Contains(last.overruled, path) {
			e.overruled = append(e.overruled, path)
		} else {
			e.altered = append(e.altered, path)
		}
	}
}

func (a *Applier) addedItems(o *Object, live *object.Live, decoded *unstructured.Unstructured) []string {
	if !live.OtherWriters {
		return nil
	}
	return drift.Compare(o.body.Object, decoded.Object, object.AppliedFields(decoded), a.Ignore).AddedItems()
}

// values hashes the live values of the fields that we apply. Our own marks count even where they are
// ignored.
func (a *Applier) values(o *Object, live *object.Live, decoded *unstructured.Unstructured) hash {
	return sha256.Sum256(object.Encode([]any{
		drift.Project(o.body.Object, decoded.Object, object.AppliedFields(decoded), a.Ignore),
		ours(o.body.GetLabels(), live.Labels.Map()),
		ours(o.body.GetAnnotations(), live.Annotations.Map()),
		live.Labels.Get(inventory.LabelStrict),
		slices.Contains(live.Finalizers, inventory.Finalizer),
	}))
}

// ours returns the values in from of those keys that are the operator's.
func ours(keys, from map[string]string) map[string]string {
	found := map[string]string{}
	for key := range keys {
		if strings.HasPrefix(key, inventory.Prefix) {
			found[key] = from[key]
		}
	}
	return found
}
