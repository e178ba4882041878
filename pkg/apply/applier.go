package apply

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
)

// Stored is what an instance's status says of earlier applies.
type Stored struct {
	// Digest is what Apply last returned.
	Digest      string
	Failed      sets.Set[object.ID]
	Generations map[object.ID]int64
	// FinishedJobs holds the JobDigest of each Job that must not be created again.
	FinishedJobs []string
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
		if o.Settled() && o.action != leave {
			writes = append(writes, o)
		}
	}
	a.Cache.retain(rendered)
	a.dryRunChanges(ctx, writes)
	object.InStages(writes, idOf, false, func(o *Object) {
		if o.Settled() && o.action != leave {
			o.Err = a.write(ctx, o)
		}
	})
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
	if last.resourceVersion != o.live.ResourceVersion && last.values != a.values(o, o.live, o.live.Decode()) {
		return false
	}
	last.resourceVersion = o.live.ResourceVersion
	a.Cache.set(o.ID, last)
	a.Inventory.NoteOwned(o.live)
	return true
}

// dryRunChanges dry-runs the changes to existing objects when there are several, and holds back a namespace
// in which one is refused: half of an edit is worse than none. Repairs still go ahead.
func (a *Applier) dryRunChanges(ctx context.Context, writes []*Object) {
	changes := slices.DeleteFunc(slices.Clone(writes), func(o *Object) bool { return o.action != change || o.Copy })
	if len(changes) < 2 {
		return
	}
	written := sets.Set[object.ID]{}
	for _, o := range writes {
		written.Insert(o.ID)
	}
	object.InStages(changes, idOf, false, func(o *Object) {
		// The server's answer for an object means nothing while what it depends on has yet to change.
		if !written.Has(o.prerequisite()) {
			o.Err = a.dryRunChange(ctx, o)
		}
	})
	holdBack(writes, changes)
}

// holdBack marks the creations and changes in each namespace where one of these changes was refused.
func holdBack(writes, changes []*Object) {
	refused := sets.Set[string]{}
	for _, o := range changes {
		if o.Err != nil {
			refused.Insert(o.ID.Namespace)
		}
	}
	for _, o := range writes {
		o.Withheld = o.Err == nil && (o.action == create || o.action == change) && !o.Copy && refused.Has(o.ID.Namespace)
	}
}

// prerequisite returns the object by which the server judges this one: its CRD, or a binding's role.
func (o *Object) prerequisite() object.ID {
	if o.crd != nil {
		return o.crd.ID
	}
	if kind := o.ID.GroupKind(); kind != object.RoleBinding && kind != object.ClusterRoleBinding {
		return object.ID{}
	}
	role := object.ID{Group: o.ID.Group, Kind: text(o.body, "roleRef", "kind"), Name: text(o.body, "roleRef", "name")}
	if role.GroupKind() != object.ClusterRole {
		role.Namespace = o.ID.Namespace
	}
	return role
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
		if known && o.Settled() && !o.Skipped {
			current[o.ID] = e
		}
	}
	return a.digest(current)
}
