package inventory

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
)

// Stored is what an instance has stored about its objects.
type Stored struct {
	// Tracked holds every kind that it may have applied.
	Tracked []schema.GroupVersionKind
	// Listed maps the objects that it lists to whether their last apply or disposal failed.
	Listed map[object.ID]bool
	// Complete is true if Listed was neither truncated nor lost.
	Complete bool
}

// Inventory is one instance's view of its objects. It lives as long as the instance, and is used by one reconcile
// at a time. Within a reconcile, the methods that concern one object may run concurrently.
type Inventory struct {
	*Store
	owner     Owner
	stored    Stored
	watches   *watch.Set
	informers []*watch.Informer
	// emptyKinds holds the tracked kinds that are known to have no objects left, and so need no watch.
	emptyKinds sets.Set[schema.GroupKind]
	// checked holds the listed objects that CheckCandidates has already looked for.
	checked sets.Set[object.ID]
	// inherited holds the objects of a Helm release that may be taken, as they were when that was decided.
	inherited map[object.ID]*object.Live

	mu sync.Mutex
	// written holds the UIDs of the objects that we wrote, so that they are recognised even after someone has
	// replaced all of their metadata. The UID is empty for an object that may or may not have been created.
	written map[object.ID]types.UID
}

// Open returns an owner's inventory. enqueue is called when one of its objects changes.
func (s *Store) Open(owner Owner, enqueue func()) *Inventory {
	return &Inventory{
		Store:      s,
		owner:      owner,
		watches:    s.hub.NewSet(watch.Subscriber{Key: owner.Key(), Enqueue: enqueue}),
		emptyKinds: sets.Set[schema.GroupKind]{},
		checked:    sets.Set[object.ID]{},
		written:    map[object.ID]types.UID{},
	}
}

// Close stops the inventory's watches.
func (inv *Inventory) Close() { inv.watches.Close() }

// SetStored sets what the instance has stored, at the start of a reconcile.
func (inv *Inventory) SetStored(stored Stored) { inv.stored = stored }

// SetStrict says whether the owner's marks include LabelStrict.
func (inv *Inventory) SetStrict(strict bool) { inv.owner.Strict = strict }

// Owner returns the instance that objects are marked for.
func (inv *Inventory) Owner() Owner { return inv.owner }

// Watch starts to watch a kind's objects. If they are not listed yet, it returns an *await.Error and enqueues the
// owner later.
func (inv *Inventory) Watch(kind discovery.Kind) error {
	informer, err := inv.watches.Open(watch.Target{Resource: kind.Resource, LabelSelector: inv.owner.selector()})
	if inv.informerOf(kind.Resource) != informer {
		inv.dropInformer(kind.Resource)
		inv.informers = append(inv.informers, informer)
	}
	inv.emptyKinds.Delete(kind.GVK.GroupKind())
	return rbac.Explain(err, kind.Resource.GroupResource())
}

// informerOf returns nil for a resource that is not watched.
func (inv *Inventory) informerOf(resource schema.GroupVersionResource) *watch.Informer {
	for _, informer := range inv.informers {
		if informer.Target().Resource == resource {
			return informer
		}
	}
	return nil
}

func (inv *Inventory) dropInformer(resource schema.GroupVersionResource) {
	inv.informers = slices.DeleteFunc(inv.informers, func(informer *watch.Informer) bool { return informer.Target().Resource == resource })
}

// RetainWatches stops the watches of all kinds but the rendered ones. Call it only after a reconcile that pruned
// without errors.
func (inv *Inventory) RetainWatches(rendered sets.Set[discovery.Kind]) {
	inUse, renderedKinds := sets.Set[schema.GroupVersionResource]{}, sets.Set[schema.GroupKind]{}
	for kind := range rendered {
		inUse.Insert(kind.Resource)
		renderedKinds.Insert(kind.GVK.GroupKind())
	}
	for _, gvk := range inv.stored.Tracked {
		if !renderedKinds.Has(gvk.GroupKind()) {
			inv.emptyKinds.Insert(gvk.GroupKind())
		}
	}
	inv.watches.Retain(func(target watch.Target) bool {
		if !inUse.Has(target.Resource) {
			inv.dropInformer(target.Resource)
		}
		return inUse.Has(target.Resource)
	})
}

// Cached returns an object of a watched kind if it carries our label, whoever owns it, or else one that is
// being inherited.
func (inv *Inventory) Cached(resource schema.GroupVersionResource, id object.ID) *object.Live {
	if informer := inv.informerOf(resource); informer != nil {
		if live := informer.Get(id.Namespace, id.Name); live != nil {
			return live
		}
	}
	return inv.inherited[id]
}

// NoteWrite records the server's answer to a write that left an object marked as the owner's.
func (inv *Inventory) NoteWrite(item Item) {
	if informer := inv.informerOf(item.Resource); informer != nil {
		informer.Put(item.Live)
	}
	inv.NoteOwned(item.Live)
}

// NoteOwned records that the object with this UID is the owner's.
func (inv *Inventory) NoteOwned(live *object.Live) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.written[live.ID] = live.UID
}

// NoteUncertainWrite records a write whose outcome is unknown. Walk then asks the server for the object, since the
// watch may be too far behind to show it.
func (inv *Inventory) NoteUncertainWrite(id object.ID) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if _, known := inv.written[id]; !known {
		inv.written[id] = ""
	}
}

func (inv *Inventory) dropWritten(id object.ID) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	delete(inv.written, id)
}

func (inv *Inventory) isKnownUID(live *object.Live) bool {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return inv.written[live.ID] == live.UID
}
