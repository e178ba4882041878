package apply

import (
	"context"
	"crypto/sha256"
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// Stored is what an instance's status says of earlier applies.
type Stored struct {
	// Digest is what Apply last returned.
	Digest      string
	Failed      sets.Set[object.ID]
	Generations map[object.ID]int64
	// Digests holds the Digest with which each object was last applied.
	Digests map[object.ID]string
	// FinishedJobs holds the JobDigest of each Job that must not be created again, and FailedJobs those that failed.
	FinishedJobs, FailedJobs []string
}

// Applier plans and applies the objects of one instance, during one reconcile.
type Applier struct {
	// Client does the applying. Everything else is done with the inventory's.
	Client dynamic.Interface
	// Inventory must be watching the kind of every object that is to be tried.
	Inventory *inventory.Inventory
	Cache     *AppliedCache
	Stored    Stored
	Key       secretstore.Key
	Ignore    drift.Ignore
	Adopt     bool
	// Terminating reports whether a namespace is being deleted.
	Terminating func(namespace string) bool
	// LeaveAlone, if set, picks existing objects that could be claimed, and are to be left as they are. It
	// may be called concurrently.
	LeaveAlone func(live *object.Live) bool
	// Outgoing holds the objects that the prune is going to delete. One that holds a port or an address which a
	// rendered object needs is deleted ahead of the writes, and Apply lists it in Disposals.
	Outgoing  []inventory.Item
	Disposals []*inventory.Disposal

	// Judge, if set, turns steps on.
	Judge func(*object.Live) Verdict
	// PruneOrPostHookDue makes the last step wait for the lower ones even if it has nothing to write.
	PruneOrPostHookDue bool
	// Gate is set by Apply to the lowest step that had to wait.
	Gate *Gate
}

type action int

const (
	leave action = iota
	create
	// change applies a new desired state to an existing object.
	change
	// repair applies the same desired state as last time.
	repair
)

// Plan decides what each object needs, from the caches alone. It may be called again, to take in what has
// been written since.
func (a *Applier) Plan(objects []*Object) {
	for _, o := range objects {
		a.findLive(o)
	}
	findAutoscaled(objects)
	a.digestRenders(objects)
	a.restoreCache(objects)
	for _, o := range objects {
		o.action = leave
		if o.Err == nil && !o.Skipped {
			o.action = a.decide(o)
		}
	}
}

// Apply carries out the plan, notes on each object what became of it, and returns the digest to store.
func (a *Applier) Apply(ctx context.Context, objects []*Object) string {
	rendered := sets.Set[object.ID]{}
	var writes []*Object
	for _, o := range objects {
		rendered.Insert(o.ID)
		if o.needsWrite() {
			writes = append(writes, o)
		}
	}
	a.Cache.retain(rendered)
	a.findDrifted(ctx, writes)
	a.applyInSteps(ctx, objects)
	return a.finish(objects)
}

func idOf(o *Object) object.ID { return o.ID }

// findLive adds our marks to an object, and finds its live version.
func (a *Applier) findLive(o *Object) {
	a.markJob(o)
	a.Inventory.Owner().Mark(o.body)
	// The ignored paths decide which values are compared, so they are part of the desired state.
	o.desired = sha256.Sum256(append(object.Encode(o.body.Object), a.Ignore.String()...))
	if o.ID.Namespace != "" && a.Terminating(o.ID.Namespace) {
		o.Err, o.Waiting, o.Skipped = nil, "", true
	}
	if o.Settled() {
		o.live = a.Inventory.Cached(o.Kind.Resource, o.ID)
		o.Skipped = o.Skipped || a.hasRun(o)
	}
	if o.live != nil && !a.Inventory.Owns(o.live) {
		// The cache must not tell the applying identity about an object that it may not touch.
		if _, err := a.Inventory.Claim(o.live, a.Adopt); err != nil {
			o.live = nil
		}
	}
	o.Skipped = o.Skipped || a.leavesAlone(o)
}

func (a *Applier) leavesAlone(o *Object) bool {
	return a.LeaveAlone != nil && o.live != nil && !o.live.Terminating && a.LeaveAlone(o.live)
}

func (a *Applier) decide(o *Object) action {
	last, known := a.Cache.get(o.ID)
	switch {
	case known && last.desired == o.desired:
		if o.live != nil && !o.live.Terminating && a.matchesLastApply(o, last) {
			return leave
		}
		last.fight.noteDrift()
		if last.fight.delaysRepair() {
			return leave
		}
		return repair
	case o.live == nil || o.live.Terminating:
		return create
	}
	return change
}

// matchesLastApply reports whether the live values are still those of the last apply.
func (a *Applier) matchesLastApply(o *Object, last entry) bool {
	if last.unwatched || len(last.overruled) > 0 {
		return false
	}
	if last.resourceVersion != o.live.ResourceVersion {
		now := a.entryFor(o, o.live, o.live.Decode())
		if !now.sameValues(last) {
			return false
		}
		last.resourceVersion, last.addedItems = now.resourceVersion, now.addedItems
	}
	a.Cache.set(o.ID, last)
	a.Inventory.NoteOwned(o.live)
	return true
}

func (a *Applier) finish(objects []*Object) string {
	current := map[object.ID]entry{}
	for _, o := range objects {
		if o.Waiting != "" && o.crd != nil && (o.crd.Err != nil || o.crd.Withheld) {
			o.Waiting, o.Err = "", fmt.Errorf("its CRD %s could not be applied", o.crd.ID.Name)
		}
		e, known := a.Cache.get(o.ID)
		o.Generation = e.generation
		if !known {
			o.Generation = a.Stored.Generations[o.ID]
		}
		if e.fight.ongoing() {
			o.Fight = e.fight
		}
		o.Unsynced = a.whyUnsynced(o, e)
		if known && o.Settled() && !o.Skipped {
			current[o.ID] = e
		}
	}
	return a.digest(current)
}

func (a *Applier) whyUnsynced(o *Object, last entry) string {
	switch {
	case o.Skipped:
	case (o.Err != nil || o.Withheld) && (o.action == repair || (o.live != nil && a.Inventory.Owns(o.live))):
		return "drift is not repaired while it cannot be applied; see the Applied condition"
	case last.unwatched:
		return "it is stored without the operator's labels, so drift is not seen when it happens; let them through the admission webhook or policy that removes them"
	case len(last.overruled) > 0:
		return "applying it does not bring back " + messages.List(last.overruled, ", ") +
			"; exempt it from the admission webhook or policy that overrules the operator, or add the field to the Template's sync.ignoreFields"
	}
	return ""
}
