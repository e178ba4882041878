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

// Stored is what an instance's status remembers of earlier passes.
type Stored struct {
	// Digest is what Apply last returned.
	Digest      string
	Failed      sets.Set[object.ID]
	Generations map[object.ID]int64
	// FinishedJobs holds the JobDigest of each Job that must not be created again.
	FinishedJobs []string
}

// Applier runs one pass for one instance.
type Applier struct {
	// Client does the applying. Everything else is done with the inventory's.
	Client dynamic.Interface
	// Inventory must be watching the kind of every object that is to be tried.
	Inventory    *inventory.Inventory
	AppliedCache *AppliedCache
	Stored       Stored
	Key          secretstore.Key
	Ignore       drift.Ignore
	Adopt        bool
	// Terminating reports whether a namespace is being deleted.
	Terminating func(namespace string) bool
	// Yields, if set, picks existing objects that could be claimed, and are to be left as they are. It
	// may be called concurrently.
	Yields func(live *object.Live) bool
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

// Apply sends what is needed, notes on each object what became of it, and returns the digest to store.
func (a *Applier) Apply(ctx context.Context, objects []*Object) string {
	rendered := sets.Set[object.ID]{}
	for _, o := range objects {
		rendered.Insert(o.ID)
		a.look(o)
	}
	a.recover(objects)
	a.AppliedCache.retain(rendered)

	var writes []*Object
	for _, o := range objects {
		if o.Settled() && !o.Skipped {
			o.action = a.plan(o)
		}
		if o.action != leave {
			writes = append(writes, o)
		}
	}
	a.rehearse(ctx, writes)
	object.InStages(writes, idOf, false, func(o *Object) {
		if o.Settled() && o.action != leave {
			o.Err = a.write(ctx, o)
		}
	})
	return a.conclude(objects)
}

func idOf(o *Object) object.ID { return o.ID }

// look completes an object's desired state and finds its live one.
func (a *Applier) look(o *Object) {
	a.markJob(o)
	a.Inventory.Owner().Mark(o.body)
	// Other ignored paths make for other values, so they count as another desired state.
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
	o.Skipped = o.Skipped || a.yields(o)
}

func (a *Applier) yields(o *Object) bool {
	return a.Yields != nil && o.live != nil && !o.live.Terminating && a.Yields(o.live)
}

func (a *Applier) plan(o *Object) action {
	last, known := a.AppliedCache.get(o.ID)
	switch {
	case known && last.desired == o.desired:
		if o.live != nil && !o.live.Terminating && a.holds(o, last) {
			return leave
		}
		if last.fight.drifted(); last.fight.restrains() {
			return leave
		}
		return repair
	case o.live == nil || o.live.Terminating:
		return create
	}
	return change
}

// holds reports whether the live values are still those of the last apply.
func (a *Applier) holds(o *Object, last entry) bool {
	if last.resourceVersion != o.live.ResourceVersion && last.values != a.values(o, o.live, o.live.Decode()) {
		return false
	}
	last.resourceVersion = o.live.ResourceVersion
	a.AppliedCache.set(o.ID, last)
	a.Inventory.NoteOwned(o.live)
	return true
}

// rehearse dry-runs the changes to existing objects when there are several, and holds back a namespace
// in which one is refused: half of an edit is worse than none. Repairs still go ahead.
func (a *Applier) rehearse(ctx context.Context, writes []*Object) {
	changes := slices.DeleteFunc(slices.Clone(writes), func(o *Object) bool { return o.action != change || o.Copy })
	if len(changes) < 2 {
		return
	}
	written := sets.Set[object.ID]{}
	for _, o := range writes {
		written.Insert(o.ID)
	}
	object.InStages(changes, idOf, false, func(o *Object) {
		// The verdict on an object means nothing while what it depends on has yet to change.
		if !written.Has(o.prerequisite()) {
			o.Err = a.dryRun(ctx, o)
		}
	})
	refused := sets.Set[string]{}
	for _, o := range changes {
		if o.Err != nil {
			refused.Insert(o.ID.Namespace)
		}
	}
	for _, o := range writes {
		o.Held = o.Err == nil && (o.action == create || o.action == change) && !o.Copy && refused.Has(o.ID.Namespace)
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

func (a *Applier) conclude(objects []*Object) string {
	current := map[object.ID]entry{}
	for _, o := range objects {
		if o.Waiting != "" && o.crd != nil && (o.crd.Err != nil || o.crd.Held) {
			o.Waiting, o.Err = "", fmt.Errorf("its CRD %s could not be applied", o.crd.ID.Name)
		}
		e, known := a.AppliedCache.get(o.ID)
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
