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
	// addedItems identifies the list items that others had added while ours were whole.
	addedItems []string
	// altered holds the rendered fields that admission stored otherwise from the start, which is no drift.
	altered []string
	// overruled holds the fields that a repair did not bring back, and unwatched says that the object was stored
	// without our labels. No event reports the end of either, so such an object is applied again by every reconcile.
	overruled []string
	unwatched bool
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

// digest returns a keyed hash of the entries, which is safe to publish.
func (a *Applier) digest(entries map[object.ID]entry) string {
	var data []byte
	for _, id := range slices.SortedFunc(maps.Keys(entries), object.ID.Compare) {
		e := entries[id]
		data = append(append(data, e.desired[:]...), e.values[:]...)
	}
	return a.Key.Digest(data)
}

// restoreCache fills an empty cache after a restart, if the live objects still give the stored digest.
func (a *Applier) restoreCache(objects []*Object) {
	if len(a.Cache.entries) > 0 || a.Stored.Digest == "" {
		return
	}
	entries := map[object.ID]entry{}
	for _, o := range objects {
		if o.live != nil && o.Settled() && !o.Skipped && !a.Stored.Failed.Has(o.ID) {
			e := a.entryFor(o, o.live, o.live.Decode())
			if generation, ok := a.Stored.Generations[o.ID]; ok {
				e.generation = generation
			}
			entries[o.ID] = e
		}
	}
	if a.digest(entries) == a.Stored.Digest {
		a.Cache.entries = entries
	}
}

func (a *Applier) entryFor(o *Object, live *object.Live, decoded *unstructured.Unstructured) entry {
	return entry{
		desired: o.desired, values: a.values(o, live, decoded), resourceVersion: live.ResourceVersion, generation: live.Generation,
		addedItems: a.addedItems(o, live, decoded),
		altered:    drift.Unmet(a.Ignore.And(o.filledIn(decoded)).Strip(o.body.Object), decoded.Object),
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
		ours(o.body.GetLabels(), live.Labels),
		ours(o.body.GetAnnotations(), live.Annotations),
		live.Labels[inventory.LabelStrict],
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
